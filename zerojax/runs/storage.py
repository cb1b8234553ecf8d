"""What the stored formats share: a version, named arrays, and whole-file writes."""

import hashlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from zerojax.errors import InputError

FORMAT = 1
"""The version of run folders and agent files."""

PARTIAL = ".partial"


def check_format(found: object, path: Path) -> None:
    if found != FORMAT:
        raise InputError(
            f"{path} has format {found}, and this zerojax reads format {FORMAT}. Upgrade zerojax."
        )


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def by_name(tree: Any) -> dict[str, Any]:
    """A pytree's leaves by their dotted paths, in the order of `jax.tree.leaves`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def in_shape_of(template: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The inverse of `by_name`. Raises `ValueError`, naming an array that does not fit."""
    wanted = by_name(template)
    for name in sorted(wanted.keys() | arrays.keys()):
        shapes = [list(side[name].shape) if name in side else "absent" for side in (arrays, wanted)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"{name} is {shapes[0]}, and should be {shapes[1]}")
    return jax.tree.unflatten(jax.tree.structure(template), [arrays[name] for name in wanted])


def sha256(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ravel(arrays[name]).view(np.uint8).data)
    return digest.hexdigest()
