"""`run.json`: what a run's weights were trained under, and what changed at each start.

`config.yaml` is a copy for people, who may edit it. So nothing is ever checked against it.
"""

import json
import logging
import platform
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import zerojax
from zerojax.config import Config
from zerojax.config.loading import read_config, to_yaml
from zerojax.config.stored import differences, from_stored
from zerojax.config.validation import BUDGETS
from zerojax.errors import InputError
from zerojax.guests import registry
from zerojax.runtime.paths import on_disk, write_whole
from zerojax.runtime.runs.agent_files import DamagedError, read_stored
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.runs.sources import module_digests
from zerojax.runtime.storage import FORMAT

log = logging.getLogger("zerojax")

MAY_CHANGE = (
    *BUDGETS,
    *("run.checkpoint_every", "run.devices", "run.profile", "run.tracker", "eval.", "play."),
    "search.backup",
    *registry().connection_keys,
)
"""The keys that may differ when a run resumes. None of them changes what is learned, except
that schedules stretch to a new budget."""

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "mctx", "pgx", "orbax-checkpoint", "numpy")


def trained_under(folder: RunFolder) -> Config | None:
    """None if the run was killed before it had any weights."""
    manifest = folder.read_manifest()
    if "config" in manifest:
        return from_stored(manifest["config"])
    for iteration in reversed(folder.snapshots()):  # in an older folder, only these have it
        with suppress(DamagedError):
            return read_stored(folder.snapshot(iteration)).config
    if not folder.config_file.exists() and not folder.saved():
        return None
    if (config := _read_copy(folder)) is None:
        raise InputError(f"{folder.config_file} is missing or damaged, as are the snapshots.")
    return config


def check_resumes(folder: RunFolder, config: Config) -> None:
    """Refuses a config under which the run would be another."""
    changes = [
        f"{key} is {old!s:.200} there and {new!s:.200} here"
        for key, (old, new) in differences(trained_under(folder) or config, config).items()
        if not key.startswith(MAY_CHANGE)
    ]
    if changes:
        raise InputError(
            f"{folder.path} holds another run: {'; '.join(changes[:5])}. Choose another --out; "
            f"run.init_from={folder.path} starts it from these weights."
        )


def add_start(
    folder: RunFolder, config: Config, iteration: int, devices: str, landmarks: Sequence[float]
) -> None:
    """Records the config and the code that take the run on from `iteration`.

    `landmarks` are as for `thinning.kept`, and join those of earlier starts.
    """
    is_new = not folder.manifest.exists()
    old: dict[str, Any] = {"starts": [], "landmarks": []} if is_new else folder.read_manifest()
    starts = old["starts"]
    before = None if is_new else trained_under(folder)
    modules, known = module_digests(config), starts[-1].get("modules", {}) if starts else {}
    edited = [name for name, digest in modules.items() if known.get(name, digest) != digest]
    if edited and iteration:
        log.warning(
            f"The module {', '.join(edited)} was edited since this run last trained. It goes on "
            f"from iteration {iteration} with the new code, as run.json now records."
        )
    start = {
        "iteration": iteration,
        "devices": devices,
        **_software(),
        "changes": differences(before or config, config),
        "modules": modules,
        "edited_modules": edited,
    }
    manifest = {"zerojax_format": FORMAT, "saved": iteration, "starts": [*starts, start]}
    if not is_new and 0 < (best := folder.best()) <= iteration:
        manifest["best"] = best
    if "landmarks" in old:  # a run of 0.1.0 has none, and is never thinned
        manifest["landmarks"] = sorted({*old["landmarks"], *landmarks})
    _write(folder, manifest | {"config": asdict(config)})
    _copy_config(folder, before, config)


def mark_saved(folder: RunFolder, iteration: int, best: int | None) -> None:
    """So that if this iteration's files go missing, an older one's do not pass for the newest.

    `best` is the iteration that the run stands for, if its trainer chooses one.
    """
    _write(folder, folder.read_manifest() | {"saved": iteration} | ({"best": best} if best else {}))


def _write(folder: RunFolder, manifest: dict[str, Any]) -> None:
    write_whole(folder.manifest, json.dumps(manifest, indent=2).encode())


def _copy_config(folder: RunFolder, before: Config | None, config: Config) -> None:
    file, text = folder.config_file, to_yaml(config).encode()
    old = file.read_bytes() if file.exists() else b""
    if before and not old.strip():
        log.warning(f"{file} was empty or missing, so it is written again.")
    elif old and (b"#" in old or _read_copy(folder) != before):  # it has been edited
        write_whole(folder.aside(file), old)
    write_whole(file, text)


def _read_copy(folder: RunFolder) -> Config | None:
    with suppress(InputError), on_disk(folder.config_file) as file:
        return from_stored(asdict(read_config(file, stored=True)[0]))
    return None


@cache  # the code that is running does not change with its checkout
def _software() -> dict[str, Any]:
    versions = {"zerojax": zerojax.__version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    return {"versions": versions, "git_commit": _git_commit()}


def _git_commit() -> str | None:
    """The commit that this zerojax came from: of its checkout, or of the URL that pip installed."""
    checkout = Path(zerojax.__file__).parents[1]
    try:
        if (checkout / ".git").exists():
            describe = ["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            command = ["git", "-C", str(checkout), *describe]
            return subprocess.run(
                command, capture_output=True, text=True, check=True
            ).stdout.strip()
        origin = json.loads(metadata.distribution("zerojax").read_text("direct_url.json") or "{}")
    except (OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        return None
    return origin.get("vcs_info", {}).get("commit_id")
