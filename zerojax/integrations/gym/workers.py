"""The processes in which `vectorization_mode=async` runs the copies of an environment."""

import signal
import sys
import time
from typing import Any

from gymnasium.vector import AsyncVectorEnv, VectorEnv
from gymnasium.vector.async_vector_env import _async_worker

_SECONDS_TO_LEAVE = 5.0


def worker(*arguments: Any) -> None:
    """Runs Gymnasium's worker, but leaves Ctrl-C to the run, which saves and then closes it.

    A terminal sends that signal to every process of the command.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its copy is closed
    _async_worker(*arguments)


def end_workers(envs: VectorEnv) -> None:
    """Ends any processes of a vector environment. Its own `close` would wait for their answers."""
    if not isinstance(envs, AsyncVectorEnv):
        return
    deadline = time.monotonic() + _SECONDS_TO_LEAVE
    for process in envs.processes:
        process.terminate()
    for process in envs.processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
    envs.closed = True
