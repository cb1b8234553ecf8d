"""The loop over the levels of a path, which all the paths of a batch go through together."""

from collections.abc import Callable
from typing import TypeVar

import jax
from jax import Array

T = TypeVar("T")

_MOST_FIXED = 16  # an accelerator goes through so many in full, and never waits for the host
_MOST_UNROLLED = 4


def by_levels(step: Callable[[T], T], going: Callable[[T], Array], start: T, levels: int) -> T:
    """Repeats a step until no path is `going`, which takes at most so many levels."""
    if levels <= 1:
        return step(start) if levels == 1 else start
    step = jax.jit(step)  # so that it is traced once for both loops

    def until_done(start: T) -> T:
        return jax.lax.while_loop(lambda carry: going(carry).any(), step, start)

    def in_full(start: T) -> T:
        unroll = levels <= _MOST_UNROLLED
        return jax.lax.fori_loop(0, levels, lambda _, carry: step(carry), start, unroll=unroll)

    if levels > _MOST_FIXED:
        return until_done(start)
    return jax.lax.platform_dependent(start, cpu=until_done, default=in_full)
