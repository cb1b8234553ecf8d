"""The layout of a run folder, and who may write to one."""

import fcntl
import json
import os
import platform
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import zerojax
from zerojax.config import Config, load_config
from zerojax.config.loading import to_yaml
from zerojax.config.validation import BUDGETS, flatten
from zerojax.errors import InputError
from zerojax.runs.storage import FORMAT, PARTIAL, check_format, write_whole

MAY_CHANGE = (*BUDGETS, "run.checkpoint_every", "run.devices", "run.profile", "eval.", "play.")
"""The keys that may differ when a run resumes. None of them changes what is learned, except
that schedules stretch to a new budget."""

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "mctx", "pgx", "orbax-checkpoint", "numpy")


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if "://" in os.fspath(path):
            raise InputError(f"{path} is a URL. A run folder must be on a local or mounted disk.")
        self.path = Path(path).expanduser().absolute()  # Orbax refuses relative paths
        self.manifest = self.path / "run.json"
        self.config_file = self.path / "config.yaml"
        self.checkpoints = self.path / "checkpoints"

    def snapshot(self, iteration: int) -> Path:
        return self.path / "snapshots" / f"{iteration}.agent"

    def snapshots(self) -> list[int]:
        names = (path.stem for path in (self.path / "snapshots").glob("*.agent"))
        return sorted(int(name) for name in names if name.isdecimal())

    def read_manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self.manifest.read_bytes())
            found = manifest["zerojax_format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path} is no run folder: it has no readable run.json."
            ) from error
        check_format(found, self.path)
        return manifest

    @contextmanager
    def claim(self, config: Config) -> Iterator[None]:
        """Holds a folder that is new, empty or this run's. Any other is refused, untouched."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                handle = os.open(self.path, os.O_RDONLY)
            except OSError as error:
                raise InputError(
                    f"Cannot use {self.path} as a folder: {error.strerror}."
                ) from error
            stack.callback(os.close, handle)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"A live run is using {self.path}. Stop it, or choose another --out."
                ) from None
            except OSError:
                pass  # a file system with no locks: the guard is lost, but a run does not need it
            self._check_holds(config)
            yield

    def describe(self, config: Config, iteration: int, devices: list[Any]) -> None:
        """Records the config, and the software that takes the run on from `iteration`."""
        starts = self.read_manifest()["starts"] if self.manifest.exists() else []
        versions = {"zerojax": zerojax.__version__, "python": platform.python_version()}
        start = {
            "iteration": iteration,
            "devices": f"{len(devices)} x {devices[0].device_kind}",
            "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
            "git_commit": _git_commit(),
        }
        manifest = {"zerojax_format": FORMAT, "starts": [*starts, start]}
        write_whole(self.manifest, json.dumps(manifest, indent=2).encode())
        write_whole(self.config_file, to_yaml(config).encode())
        self.snapshot(0).parent.mkdir(exist_ok=True)

    def _check_holds(self, config: Config) -> None:
        if not self.manifest.exists():
            if set(os.listdir(self.path)) - {self.manifest.name + PARTIAL}:
                raise InputError(f"{self.path} holds other files. Choose a new or empty folder.")
            return
        self.read_manifest()
        if not self.config_file.exists() and not self.snapshots():
            return  # killed while it was being made
        old, new = flatten(load_config(self.config_file)), flatten(config)
        changes = [
            f"{key} is {old[key]} there and {new[key]} here"
            for key in new
            if old[key] != new[key] and not key.startswith(MAY_CHANGE)
        ]
        if changes:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(changes[:5])}. Choose another --out; "
                f"run.init_from={self.path} starts it from these weights."
            )


def _git_commit() -> str | None:
    """The commit that this zerojax came from: of its checkout, or of the URL that pip installed."""
    checkout = Path(zerojax.__file__).parents[1]
    try:
        if (checkout / ".git").exists():
            command = [
                "git",
                "-C",
                str(checkout),
                "describe",
                "--always",
                "--dirty",
                "--abbrev=40",
                "--exclude=*",
            ]
            return subprocess.run(
                command, capture_output=True, text=True, check=True
            ).stdout.strip()
        origin = json.loads(metadata.distribution("zerojax").read_text("direct_url.json") or "{}")
    except (OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        return None
    return origin.get("vcs_info", {}).get("commit_id")
