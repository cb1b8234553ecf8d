"""Writes a run's folder as it trains."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from zerojax.agents import Agent
from zerojax.errors import RunError
from zerojax.runs import checkpoints
from zerojax.runs.agent_files import TrainedAgent, write_agent
from zerojax.runs.checkpoints import Checkpoint
from zerojax.runs.folder import RunFolder
from zerojax.runs.machine import release_freed_memory
from zerojax.runs.metrics import MetricsLog, Row


class Recorder:
    """A context in which checkpoints are written in the background, one at a time.

    It starts by taking the folder back to `start`, so that nothing is recorded twice.
    """

    def __init__(
        self, folder: RunFolder, agent: Agent, start: Checkpoint, devices: list[Any]
    ) -> None:
        self._folder, self._agent = folder, agent
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future | None = None
        iteration = start.spent.iteration
        with self.writing():
            folder.describe(agent.config, iteration, devices)
            checkpoints.prune(folder.checkpoints, iteration)
            self._write_snapshot(start)
            for later in folder.snapshots():
                if later > iteration:
                    folder.snapshot(later).unlink()
            self._metrics = MetricsLog(folder.path, iteration)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        with suppress(OSError):  # every row was flushed, so this failure was reported already
            self._metrics.close()
        self.wait()

    def log(self, row: Row) -> None:
        if self._saving and self._saving.done():
            self.wait()
        with self.writing():
            self._metrics.add(row)

    def save(self, take: Callable[[], Checkpoint]) -> None:
        """Takes the checkpoint only once the last is written, so that memory holds one copy."""
        self.wait()
        release_freed_memory()
        self._saving = self._thread.submit(self._write, take())

    def wait(self) -> None:
        saving, self._saving = self._saving, None
        if saving:
            saving.result()

    def _write(self, checkpoint: Checkpoint) -> None:
        with self.writing():
            checkpoints.save(self._folder.checkpoints, checkpoint)
            self._write_snapshot(checkpoint)

    def _write_snapshot(self, checkpoint: Checkpoint) -> None:
        trained = TrainedAgent(self._agent, checkpoint.state.learner.variables, checkpoint.spent)
        write_agent(self._folder.snapshot(checkpoint.spent.iteration), trained)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turns a failure to write into a `RunError`."""
        try:
            yield
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            raise RunError(
                f"Cannot write to {self._folder.path}: {error!s:.400}\nIf the disk is full, make "
                "room. The last good checkpoint is kept, and the same command resumes from it."
            ) from error
