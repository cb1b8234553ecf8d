"""Lets a run save before Ctrl-C or SIGTERM stops it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Holds back the first SIGINT or SIGTERM, in the list it yields, until the block ends.

    A second one acts at once.
    """
    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def hold(number: int, _frame: object) -> None:
        received.append(number)
        restore()

    previous = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield received
    finally:
        restore()
    for number in received:
        signal.raise_signal(number)
        raise KeyboardInterrupt  # the signal was being ignored, but the run is still unfinished
