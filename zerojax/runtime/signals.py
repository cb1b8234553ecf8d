"""Lets a run save before a signal stops it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import jax

from zerojax.runtime import hosts

# A closed terminal, a scheduler's two warnings, and a limit on CPU time. These are held only
# where they would end the process: `nohup` ignores the first, and a program may use the others.
_IF_FATAL = (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Holds back the signals that stop a run until the block ends. A second Ctrl-C acts at once.

    No other does, since programs repeat them: a shutdown sends TERM and then HUP.
    It yields a question for all processes to ask together: has any of them had a signal?
    If so, they all end as if they had.
    """
    received: list[int] = []
    agreed: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [number for number in _IF_FATAL if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        numbers = []

    def restore(number: int) -> None:
        signal.signal(number, previous[number] or signal.SIG_DFL)

    def hold(number: int, _frame: object) -> None:
        received.append(number)
        if number == signal.SIGINT:
            restore(number)

    def signalled() -> bool:
        agreed[:] = max(hosts.gather(received[:1]))
        return bool(agreed)

    previous = {int(number): signal.signal(number, hold) for number in numbers}
    try:
        yield signalled
        signalled()
    finally:
        for number in previous:
            restore(number)
    for number in agreed or received:
        jax.distributed.shutdown()  # or the first process to end would take the others with it
        signal.raise_signal(number)
        raise KeyboardInterrupt  # the signal was being ignored, but the run is still unfinished
