"""Compiles for an accelerator that need not be present, in a process of its own.

A compiler's library reads its variables once, when it loads, and it can abort. In another process,
it matters neither whether the caller has started JAX, nor what devices this machine has.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zerojax.config import Config
from zerojax.config.loading import from_dict
from zerojax.errors import InputError, RunError
from zerojax.runtime.compilation import gpu, tpu
from zerojax.runtime.compilation.cards import Card
from zerojax.runtime.compilation.topologies import Topology, devices_for, find_topology

_OFFLINE = {
    "JAX_PLATFORMS": "cpu",
    "JAX_ENABLE_COMPILATION_CACHE": "false",  # there is no device to load a cached program on
}


def assess_for(config: Config, topology: Topology | Card, hlo: str | None) -> dict[str, Any]:
    devices_for(config, topology)
    needed = _compiler(topology).environment()
    request = json.dumps({"config": asdict(config), "topology": topology.name, "hlo": hlo})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "answer.json"
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(file)],
            input=request,
            env=_environment() | needed,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not file.exists():
            last_words = "\n".join(child.stderr.splitlines()[-15:])
            raise RunError(
                f"Compiling for {topology.name} ended with status {child.returncode}:\n{last_words}"
            )
        answer = json.loads(file.read_text())
    for error in (InputError, RunError):
        if error.__name__ in answer:
            raise error(answer[error.__name__])
    return answer


def _environment() -> dict[str, str]:
    """The caller's, less any description of the slice that it is part of."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "TPU_LIBRARY_PATH" or not name.startswith(("TPU_", "MEGASCALE_"))
    }
    return kept | _OFFLINE | {"PYTHONPATH": os.pathsep.join(sys.path)}  # for my_module:MyGame


def _compiler(topology: Topology | Card) -> Any:
    return gpu if isinstance(topology, Card) else tpu


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    from zerojax.runtime.compilation.program import assess

    config, topology = from_dict(request["config"]), find_topology(request["topology"])
    try:
        devices = _compiler(topology).describe(topology, devices_for(config, topology))
        return assess(config, devices, topology.bytes_per_device, request["hlo"])
    except (InputError, RunError) as error:
        return {type(error).__name__: str(error)}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(_answer(json.load(sys.stdin))))
