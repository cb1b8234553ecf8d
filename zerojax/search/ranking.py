"""The best scores of a row. On a CPU, XLA vectorises neither its argmax nor its top-k."""

import jax
import jax.numpy as jnp
from jax import Array

_SHORT_ROW = 32  # XLA's argmax of a longer one takes eight times as long as our two passes
_FEW = 32  # for more of the best than this, XLA's sort does less work than a pass for each


def best(scores: Array) -> Array:
    """Returns the index of the first highest score on the last axis."""

    def argmax(scores: Array) -> Array:
        return jnp.argmax(scores, -1).astype(jnp.int32)

    if scores.shape[-1] <= _SHORT_ROW or not jnp.issubdtype(scores.dtype, jnp.floating):
        return argmax(scores)
    return jax.lax.platform_dependent(
        scores, cpu=lambda x: _highest(x, x.ndim - 1)[1], default=argmax
    )


def top(scores: Array, count: int) -> tuple[Array, Array]:
    """Returns the highest of `scores [B, A]` in order, and their indices, both `[B, count]`.

    The index of a score of minus infinity is arbitrary.
    """

    def top_k(scores: Array) -> tuple[Array, Array]:
        values, indices = jax.lax.top_k(scores, count)
        return values, indices

    def take_highest(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        value, index = _highest(left, 0)
        return jnp.where(jnp.arange(len(left))[:, None] == index, -jnp.inf, left), (value, index)

    def one_by_one(scores: Array) -> tuple[Array, Array]:
        values, indices = jax.lax.scan(take_highest, scores.T, length=count)[1]
        return values.T, indices.T

    if count > _FEW:
        return top_k(scores)
    return jax.lax.platform_dependent(scores, cpu=one_by_one, default=top_k)


def _highest(scores: Array, axis: int) -> tuple[Array, Array]:
    """Returns the highest score along an axis, and its first index, or the last if it is NaN."""
    value, last = scores.max(axis), scores.shape[axis] - 1
    index = jax.lax.broadcasted_iota(jnp.float32, scores.shape, axis)  # floats reduce fastest
    first = -jnp.where(scores == jnp.expand_dims(value, axis), -index, -last).max(axis)
    return value, first.astype(jnp.int32)
