"""The trainer of an environment outside JAX: the host steps it, and the device does the rest."""

import itertools
import logging
from collections import defaultdict
from contextlib import ExitStack

import jax
import numpy as np
from jax import Array

from zerojax.agents import Agent, Step
from zerojax.agents.registry import hosted_env, make_agent
from zerojax.agents.remembering import blank_memories
from zerojax.config import Config
from zerojax.envs.hosted import Views
from zerojax.errors import InputError
from zerojax.guests import load
from zerojax.runtime import machine
from zerojax.runtime.batches import in_places, take
from zerojax.runtime.experience.replays import filled_replay
from zerojax.runtime.hosted.collecting import Choose, Collector
from zerojax.runtime.hosted.connecting import (
    connect_for_evaluation,
    connect_for_training,
    opens_twice,
    read_demonstrations,
    with_spec,
)
from zerojax.runtime.hosted.episodes import Episodes
from zerojax.runtime.hosted.host import HostEnv, Timers
from zerojax.runtime.hosted.lanes import Lanes
from zerojax.runtime.paths import AnyPath
from zerojax.runtime.preparation import check_sizes
from zerojax.runtime.profiling import profile
from zerojax.runtime.runs.metrics import Row
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.runtime.trainers.base import Trainer
from zerojax.runtime.trainers.device import DeviceTrainer
from zerojax.runtime.warm_start import first_state
from zerojax.training import hosted, parallel
from zerojax.training.compiled import PmappedIteration
from zerojax.training.iteration import TrainState
from zerojax.training.learn import Metrics
from zerojax.training.sampling import lookahead

log = logging.getLogger("zerojax")

# Evaluation is built on this package, so it is named and not imported.
_EVALUATION = "zerojax.evaluation.periodic:measure_on_host"
_RANDOM_PLAY = "zerojax.evaluation.periodic:random_play_on_host"


