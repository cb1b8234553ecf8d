"""Values and rewards as categorical distributions, on MuZero's invertible scale."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

_EPSILON = 0.001


def squash(x: Array | float) -> Array:
    """sign(x) (√(|x| + 1) - 1) + εx, in a form that loses no digits near 0."""
    return x / (jnp.sqrt(jnp.abs(x) + 1) + 1) + _EPSILON * x


def unsquash(y: Array) -> Array:
    """The inverse. The paper's formula for it cancels most of a float32's digits."""
    b = 1 + 2 * _EPSILON
    root = 2 * y / (b + jnp.sqrt(b * b + 4 * _EPSILON * jnp.abs(y)))
    return root * (jnp.abs(root) + 2)


class Support(NamedTuple):
    """`bins` points from `-limit` to `limit`, evenly spaced once squashed, in units of `scale`."""

    limit: float
    bins: int
    scale: Array | float = 1.0

    def squash(self, x: Array) -> Array:
        return squash(x / self.scale)

    def encode(self, x: Array) -> Array:
        """Shares each number between its two nearest points. One past the limit is clipped."""
        place = (jnp.clip(self.squash(x) / squash(self.limit), -1, 1) + 1) * (self.bins - 1) / 2
        return jax.nn.relu(1 - jnp.abs(place[..., None] - jnp.arange(self.bins)))

    def clips(self, x: Array) -> Array:
        return jnp.abs(x) > 1.1 * self.limit * self.scale  # a search's value may overshoot a little

    def decode(self, logits: Array) -> Array:
        points = jnp.linspace(-1, 1, self.bins) * squash(self.limit)
        return self.scale * unsquash((jax.nn.softmax(logits) * points).sum(-1))

    def cross_entropy(self, logits: Array, target: Array) -> Array:
        return -(self.encode(target) * jax.nn.log_softmax(logits)).sum(-1)
