"""The driver: the host's side of the training loop, which runs every agent."""

import logging
import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import optax
from jax import Array

from zerojax.config import Config
from zerojax.config.loading import from_dict
from zerojax.errors import DivergedError, EnvironmentLostError, RunError
from zerojax.runtime import hosts, machine
from zerojax.runtime.distributed import joined
from zerojax.runtime.dry_run import check_training
from zerojax.runtime.preparation import check_game, suited_to_weights
from zerojax.runtime.runs import checkpoints, record, replay_parts
from zerojax.runtime.runs.checkpoints import Checkpoint
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.runs.metrics import Row
from zerojax.runtime.runs.recorder import Recorder
from zerojax.runtime.runs.saved_agents import info
from zerojax.runtime.runs.symptoms import Watch
from zerojax.runtime.signals import deferred_signals
from zerojax.runtime.tracking import Tracker, prepare_tracker
from zerojax.runtime.trained_agent import Spent, TrainedAgent
from zerojax.runtime.trainers.base import Trainer
from zerojax.runtime.trainers.registry import open_trainer, trainer_of
from zerojax.training import parallel
from zerojax.training.iteration import TrainState, to_devices
from zerojax.training.learn import LAP, Metrics

log = logging.getLogger("zerojax")

# Seconds. A longer iteration would gain nothing, and a signal would have to wait for two.
_WORTH_OVERLAPPING = 1.0


def train(
    config: Config,
    out: str | os.PathLike[str],
    *,
    on_metrics: Callable[[Row], object] | None = None,
    keep: Sequence[float] = (),
) -> dict[str, Any]:
    """Trains, or resumes, until the budget is spent.

    A signal to stop, or an error in a tracker, saves first and then takes its usual course.

    Args:
        config: from `load_config`.
        out: the run's folder, on a disk or in a `gs://` bucket.
        on_metrics: is given each iteration's row of metrics, as `run.tracker` is. With several
            hosts, only process 0 calls them.
        keep: iterations whose nearest snapshots stay, when a long run's are thinned.

    Returns:
        `info(out)`.
    """
    try:
        for _ in training(config, out, on_metrics, deferred_signals, keep):
            pass
    except RuntimeError as error:
        if isinstance(error.__cause__, StopIteration):  # a tracker's, which a generator wraps
            raise error.__cause__ from None
        raise
    return info(RunFolder(out).path)


def training(
    config: Config,
    out: str | os.PathLike[str],
    on_metrics: Callable[[Row], object] | None,
    deferring: Callable[[], AbstractContextManager[Callable[[], bool]]],
    keep: Sequence[float],
) -> Generator["LiveRun", None, None]:
    """Trains as `train` does, and yields before each iteration so that the caller may start it."""
    began, landmarks = time.monotonic(), [float(iteration) for iteration in keep]
    config = from_dict(asdict(config))  # checks a config that was edited in Python, and copies it
    machine.use_compile_cache()
    machine.make_cpu_devices(config)
    with joined(config) as shared, ExitStack() as held:
        machine.programs.free_if_many()
        with hosts.together():
            folder = RunFolder(out)
            shared = suited_to_weights(shared, folder)
            tracking = prepare_tracker(shared, str(folder.path))
            check_training(shared, trainer_of(shared).trace)
            trainer = held.enter_context(open_trainer(shared))
            check_game(trainer.agent, config)
            # Made first, so that bad data or a bad run.init_from is refused before a folder exists.
            fresh = [] if folder.has_checkpoints() else [trainer.fresh()]
        check = partial(record.check_resumes, folder, trainer.agent.config)
        held.enter_context(folder.claim(check, config.distributed.heartbeat))
        # What is held goes first, since a deferred signal ends the process with no unwinding.
        with deferring() as signalled, held:
            with hosts.together():
                trackers = []
                if hosts.is_leader():
                    trackers = [held.enter_context(tracking), on_metrics, Watch(shared)]
            yield from _train(
                trainer,
                folder,
                fresh=fresh,
                signalled=signalled,
                trackers=[*filter(None, trackers)],
                began=began,
                landmarks=landmarks,
            )


