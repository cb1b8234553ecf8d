"""Legality, carried in the logits so that it holds at every depth of a tree."""

import jax.numpy as jnp
from jax import Array

# Finite, so that a softmax over no legal action is not NaN, and 0 * log p is 0.
MASKED = -1e9


def mask(logits: Array | float, legal: Array) -> Array:
    """Logits `[..., A]` in which each action that is not `legal [..., A]` has no probability."""
    return jnp.where(legal, logits, jnp.float32(MASKED))


def is_legal(masked_logits: Array) -> Array:
    """The inverse of `mask`: which actions `[..., A]` the logits allow."""
    return masked_logits > MASKED / 2


def safe_log(probabilities: Array) -> Array:
    return jnp.log(jnp.maximum(probabilities, jnp.finfo(probabilities.dtype).tiny))
