"""Reads the fields of a Jumanji observation by their specs."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jumanji import specs

from zerojax.envs import Category, Cell

_MOST_KINDS = 16  # an integer that can take no more values is shown one-hot
_COORDINATES = ("row", "col"), ("y", "x")


def scaled(spec: Any, value: Any) -> Any:
    """Returns each bounded array scaled from 0 to 1, or one-hot."""
    if not isinstance(spec, specs.Array):
        return [scaled(part, getattr(value, name)) for name, part in spec._specs.items()]
    if not isinstance(spec, specs.BoundedArray) or spec.dtype == bool:
        return value
    low, span = np.float32(spec.minimum), np.float32(spec.maximum) - np.float32(spec.minimum)
    if jnp.issubdtype(spec.dtype, jnp.integer) and span.max() < _MOST_KINDS:
        return (value - low)[..., None] == np.arange(span.max() + 1)
    return (value - low) / span if np.isfinite(span).all() and span.all() else value


def described(fields: dict[str, Any], observation: Any, actions: int) -> list[Any]:
    """Returns these fields of an observation as arrays, categories and cells, for `arranged`."""
    grids = {x.shape[:2] for x in fields.values() if len(getattr(x, "shape", ())) > 1}

    def describe(spec: Any, value: Any) -> Any:
        if not isinstance(spec, specs.Array):
            for row, column in _COORDINATES:
                if spec._specs.keys() == {row, column}:
                    return Cell(getattr(value, row), getattr(value, column))
            return [describe(part, getattr(value, name)) for name, part in spec._specs.items()]
        if not (isinstance(spec, specs.BoundedArray) and jnp.issubdtype(spec.dtype, jnp.integer)):
            return scaled(spec, value)
        low, high = int(np.asarray(spec.minimum).min()), int(np.asarray(spec.maximum).max())
        if spec.shape[-1:] == (2,) and len(spec.shape) < 3 and _spans_a_grid(spec, grids):
            return Cell(value[..., 0], value[..., 1])
        if high + 1 == actions and low in (-1, 0):  # each names an action, or none
            return Category(value, actions)
        return (
            Category(value - low, high - low + 1)
            if high - low < _MOST_KINDS
            else scaled(spec, value)
        )

    return [describe(spec, getattr(observation, name)) for name, spec in fields.items()]


def _spans_a_grid(spec: Any, grids: set[tuple[int, ...]]) -> bool:
    """Returns whether pairs are bounded by a grid's sides, which some specs give as inclusive."""
    most = np.broadcast_to(spec.maximum, spec.shape).reshape(-1, 2)[0]
    return bool({tuple(most.tolist()), tuple((most + 1).tolist())} & grids)
