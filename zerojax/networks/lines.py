"""Fixed input planes for n-in-a-row games. They count stones; nothing in them is learned."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array


def add_line_planes(board: Array, length: int) -> Array:
    """Extends `[B, H, W, planes]`, whose first two planes are the two sides' stones.

    For each side and each of the last three counts short of `length`, a plane gives at every
    empty cell the lines through it that hold that many of the side's stones and none of the
    other's. One more plane tells whether the mover has fewer stones, and so moved second.
    """
    batch, height, width, _ = board.shape
    incidence = _incidence(height, width, length)  # [cells, lines]
    planes = board.reshape(batch, height * width, -1).swapaxes(1, 2).astype(jnp.float32)
    mine, theirs = planes[:, 0], planes[:, 1]

    # A line's two counts, as the digits of one number.
    base, counts = length + 1, np.arange(max(1, length - 3), length)
    lines = ((mine + base * theirs) @ incidence)[:, None]
    # Lines with few stones are many, and one that is nearly complete matters most.
    weight = np.tile(2.0 ** (counts + 1 - length), 2)[:, None]
    through = jnp.where(lines == np.r_[counts, base * counts][:, None], weight, 0) @ incidence.T
    through = jnp.where((mine + theirs > 0)[:, None], 0, jnp.minimum(through, 1))

    behind = jnp.broadcast_to((theirs - mine).sum(-1)[:, None, None], through[:, :1].shape)
    planes = jnp.concatenate([planes, through, behind], 1).astype(board.dtype)
    return planes.swapaxes(1, 2).reshape(batch, height, width, -1)


def _incidence(height: int, width: int, length: int) -> np.ndarray:
    lines = []
    directions = ((0, 1), (1, 0), (1, 1), (1, -1))
    for row, column, (down, right) in itertools.product(range(height), range(width), directions):
        rows, columns = row + down * np.arange(length), column + right * np.arange(length)
        if rows[-1] < height and 0 <= columns[-1] < width:
            lines.append(np.bincount(rows * width + columns, minlength=height * width))
    return np.stack(lines, 1).astype(np.float32)
