"""Fixed input planes for n-in-a-row games. They count stones; nothing in them is learned."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array


def line_planes(board: Array, length: int) -> Array:
    """From `[B, H, W, planes]`, whose first two planes are the two sides' stones.

    For each side and each of the last three counts short of `length`, a plane gives at every
    empty cell the lines through it that hold that many of the side's stones and none of the
    other's. One more plane tells whether the mover has fewer stones, and so moved second.
    """
    batch, height, width, _ = board.shape
    incidence = jnp.asarray(_incidence(height, width, length), board.dtype)  # [cells, lines]
    stones = board[..., :2].reshape(batch, -1, 2).swapaxes(1, 2)  # [B, side, cells]
    counts = stones @ incidence
    wanted = np.arange(max(1, length - 3), length)[:, None]
    is_open = (counts[:, :, None] == wanted) & (counts[:, ::-1, None] == 0)
    through = is_open.reshape(batch, -1, incidence.shape[1]).astype(board.dtype) @ incidence.T

    # Lines with few stones are many, and one that is nearly complete matters most.
    scale = np.tile(2.0 ** (wanted + 1 - length), (2, 1)).astype(board.dtype)
    through = jnp.minimum(through * scale, 1) * (1 - stones.sum(1, keepdims=True))
    behind = (stones[:, 1] - stones[:, 0]).sum(-1)[:, None, None]
    planes = jnp.concatenate([through, jnp.broadcast_to(behind, through[:, :1].shape)], 1)
    return planes.swapaxes(1, 2).reshape(batch, height, width, -1)


def _incidence(height: int, width: int, length: int) -> np.ndarray:
    lines = []
    directions = ((0, 1), (1, 0), (1, 1), (1, -1))
    for row, column, (down, right) in itertools.product(range(height), range(width), directions):
        rows, columns = row + down * np.arange(length), column + right * np.arange(length)
        if rows[-1] < height and 0 <= columns[-1] < width:
            lines.append(np.bincount(rows * width + columns, minlength=height * width))
    return np.stack(lines, 1)