def _train(
    trainer: Trainer,
    folder: RunFolder,
    *,
    fresh: list[TrainState],
    signalled: Callable[[], bool],
    trackers: list[Tracker],
    began: float,
    landmarks: list[float],
) -> Iterator["LiveRun"]:
    """Trains in a folder that is claimed.

    `fresh` holds a new run's state, if one was made. It is taken out, to free its memory.
    """
    config, devices = trainer.agent.config, machine.describe(trainer.devices)
    start = checkpoints.restore(folder, trainer.shapes)
    with hosts.together():
        start = start or Checkpoint(fresh.pop() if fresh else trainer.fresh(), Spent(), devices)
        if replay_parts.damage_in(start.parts):
            start = _despite_gaps(trainer, start)
        if start.spent.iteration:
            trainer.resume(folder.path, start.spent.iteration)
    _announce(trainer, start)
    recorder = Recorder(
        folder,
        start,
        agent=trainer.agent,
        notes=trainer.notes,
        devices=trainer.devices,
        landmarks=landmarks,
    )
    with recorder:
        run = LiveRun(trainer, _on_devices(folder, start, trainer.devices), start.spent, began)
        del start  # the host's copy of the replay
        if not run.spent.iteration and (row := trainer.opening_row(run.trained)):
            recorder.log(run.spent._asdict() | {"progress": 0.0} | row)
        while True:
            stopping = (
                run.finished
                or signalled()
                or run.has_failed()
                or trainer.has_stalled(folder.path, run.spent.iteration)
            )
            if stopping and not run.ahead:
                break
            was_ahead = run.ahead
            yield run
            is_led = run.ahead is not was_ahead  # the caller starts this run's iterations
            if not (row := run.advance(last=stopping or is_led)):
                break
            recorder.log(row)
            is_best = row.get("best_iteration") == run.spent.iteration
            if is_best or run.due(config.run.checkpoint_every):
                run.save(recorder)
            for track in trackers:
                with run.surviving():
                    track(dict(row))
        if run.unsaved:
            run.save(recorder)
    if signalled():  # whatever else failed, such as a player or a pipe, the signal broke
        log.warning(
            f"Stopped and saved at iteration {run.spent.iteration}. The same command resumes."
        )
    elif run.has_failed():
        run.raise_failure()
    elif config.run.profile:
        with recorder.writing():
            trainer.profile(run.state, folder.path)


def _despite_gaps(trainer: Trainer, start: Checkpoint) -> Checkpoint:
    """Returns where to start when parts of the replay are damaged.

    Self-play fills the gaps in time, but recorded games must be read again.
    """
    lost = f"{len(replay_parts.damage_in(start.parts))} of its replay's {len(start.parts)} parts"
    usable = f"Checkpoint {start.spent.iteration} is whole but for {lost}"
    if trainer.agent.config.plays:
        log.warning(f"{usable}. The run goes on without their steps.")
        return start
    log.warning(f"{usable}. The replay is filled again from the recorded games.")
    return start._replace(state=start.state._replace(replay=trainer.fresh().replay), parts=())


def _on_devices(folder: RunFolder, start: Checkpoint, devices: list[Any]) -> TrainState:
    state = to_devices(start.state, devices)
    return state._replace(replay=replay_parts.load(folder, start.parts, state.replay, devices))


class _Dispatched(NamedTuple):
    """These are an iteration's results, which the devices may still be computing."""

    sums: Metrics
    updates: Array
    laps: Array
    ended: float | None = None  # on the clock, if that is known to be before the host looks


