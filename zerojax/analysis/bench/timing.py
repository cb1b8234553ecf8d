"""What the benchmarks share: paired timing, and the name of the machine."""

import os
import statistics
import time
from collections.abc import Callable

import jax

_SECONDS = 2.0


def seconds(*calls: Callable[[], object], budget: float = 0) -> list[float]:
    """The median time of each call, which must be compiled already.

    They take turns, so that noise falls on all alike: three times at least, since the first can
    be slow, and until two seconds or a longer `budget` have passed.
    """
    times: list[list[float]] = [[] for _ in calls]
    while len(times[0]) < 3 or sum(map(sum, times)) < max(budget, _SECONDS):
        for call, record in zip(calls, times, strict=True):
            start = time.perf_counter()
            jax.block_until_ready(call())
            record.append(time.perf_counter() - start)
    return [statistics.median(record) for record in times]


def machine() -> str:
    kind = jax.devices()[0].device_kind
    return f"jax {jax.__version__}, {jax.device_count()} x {kind}, {os.cpu_count()} cores"
