"""Named arrays in an Orbax folder, and which failures to read one mean that it is damaged."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from zerojax.errors import RunError
from zerojax.runtime.paths import AnyPath, in_bucket, make_folder
from zerojax.runtime.runs.agent_files import DamagedError
from zerojax.runtime.runs.background import in_background

# TensorStore raises one type for everything, and starts its message with a status.
_DAMAGE = re.compile(r"(DATA_LOSS|NOT_FOUND|OUT_OF_RANGE|FAILED_PRECONDITION|INVALID_ARGUMENT):")
_OF_A_BAD_INDEX = (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError, KeyError)


def write(path: AnyPath, arrays: dict[str, Any], tag: str) -> None:
    """Every process calls it, from any thread, with one `tag` that no other write has."""
    # With the processes named, Orbax waits for them through the coordinator. Otherwise it
    # would use the devices, on which the next iteration is running.
    options = ocp.options.MultiprocessingOptions(
        active_processes=set(range(jax.process_count())), barrier_sync_key_prefix=tag
    )
    make_folder(path.parent)
    with _plainly_named(path) as plain:
        _checkpointer(options).save(plain, arrays)


def names(path: AnyPath) -> list[str]:
    entries = json.loads((path / "_METADATA").read_bytes())["tree_metadata"].values()
    return [entry["key_metadata"][0]["key"] for entry in entries]


def read(path: AnyPath, wanted: dict[str, jax.NamedSharding | None]) -> dict[str, np.ndarray]:
    """Some of the arrays: whole, or this process's part under a sharding. It waits for no other."""
    ways = {
        name: ocp.ArrayRestoreArgs(sharding=x) if x else ocp.RestoreArgs(restore_type=np.ndarray)
        for name, x in wanted.items()
    }
    request = ocp.args.PyTreeRestore(dict.fromkeys(ways, 0), ways, partial_restore=True)
    me = jax.process_index()
    options = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    with _plainly_named(path) as plain:
        arrays = _checkpointer(options).restore(plain, request)
    return {
        name: np.asarray(x.addressable_data(0) if isinstance(x, jax.Array) else x)
        for name, x in arrays.items()
    }


@contextmanager
def reading(path: AnyPath) -> Iterator[None]:
    """Raises `DamagedError` for a failure that shows damage, and `RunError` for any other."""
    try:
        yield
    except Exception as error:
        causes = list(_causes(error))
        reason = f"{type(causes[-1]).__name__}: {' '.join(str(causes[-1]).split()):.300}"
        if isinstance(causes[-1], _OF_A_BAD_INDEX) or _DAMAGE.match(str(causes[-1])):
            raise DamagedError(reason) from error
        raise RunError(
            f"Cannot read {path}: {reason}\nNothing was changed. Mend the cause, or wait for it to "
            "pass, and try again. To go on from an earlier checkpoint, move this one away."
        ) from error


def finish_merge(path: AnyPath) -> None:
    """Mends a folder that was written under a name such as `lr[1]`, with no `_plainly_named`.

    Each process's arrays are all there, but Orbax did not join their indices.
    """
    if in_bucket(path) or os.path.exists(path / "manifest.ocdbt"):
        return
    with suppress(Exception), _plainly_named(path) as plain:  # reading says what is wrong with it
        context = ocp.type_handlers.get_ts_context()
        merge = ocp.type_handlers.merge_ocdbt_per_process_files(epath.Path(plain), context, False)
        in_background(partial(asyncio.run, merge)).result()  # in a notebook, this thread has a loop


@contextmanager
def _plainly_named(path: AnyPath) -> Iterator[AnyPath]:
    """Orbax reads a path as a glob and as a URL. One that it would misread is reached by a link."""
    if in_bucket(path) or re.fullmatch(r"[\w/. -]+", os.fspath(path), re.ASCII):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "checkpoints")
        link.symlink_to(path.parent)
        yield link / path.name


def _checkpointer(options: ocp.options.MultiprocessingOptions) -> ocp.Checkpointer:
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
