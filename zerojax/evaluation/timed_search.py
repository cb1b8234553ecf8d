"""The search for one game at a time: in parts, against a clock, and kept from move to move."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import psutil

from zerojax.agents import Agent
from zerojax.agents.overrides import overrides
from zerojax.agents.remembering import require_no_memory
from zerojax.envs import Env, State
from zerojax.evaluation.search_programs import SearchPrograms, Summary
from zerojax.runtime.machine import require_memory
from zerojax.runtime.search_budget import embedding_shapes, search_bytes, simulations_of
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.search import PUCT, SearchPolicy
from zerojax.search.one_at_a_time.state import Search
from zerojax.search.planner import make_policy
from zerojax.training import parallel

log = logging.getLogger("zerojax")

_SPARE_SEARCHES, _SPARE_BYTES = 7, 2**27  # a tree's room for kept nodes, and for long analysis
_PART_SECONDS = 0.05
_LEAST_LEAVES_A_CORE = 8


class SearchReport(NamedTuple):
    """How a search stands, for the player to move."""

    action: int
    value: float
    visits: np.ndarray  # [A]
    values: np.ndarray  # [A]
    prior: np.ndarray  # [A] the network's policy
    lines: np.ndarray  # [A, length] the most visited continuation of each move, padded with -1
    kept: int  # simulations of earlier searches
    simulations: int
    seconds: float

    def ranking(self) -> list[int]:
        """Returns every action: the chosen one, and then by visits and prior."""
        chosen = np.arange(len(self.visits)) == self.action
        return np.lexsort((self.prior, self.visits, chosen))[::-1].tolist()


class TimedSearch:
    """Searches as an agent's `play` config says.

    The tree is kept only under an anytime policy, in the real rules: Gumbel plans a whole search
    from its budget, and a learned model's nodes are not the positions that later arise. Nor is a
    node that holds more than its position.

    A search in parts is `Agent.search` taken apart. So an agent that changes that method is
    called through it instead, and each of its searches runs whole, whatever the clock says.
    A search by rounds cannot be stopped either, so it is used when there is ample time for it.
    """

    def __init__(
        self, trained: TrainedAgent, simulations: int | None = None, *, keep: bool = True
    ) -> None:
        agent, config = trained.agent, trained.agent.config.play
        require_no_memory(agent, "Playing with a person")
        self.simulations = self.capacity = simulations_of(agent, simulations)
        config = replace(config, simulations=self.simulations)
        can_be_split = agent.searches and config.engine != "mctx"
        self._in_parts = can_be_split and not overrides(agent, "search", play=config)
        self._by_rounds = agent.goes_by_rounds(config)
        self._whole_seconds = math.inf  # of the quickest search that ran whole
        self._reuses = keep and self._in_parts and _any_node_can_be_a_root(agent)
        if self._reuses:
            spare = _SPARE_BYTES // search_bytes(agent, 0)
            self.capacity += min(_SPARE_SEARCHES * self.simulations, spare)
        trees = 2 * search_bytes(agent, self.capacity)
        require_memory({"the search tree: use fewer simulations": trees})

        devices = _devices_for(config.leaves)
        self._variables = parallel.whole_on_each(trained.variables, devices)
        self._key = jax.random.key(0)
        self._search: Search | None = None
        self._programs = SearchPrograms(agent, self.simulations, self.capacity, devices)

    def warm_up(self, state: State) -> None:
        """Compiles all that a search will need."""
        for _ in range(2):  # the second finds the first's tree
            self.choose(state, seconds=0)
            if self._by_rounds:  # the second is timed with no compilation
                self.choose(state)
        self._search = None

    def choose(self, state: State, seconds: float = math.inf) -> SearchReport:
        """Adds `simulations` to what is known of the position, or as many as the time allows."""
        return next(self.think(state, seconds=seconds))

    def think(
        self,
        state: State,
        *,
        seconds: float = math.inf,
        every: float = math.inf,
        simulations: int | None = None,
        allowed: np.ndarray | None = None,
    ) -> Iterator[SearchReport]:
        """Yields `every` so many seconds, and at the end: after `simulations`, or a full tree.

        Only `allowed` moves are searched at the root, unless none of them is legal.
        """
        began = reported = time.monotonic()
        self._key = jax.random.fold_in(self._key, 1)
        states = jax.tree.map(lambda x: np.asarray(x)[None], state)
        narrowed = states.legal & (True if allowed is None else allowed)
        whole = not narrowed.any() or (narrowed == states.legal).all()
        has_time = 2 * self._whole_seconds <= min(seconds, every)
        by_rounds = self._by_rounds and whole and has_time
        if not self._in_parts or (by_rounds and simulations in (None, self.simulations)):
            states = states if whole else states._replace(legal=narrowed)
            found = self._programs.whole(self._variables, self._key, states)
            report = _report(found, 0, self.simulations, began)
            self._whole_seconds = min(self._whole_seconds, report.seconds)
            yield report
            return
        if not whole:  # such a search neither takes nor leaves a tree
            self._search = None
        search = self._start(
            states, np.asarray(self._programs.candidates(states)) if whole else narrowed
        )
        kept = search.next_node.item() - 1
        goal = min(self.capacity - kept, self.simulations if simulations is None else simulations)
        least = 1 if search.plans is None else search.plans.shape[-1]
        done, part = 0, least
        while True:
            part, before = min(part, goal - done), time.monotonic()
            if part:  # Gumbel's rule cannot be compiled for a budget of 0
                search = self._programs.extend(self._variables, self._key, search, part)
            self._search = search if whole else None
            search.next_node.block_until_ready()
            done, now = done + part, time.monotonic()
            each, left = (now - before) / max(part, 1), began + seconds - now
            part = int(max(least, min(4 * part, min(_PART_SECONDS, every, left / 2) / each)))
            last = done == goal or left < 2 * each * least
            if last or now - reported >= every:
                report = _report(
                    self._programs.summarise(self._variables, search, states), kept, done, began
                )
                reported = time.monotonic()
                yield report
            if last:
                return

    def _start(self, states: State, allowed: np.ndarray) -> Search:
        old, self._search = self._search, None
        node = int(self._programs.find(old, states)) if old is not None and self._reuses else -1
        if node >= 0:
            return self._programs.reroot(old, node, allowed)
        return self._programs.begin(self._variables, self._key, states, allowed)


def _devices_for(leaves: int) -> tuple[Any, ...]:
    """Returns the devices that share out the leaves. XLA gives a small batch one CPU core."""
    devices = jax.local_devices() if jax.default_backend() == "cpu" else jax.local_devices()[:1]
    most = max(1, min(len(devices), leaves // _LEAST_LEAVES_A_CORE))
    return tuple(devices[: max(n for n in range(1, most + 1) if leaves % n == 0)])


def _any_node_can_be_a_root(agent: Agent) -> bool:
    """Returns whether the search treats a root just as it does the nodes below it."""
    config = agent.config.play
    policy = make_policy(config)
    if not (policy.anytime and agent.knows_rules) or config.max_depth:
        return False
    base = PUCT if isinstance(policy, PUCT) else SearchPolicy
    if policy.overrides(base, "prepare_root", slots=agent.env.num_actions):
        return False
    return not overrides(agent, "evaluate") and isinstance(embedding_shapes(agent), State)


def _report(summary: Summary, kept: int, simulations: int, began: float) -> SearchReport:
    action, value, *rest = jax.device_get(summary)
    seconds = time.monotonic() - began
    return SearchReport._make((int(action), float(value), *rest, kept, simulations, seconds))


def log_report(env: Env, state: State, report: SearchReport) -> None:
    """Logs what `--verbose` says of a move."""
    moves = [action for action in report.ranking() if state.legal[action]]
    visits = " ".join(f"{env.action_name(state, a)}:{report.visits[a]}" for a in moves)
    log.info(
        f"Visits: {visits}\n"
        f"Chose {env.action_name(state, report.action)}, worth {report.value:+.2f}, with "
        f"{report.simulations:,} new simulations and {report.kept:,} kept. "
        f"Time {report.seconds:.2f} s, memory {psutil.Process().memory_info().rss / 1e6:,.0f} MB."
    )
