"""Views of an observation that build in some knowledge of the game."""

import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from zerojax.networks.layers import DEVICE_AXIS

_MOMENTUM = 0.9999  # so the statistics are of about the last 10,000 batches
_LEAST_VARIANCE = 1e-5  # of the mean square, below which float32 cannot tell it from rounding
_FURTHEST = 5.0  # that an input lies from 0, which is 74 deviations


class Standardised(nn.Module):
    """Gives each input, or each plane of a board, a mean of 0 and a deviation of 1.

    Its statistics are running ones, in training too. Rare values are drawn in by `arcsinh`.
    """

    @nn.compact
    def __call__(self, observation: Array, training: bool) -> Array:
        x, shared = jnp.float32(observation), (0, 1, 2) if observation.ndim == 4 else 0
        powers = jnp.stack([jnp.ones_like(x).mean(shared), x.mean(shared), (x * x).mean(shared)])
        sums = self.variable("batch_stats", "powers", jnp.zeros_like, powers)
        weight, *moments = sums.value
        mean, square = (moment / jnp.where(weight > 0, weight, 1) for moment in moments)
        if training and not self.is_initializing():
            powers = jax.lax.pmean(jax.lax.stop_gradient(powers), DEVICE_AXIS)
            sums.value = optax.incremental_update(powers, sums.value, 1 - _MOMENTUM)
        variance = jnp.maximum(square - mean**2, _LEAST_VARIANCE * square)
        scaled = (x - mean) * jax.lax.rsqrt(jnp.where(variance > 0, variance, 1))
        return jnp.clip(jnp.arcsinh(scaled), -_FURTHEST, _FURTHEST)


def keypoints(pictures: Array, count: int) -> Array:
    """Returns where each learned colour is, and each plane's mean, as `[B, 2 * count + planes]`.

    This is Levine and others' spatial softmax. Call it inside a compact Flax module.
    """
    batch, height, width, planes = pictures.shape
    pixels = pictures.reshape(batch, -1, planes)
    likeness = jax.nn.standardize(nn.Dense(count, use_bias=False)(pixels), 1, epsilon=1e-6)
    places = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].reshape(2, -1)
    points = jnp.einsum("bpk,cp->bkc", nn.softmax(2 * likeness, 1), places)
    return jnp.hstack([points.reshape(batch, -1), pixels.mean(1)], dtype=pictures.dtype)


def centred(board: Array, mark: Array) -> Array:
    """Returns one board, rolled until the marked cell is its first, and where that cell was."""
    height, width, _ = board.shape
    row, column = jnp.divmod(jnp.argmax(mark), width)
    rows, columns = jnp.arange(height), jnp.arange(width)
    rolled = board[(rows + row) % height][:, (columns + column) % width]
    return jnp.concatenate([rolled.ravel(), rows == row, columns == column], dtype=board.dtype)


def add_line_planes(board: Array, length: int) -> Array:
    """Extends `[B, H, W, planes]`, whose first two planes are the two sides' stones.

    For each side and each of the last three counts short of `length`, a plane gives at every
    empty cell the lines through it that hold that many of the side's stones and none of the
    other's. One more plane tells whether the mover has fewer stones, and so moved second.
    """
    batch, height, width, _ = board.shape
    incidence = _incidence(height, width, length)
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
    """Returns `[cells, lines]`, with a 1 where a cell is on a line."""
    lines = []
    directions = ((0, 1), (1, 0), (1, 1), (1, -1))
    for row, column, (down, right) in itertools.product(range(height), range(width), directions):
        rows, columns = row + down * np.arange(length), column + right * np.arange(length)
        if rows[-1] < height and 0 <= columns[-1] < width:
            lines.append(np.bincount(rows * width + columns, minlength=height * width))
    return np.stack(lines, 1).astype(np.float32)