class LiveRun:
    """The state on the devices, and the budget it has spent.

    While an iteration runs `ahead`, the state is its result, and `spent` is one behind.
    """

    def __init__(self, trainer: Trainer, state: TrainState, spent: Spent, began: float) -> None:
        self.trainer, self.agent, self.devices = trainer, trainer.agent, trainer.devices
        self.state, self.spent = state, spent
        self.ahead: _Dispatched | None = None
        self.unsaved = self._compiled = False
        self._failure: BaseException | None = None
        self._zero_of_clock = began - spent.seconds
        self._began, self._took = began, math.inf  # of the latest iteration

    @property
    def finished(self) -> bool:
        return not self.ahead and self.spent.share_of(self.agent.config) >= 1

    def due(self, every: int) -> bool:
        return self.finished or self.spent.iteration % every == 0

    def advance(self, *, last: bool) -> Row:
        """Runs an iteration and returns its row, or after a survivable failure, what there is."""
        row, every = Row(), self.trainer.measures_every
        with self.surviving(EnvironmentLostError):
            row |= self._iterate(last)
        if row and every and self.due(every):
            with self.surviving():
                row |= self.trainer.measure(self.trained())
            self.has_failed()  # waits, since a GPU's compiler may need all to compile the same
        return row

    @contextmanager
    def surviving(self, kinds: Any = (Exception, SystemExit)) -> Iterator[None]:
        """Holds back a failure that leaves the state sound, so that the run can be saved."""
        try:
            yield
        except kinds as error:
            self._failure = self._failure or error

    def has_failed(self) -> bool:
        """Returns whether any process has held a failure back."""
        return any(hosts.gather(self._failure is not None))

    def raise_failure(self) -> None:
        saved = f"The run is saved at iteration {self.spent.iteration}. The same command resumes it"
        with hosts.together():
            if isinstance(self._failure, EnvironmentLostError):
                raise RunError(
                    f"{self._failure}\n{saved}, and open episodes start again."
                ) from self._failure
            if self._failure:
                log.warning(f"{saved}.")
                raise self._failure

    def share(self, spent: Spent) -> Array:
        """Returns the share of the budget that is spent, on each device."""
        return parallel.replicate(np.float32(spent.share_of(self.agent.config)), self.devices)

    def start_clock(self) -> None:
        self._began = time.monotonic()

    def stepped(self, state: TrainState, sums: Metrics) -> _Dispatched:
        """Takes an iteration's results, which may not be ready yet."""
        self.state = state
        updates, laps = map(parallel.copy_of_replica, (state.learner.updates, state.learner.laps))
        return _Dispatched(sums, updates, laps)

    def _dispatch(self, spent: Spent) -> _Dispatched:
        share = self.share(spent)
        if not self._compiled:
            with hosts.together():
                self.trainer.compile(self.state, share)
            self._compiled = True
        if not self.ahead:
            self.start_clock()
        return self.stepped(*self.trainer.iterate(self.state, share))

    def _dispatch_next(self) -> _Dispatched | None:
        """Starts the next iteration, unless the host needs the state that is being made."""
        config = self.agent.config
        iteration, frames, seconds = self.spent
        spent = Spent(iteration + 1, frames + self.trainer.frames, seconds + self._took)
        periods = filter(None, (config.run.checkpoint_every, self.trainer.measures_every))
        if spent.share_of(config) >= 1 or any(spent.iteration % every == 0 for every in periods):
            return None
        return self._dispatch(spent)

    def _iterate(self, last: bool) -> Row:
        config = self.agent.config
        self.ahead = running = self.ahead or self._dispatch(self.spent)
        overlaps = self.trainer.can_overlap and self._took < _WORTH_OVERLAPPING and not last
        self.ahead = self._dispatch_next() if overlaps else None
        means = {
            name: float(total / weight) if weight else None
            for name, (total, weight) in parallel.unreplicate(running.sums).items()
        }
        now, frames = running.ended or time.monotonic(), self.trainer.frames
        self._began, self._took = now, now - self._began
        seconds = hosts.gather(now - self._zero_of_clock)[0]  # one clock, so that all stop at once
        self.spent = Spent(self.spent.iteration + 1, self.spent.frames + frames, seconds)
        self.unsaved = True

        if broken := [name for name, x in means.items() if x is not None and not math.isfinite(x)]:
            raise DivergedError(
                f"Training diverged at iteration {self.spent.iteration}, "
                f"with non-finite {', '.join(broken)}. "
                "The last good checkpoint is kept. Try a lower train.learning_rate in a new "
                "folder; run.init_from can start it from these weights."
            )
        simulations = config.mean_simulations if self.agent.searches else 0
        return {
            **self.spent._asdict(),
            "progress": self.spent.share_of(config),
            "updates": LAP * running.laps.item() + running.updates.item(),
            **means,
            "frames_per_second": frames / self._took,
            "simulations_per_second": frames * simulations / self._took,
        }

    def trained(self) -> TrainedAgent:
        variables = parallel.unreplicate(self.state.learner.variables)
        return TrainedAgent(self.agent, variables, self.spent, self.trainer.notes)

    def save(self, recorder: Recorder) -> None:
        recorder.save(self.state, self.spent)
        self.unsaved = False


def _announce(trainer: Trainer, start: Checkpoint) -> None:
    config = trainer.agent.config
    if start.spent.share_of(config) >= 1:
        log.info("This run has spent its budget, so it stays as it is. Raise the budget to go on.")
        return
    params, replay = start.state.learner.variables["params"], trainer.shapes.replay
    here = machine.describe(trainer.devices)
    held = np.minimum(start.state.replay.written, config.replay_length)
    examples = sum(hosts.gather(int(held.sum(dtype=int))))
    log.info(
        f"{config.env.name} on {here}: "
        f"a model of {optax.tree.size(params):,} parameters "
        f"({machine.size_in_bytes(params) / 1e6:,.1f} MB), "
        f"and a replay of {machine.size_in_bytes(replay) / 1e6:,.0f} MB that holds {examples:,} "
        f"examples and has room for {replay.steps.mover.size:,}. "
        + (
            f"Resuming from iteration {start.spent.iteration}."
            if start.spent.iteration
            else "Compiling."
        )
    )
    if start.devices != here:
        log.warning(f"The run was on {start.devices}, so this resume is not bit-exact.")
