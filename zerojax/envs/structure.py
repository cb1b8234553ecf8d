"""Turns a pytree of observations into one array that keeps their structure.

The result is a set `[N, 1, F]` if there is an item for each action, a board `[H, W, F]` if there is
a grid, and otherwise a vector. What belongs to no item or cell is repeated in all of them.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_FEWEST_ITEMS = 8  # an axis as long as fewer actions is likely to be so by chance
_SHORTEST_SIDE = 3  # of a grid; a narrower array is more likely a list of pairs

Sides = tuple[int, ...]


class Category(NamedTuple):
    """Integers that name one of `count` things, from 0. Any other value names none.

    They are shown one-hot. If they count a set's items, they mark those items instead.
    """

    value: ArrayLike
    count: int  # type: ignore[assignment]


class Cell(NamedTuple):
    """The coordinates of a grid's cell, or arrays of several. Each is drawn on its own plane."""

    row: ArrayLike
    column: ArrayLike


def arranged(observation: Any, actions: int) -> Array:
    """Returns one array for a pytree of arrays, `Category` and `Cell`, in a game of such actions.

    It is boolean if all its parts are, and otherwise float32.
    """
    parts = jax.tree.leaves(observation, is_leaf=lambda x: isinstance(x, Category | Cell))
    sides = _sides([_shape(part) for part in parts], actions)
    features = [_features(part, sides) for part in parts]
    dtype = bool if all(x.dtype == bool for x in features) else jnp.float32
    joined = jnp.concatenate([jnp.broadcast_to(x, (*sides, x.shape[-1])) for x in features], -1)
    return (joined[:, None] if len(sides) == 1 else joined).astype(dtype)


def arranging(observe: Callable) -> Callable:
    """Returns a game's `observe`, with any result that is not an array `arranged`."""

    @wraps(observe)
    def as_array(self: Any, *arguments: Any, **options: Any) -> Any:
        seen = observe(self, *arguments, **options)
        return arranged(seen, self.num_actions) if isinstance(seen, dict | tuple | list) else seen

    as_array.__dict__["arranges"] = True
    return as_array


def is_set(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[1] == 1


def _shape(part: Any) -> tuple[int, ...]:
    if isinstance(part, Cell):
        return ()
    return jnp.shape(part.value if isinstance(part, Category) else part)


def _sides(shapes: list[tuple[int, ...]], actions: int) -> Sides:
    """Returns the number of items, or the largest grid's height and width, or nothing."""
    items = [x for x in shapes if actions >= _FEWEST_ITEMS and x[:1] == (actions,) and len(x) < 3]
    grids = [x[:2] for x in shapes if _is_grid(x) and x not in items]
    return max(grids, key=math.prod, default=(actions,) if items else ())


def _is_grid(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and min(shape[:2]) >= _SHORTEST_SIDE


def _features(part: Any, sides: Sides) -> Array:
    """Returns `[*sides, F]`, or `[F]` for a part that belongs to no item or cell."""
    if isinstance(part, Cell) and len(sides) == 2:
        rows, columns = np.indices(sides)[..., None]
        return (rows == jnp.ravel(part.row)) & (columns == jnp.ravel(part.column))
    if isinstance(part, Category) and sides == (part.count,):
        return _marks(jnp.asarray(part.value), part.count)
    x = _numbers(part)
    return x.reshape(*sides, -1) if _shape(part)[: len(sides)] == sides else x.ravel()


def _marks(indices: Array, items: int) -> Array:
    """Marks the item that an index names. Of a list, it marks the first and then all of them."""
    named = np.arange(items)[:, None] == indices.ravel()
    return jnp.stack([named[:, 0], named.any(1)], -1) if indices.ndim else named


def _numbers(part: Any) -> Array:
    if isinstance(part, Cell):
        return jnp.stack([jnp.asarray(part.row), jnp.asarray(part.column)], -1)
    if not isinstance(part, Category):
        return jnp.asarray(part)
    return jnp.asarray(part.value)[..., None] == np.arange(part.count)