class HostTrainer(Trainer):
    """It changes no state until an iteration's play is over, so a crash leaves one to save."""

    def __init__(self, config: Config) -> None:
        if jax.process_count() > 1:
            raise InputError(f"A run on {config.env.name} uses one host. Start only one process.")
        self.devices = machine.choose_devices(config)
        make_agent(config)  # what can be refused without the environment is refused first
        self._demos = read_demonstrations(config)
        with ExitStack() as stack:
            self._hosts = list(map(stack.enter_context, connect_for_training(config, self.devices)))
            config = with_spec(config, self._hosts[0].spec, "This environment")
            if self._demos:
                with_spec(config, self._demos.spec, f"{self._demos.key}={self._demos.path}")
            self.agent, self._env = make_agent(config), hosted_env(config)
            self.shapes = check_sizes(self.agent, self.devices)
            self._evaluated: HostEnv | None = None  # none if training has the only environment
            if config.eval.every and opens_twice(config):
                seed = (config.seed + 1) % 2**31  # for other starts than those of training
                host = connect_for_evaluation(config, episodes=config.eval.games, seed=seed)
                self._evaluated = stack.enter_context(host)
            self._connections = stack.pop_all()
        self._batch = config.selfplay.games // len(self._hosts)
        self._stacks = defaultdict[int, Array | None](self._blank_stacks)  # of each batch
        self._programs = hosted.programs(self.agent, tuple(self.devices))
        self._learn = PmappedIteration(self.agent, self.devices)
        self._collector: Collector | None = None  # none while the episodes must start again
        self._timers, self._frames, self._of_random = Timers(), 0, Row()

    @staticmethod
    def logged(agent: Agent) -> list[str]:
        return [*DeviceTrainer.logged(agent), "game_length", "return", "reward_per_frame"]

    def close(self) -> None:
        self._connections.close()

    @property
    def frames(self) -> int:
        return self._frames

    def fresh(self) -> TrainState:
        if not (demos := self._demos):
            return first_state(self.agent)
        replay = filled_replay(
            demos.episodes(self.agent), self.shapes.replay, demos.key, demos.path
        )
        return first_state(self.agent, replay)

    def compile(self, state: TrainState, progress: Array) -> None:
        if parallel.unreplicate(state.learner.updates):
            log.info("The environment is not saved with a run, so open episodes start again.")
        selfplay = self.agent.config.selfplay
        step, _ = self._chooser(state)(self._blank_views(), np.zeros(1, int))
        self._blank = take(step, np.zeros(selfplay.games, int))
        shape = selfplay.games, selfplay.steps
        block = take(self._blank, np.zeros(shape, int)), np.zeros(shape, bool)
        self._programs.insert.lower(state.replay, *parallel.shard(block, self.devices)).compile()
        self._programs.cut_off.lower(state.replay).compile()
        self._learn.lower(state, progress).compile()

    def iterate(self, state: TrainState, progress: Array) -> tuple[TrainState, Metrics]:
        config, replay = self.agent.config, state.replay
        with self._timers("play"):
            collector = self._collector or self._start()
            self._frames, of_play = collector.play(
                self._chooser(state), config.frames_per_iteration
            )
            if not self._collector:
                self._collector, replay = collector, self._programs.cut_off(replay)
            for block in collector.lanes.drain(config.selfplay.steps):
                replay = self._programs.insert(replay, *parallel.shard(block, self.devices))
        state, metrics = self._learn(state._replace(replay=replay), progress)
        return state, parallel.replicate(of_play, self.devices) | metrics

    def measure(self, trained: TrainedAgent) -> Row:
        """Plays in a second environment, so that the episodes of training go on.

        One that cannot be opened twice has to restart them. It is not measured until those of
        its latest start have ended, or else the ends of long episodes would never be learned.
        Nor is random play measured there, since it may be a real machine.
        """
        if self._evaluated:
            row = load(_EVALUATION)(trained, self._evaluated)
            self._of_random = self._of_random or load(_RANDOM_PLAY)(self.agent, self._evaluated)
            return row | self._of_random
        is_last = trained.spent.share_of(trained.config) >= 1
        groups = self._collector.groups if self._collector else ()
        if not (is_last or all(group.has_only_later_episodes for group in groups)):
            return {}
        self._collector = None
        return load(_EVALUATION)(trained, self._hosts[0])

    def profile(self, state: TrainState, run: AnyPath) -> None:
        seconds, iterations = self._timers.seconds, max(1, self._timers.calls["play"])
        parts = {name: seconds[name] for name in ("search", "environment")}
        parts["bookkeeping"] = seconds["play"] - sum(parts.values())
        of_host = {name: x / iterations for name, x in parts.items()}
        profile(
            self.agent,
            self.devices,
            state,
            run,
            of_host=of_host,
            timers=self._hosts[0].timers.report(),
        )

    def _start(self) -> Collector:
        stretch = 2 * lookahead(self.agent)  # so that most returns are not cut short by a splice
        lanes = Lanes(self._blank, devices=len(self.devices), stretch=stretch)
        groups = [Episodes(host, self._env, self.agent.memory_size) for host in self._hosts]
        return Collector(groups, lanes, self._timers)

    def _blank_views(self) -> Views:
        """Returns one agent's views, with the shapes and types that the environment gives."""
        host, env = self._hosts[0], self._env
        sensors = zip(host.spec.sensors, host.dtypes, strict=True)
        readings = env.sensors.shrunk([np.zeros((1, *shape), dtype) for shape, dtype in sensors])
        legal = np.ones((1, env.num_actions), bool)
        memory = jax.device_get(blank_memories(self.agent, 1))
        return Views(readings, legal, np.zeros(1, bool), np.zeros(1, np.int32), memory)

    def _blank_stacks(self) -> Array | None:
        return parallel.shard(self._env.blank_stacks(self._batch), self.devices)

    def _chooser(self, state: TrainState) -> Choose:
        calls, variables = itertools.count(), state.learner.variables

        def search(batch: int, views: Views) -> tuple[Step, np.ndarray | None]:
            call = np.full(len(self.devices), next(calls), np.int32)
            chosen, self._stacks[batch] = self._programs.choose(
                variables, state.key, call, parallel.shard(views, self.devices), self._stacks[batch]
            )
            return parallel.unshard(chosen)

        def choose(views: Views, places: np.ndarray) -> tuple[Step, np.ndarray | None]:
            steps, memory = in_places(search, views, places, self._batch)
            return hosted.completed(steps, views), memory

        return choose
