"""What the stored formats share: a version, named arrays and their checksum."""

import hashlib
import os
from typing import Any

import jax
import numpy as np

from zerojax.errors import InputError

FORMAT = 1
"""The version of run folders and agent files."""


def check_format(found: object, path: os.PathLike[str]) -> None:
    if found != FORMAT:
        raise InputError(
            f"{path} has format {found}, and this zerojax reads format {FORMAT}. Upgrade zerojax."
        )


def by_name(tree: Any) -> dict[str, Any]:
    """A pytree's leaves by their dotted paths, in the order of `jax.tree.leaves`.

    A step's `extras` are named as if they were its own fields.
    """

    def name(path: jax.tree_util.KeyPath) -> str:
        parts = tuple(x for x in path if x != jax.tree_util.GetAttrKey("extras"))
        return jax.tree_util.keystr(parts, simple=True, separator=".")

    return {name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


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


def checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """`sha256`, as an array."""
    return np.frombuffer(bytes.fromhex(sha256(arrays)), np.uint8)
