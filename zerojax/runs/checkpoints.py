"""Whole training states, saved with Orbax: one folder each, named for its iteration."""

import logging
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orbax.checkpoint as ocp

from zerojax.errors import InputError
from zerojax.runs.agent_files import Spent
from zerojax.runs.storage import by_name, in_shape_of, sha256
from zerojax.training.iteration import TrainState

KEEP = 2
log = logging.getLogger("zerojax")


class Checkpoint(NamedTuple):
    state: TrainState  # on the host
    spent: Spent
    devices: int


def save(folder: Path, checkpoint: Checkpoint) -> None:
    """Older checkpoints go only once the new one is whole."""
    arrays = {name: np.asarray(x) for name, x in by_name(checkpoint).items()}
    arrays["sha256"] = np.frombuffer(bytes.fromhex(sha256(arrays)), np.uint8)
    path = folder / str(checkpoint.spent.iteration)
    try:
        ocp.Checkpointer(ocp.StandardCheckpointHandler()).save(path, arrays)
    finally:
        prune(folder, checkpoint.spent.iteration)


def restore(folder: Path, shapes: TrainState) -> Checkpoint | None:
    """The newest checkpoint that is whole, or None if none was ever saved."""
    saved = _iterations(folder)
    for iteration in reversed(saved):
        try:
            return _read(folder / str(iteration), shapes)
        except Exception as error:  # Orbax and TensorStore have no one type for damage
            log.warning(f"Checkpoint {iteration} is damaged, so it is passed over: {error!s:.200}")
    if saved:
        raise InputError(
            f"Every checkpoint in {folder} is damaged. To keep the weights, train into a new "
            f"folder with run.init_from={folder.parent}."
        )
    return None


def exist(folder: Path) -> bool:
    return bool(_iterations(folder))


def prune(folder: Path, iteration: int) -> None:
    """Keeps the last whole checkpoints up to `iteration`, and nothing half written."""
    kept = [str(saved) for saved in _iterations(folder) if saved <= iteration][-KEEP:]
    for path in folder.glob("[0-9]*"):
        if path.name not in kept:
            shutil.rmtree(path, ignore_errors=True)


def _iterations(folder: Path) -> list[int]:
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


def _read(path: Path, shapes: TrainState) -> Checkpoint:
    arrays = ocp.Checkpointer(ocp.StandardCheckpointHandler()).restore(path)
    if arrays.pop("sha256").tobytes().hex() != sha256(arrays):
        raise ValueError("its arrays do not match their checksum")
    spent = Spent(*(arrays.pop(f"spent.{name}").item() for name in Spent._fields))
    devices = arrays.pop("devices").item()
    return Checkpoint(in_shape_of({"state": shapes}, arrays)["state"], spent, devices)
