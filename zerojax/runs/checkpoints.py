"""Whole training states, saved with Orbax: one folder each, named for its iteration."""

import logging
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orbax.checkpoint as ocp

from zerojax.errors import InputError
from zerojax.runs.agent_files import Spent
from zerojax.runs.folder import RunFolder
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


def restore(run: RunFolder, shapes: TrainState) -> Checkpoint | None:
    """The newest checkpoint that is whole, or None if the run has yet to save one."""
    saved = _iterations(run.checkpoints)
    for iteration in reversed(saved):
        try:
            checkpoint = _read(run.checkpoints / str(iteration), shapes)
        except MemoryError:
            raise
        except Exception as error:  # Orbax and TensorStore have no one type for damage
            log.warning(f"Checkpoint {iteration} is damaged, so it is set aside: {error!s:.200}")
            continue
        for damaged in saved[saved.index(iteration) + 1 :]:  # kept: the fault may have been ours
            (run.checkpoints / str(damaged)).rename(
                run.checkpoints / f"damaged-{damaged}-{time.time_ns()}"
            )
        return checkpoint
    if saved or any(run.snapshots()):  # only snapshot 0 comes without a checkpoint
        raise InputError(
            f"Every checkpoint in {run.checkpoints} is damaged or gone. To keep the weights, "
            f"train into a new folder with run.init_from={run.path}."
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
