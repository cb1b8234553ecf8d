"""Random keys whose draws mostly agree, so that two deals can differ in a single hidden card.

Two shuffles from ordinary keys hardly ever show the same face. A twin key has a seed and a
*variant*. All variants of a seed draw the same numbers, but for a share that each draws anew: all
of them in variant 0, half in variant 1, and so on, with a period of `RATES`.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import define_prng_impl

RATES = 8


def twin_key(seed: Array, variant: Array) -> Array:
    """Returns a key that `jax.random` takes as any other, except in `poisson`."""
    return jax.random.wrap_key_data(_joined(seed, variant), impl=_IMPLEMENTATION)


def unrelated_key(seed: Array, variant: Array) -> Array:
    """Returns an ordinary key, whose variants have nothing in common."""
    return jax.random.fold_in(jax.random.key(seed), variant)


def _joined(seeds: Array, variant: Array) -> Array:
    return jnp.stack(jnp.broadcast_arrays(jnp.uint32(seeds), jnp.uint32(variant)), -1)


def _split(data: Array, shape: tuple[int, ...]) -> Array:
    seed, variant = data
    return _joined(jax.random.bits(jax.random.key(seed), shape, jnp.uint32), variant)


def _fold_in(data: Array, number: Array) -> Array:
    seed, variant = data
    return _joined(jax.random.bits(unrelated_key(seed, number), (), jnp.uint32), variant)


def _random_bits(data: Array, width: int, shape: tuple[int, ...]) -> Array:
    seed, variant = data
    dtype = jnp.dtype(f"uint{width}")
    shared = jax.random.bits(jax.random.key(seed), shape, dtype)
    own, lot = jax.random.bits(unrelated_key(seed, variant), (2, *shape), dtype)
    is_redrawn = lot % (1 << variant % RATES) == 0
    return jnp.where(is_redrawn, own, shared)


_IMPLEMENTATION = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _joined(seed, jnp.uint32(0)),
    split=_split,
    random_bits=_random_bits,
    fold_in=_fold_in,  # type: ignore[arg-type]
    name="twin",
    tag="twin",
)
