"""Where the host's time goes, for `run.profile`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Timers:
    """Adds up seconds and calls by name: `with timers("waiting"): ...`. Timers may nest."""

    def __init__(self) -> None:
        self.seconds = defaultdict[str, float](float)
        self.calls = Counter[str]()

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - start
            self.calls[name] += 1

    def report(self) -> dict[str, dict[str, float]]:
        return {name: {"seconds": x, "calls": self.calls[name]} for name, x in self.seconds.items()}
