"""Runs the TPU compiler in a process of its own, which needs no TPU and uses none.

libtpu reads its variables once, when it loads, and it can abort. In another process, it matters
neither whether the caller has started JAX, nor whether this machine is a TPU VM.
"""

import faulthandler
import importlib.util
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
from zerojax.runtime.compilation.topologies import Topology, find_topology

_SECONDS_TO_LOAD = 120
_OFFLINE = {
    "JAX_PLATFORMS": "cpu",
    # Without these four, libtpu asks the cloud's metadata server which TPU it is.
    "TPU_SKIP_MDS_QUERY": "1",
    "TPU_ACCELERATOR_TYPE": "v5litepod-4",  # the host's, which need not be the target's
    "TPU_WORKER_HOSTNAMES": "localhost",
    "TPU_WORKER_ID": "0",
    "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",  # a run may be using this machine's chips
    "JAX_ENABLE_COMPILATION_CACHE": "false",  # there is no device to load a cached program on
}


def assess_for_tpu(config: Config, topology: Topology, hlo: str | None) -> dict[str, Any]:
    topology.devices_for(config)
    if not (os.environ.get("TPU_LIBRARY_PATH") or importlib.util.find_spec("libtpu")):
        raise InputError(
            "Compiling for a TPU needs libtpu, which runs on x86-64 Linux. Install the `tpu` "
            'extra; from a checkout: pip install ".[tpu]"'
        )
    request = json.dumps({"config": asdict(config), "topology": topology.name, "hlo": hlo})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "answer.json"
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(file)],
            input=request,
            env=_environment(),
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


def _describe(topology: Topology) -> list[Any]:
    """Devices that can be compiled for, and not run on."""
    from jax.experimental.topologies import get_topology_desc

    name = topology.name.replace("v5p", "v5")  # libtpu's name for it
    options: dict[str, Any] = {}
    if topology.chips == 1:  # by default a host has four
        options["chips_per_host_bounds"] = (1, 1, 1)
    if topology.chip.cores == 2:  # as in a real run, the two make one device
        options["chip_config_name"] = "megacore"
    faulthandler.dump_traceback_later(_SECONDS_TO_LOAD, exit=True)
    try:
        devices = get_topology_desc(name, "tpu", **options).devices
    except RuntimeError as error:
        raise InputError(
            f"The installed libtpu cannot describe {topology.name}: {error}"
        ) from error
    finally:
        faulthandler.cancel_dump_traceback_later()
    if len(devices) != topology.chips:
        raise RunError(f"libtpu gave {len(devices)} devices for the {topology.name} slice.")
    return sorted(devices, key=lambda x: x.process_index)  # pmap needs a host's side by side


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    from zerojax.runtime.compilation.program import assess

    config, topology = from_dict(request["config"]), find_topology(request["topology"])
    try:
        devices = _describe(topology)[: topology.devices_for(config)]
        return assess(config, devices, topology.bytes_per_chip, request["hlo"])
    except (InputError, RunError) as error:
        return {type(error).__name__: str(error)}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(_answer(json.load(sys.stdin))))
