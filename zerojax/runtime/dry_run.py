"""Traces a user's own code as a run will call it, so that its faults show before anything starts.

Options are free, so only tracing can tell that one is misspelt: nothing reads it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from zerojax.agents import Agent
from zerojax.agents.registry import make_agent
from zerojax.config import Config
from zerojax.errors import InputError, blaming, did_you_mean
from zerojax.networks import DEVICE_AXIS
from zerojax.training.act import choose, new_game
from zerojax.training.iteration import iteration, state_shapes

_SECTIONS = ("agent", "network", "search", "play")
_OF_THE_DRIVER = {"iteration", "frames", "seconds", "progress", "updates"}
_MOST_FRAMES = 2**24  # JAX cannot describe an absurd replay, which is refused later


def trace_iteration(agent: Agent) -> None:
    """Self-play and learning, on one device that holds every lane."""
    trace = jax.make_jaxpr(
        partial(iteration, agent), axis_env=[(DEVICE_AXIS, 1)], return_shape=True
    )
    _, (_, metrics) = trace(state_shapes(agent), jnp.float32(0))
    for name in metrics.keys() & _OF_THE_DRIVER:
        raise InputError(f"The agent has a metric '{name}', and so has every run. Rename it.")
    if agent.config.hosted or not agent.config.plays:  # so the iteration does not search
        _trace_self_play(agent)


def check_training(config: Config, trace: Callable[[Agent], None] = trace_iteration) -> None:
    """Refuses a fault in the agent, or any part of it that the config names by its module."""
    train = config.train
    names = config.agent.name, config.network.name, config.search.policy, config.play.policy
    options = train.optimizer_options, *(getattr(config, name).options for name in _SECTIONS)
    if not (any(options) or any(":" in x for x in (*names, train.optimizer, train.schedule))):
        return
    short = replace(config.replay, capacity=min(config.replay.capacity, _MOST_FRAMES))
    shapes_are_known = not config.hosted or config.env.spec
    with _watching(replace(config, replay=short), _SECTIONS if shapes_are_known else ()) as agent:
        if shapes_are_known:
            trace(agent)
            _trace_play(agent)


def check_search(config: Config, section: str) -> None:
    """The same for `search` or `play` alone. It imports nothing that only training needs."""
    search = getattr(config, section)
    if search.options or ":" in search.policy:
        with _watching(config, (section,)) as agent:
            (_trace_play if section == "play" else _trace_self_play)(agent)


def _trace_self_play(agent: Agent) -> None:
    def move() -> None:
        key = jax.random.key(0)
        choose(agent, agent.init(key), jax.vmap(partial(new_game, agent))(key[None]), key)

    jax.make_jaxpr(move, axis_env=[(DEVICE_AXIS, 1)])()


def _trace_play(agent: Agent) -> None:
    def search() -> None:
        keys, config = jax.random.split(jax.random.key(0)), agent.config.play
        states = jax.vmap(agent.env.init)(keys)
        agent.search(agent.init(keys[0]), states, keys, replace(config, simulations=2))

    jax.eval_shape(search)


@contextmanager
def _watching(config: Config, must_read: tuple[str, ...]) -> Iterator[Agent]:
    """An agent that equals no other, so that no cache spares it a read of its options."""
    watched = {name: _Watched(name, getattr(config, name).options) for name in _SECTIONS}
    sections = {name: replace(getattr(config, name), options=x) for name, x in watched.items()}
    with blaming("A trial of this config"):
        yield make_agent(replace(config, **sections))
    for name in must_read:
        watched[name].check_all_were_read()


class _MissingOptionError(InputError, KeyError):
    __str__ = InputError.__str__


class _Watched(Mapping[str, Any]):
    """Options that remember which names were asked for."""

    def __init__(self, section: str, options: Mapping[str, Any]) -> None:
        self._key, self._options, self._asked = f"{section}.options", options, set[str]()

    def __getitem__(self, name: str) -> Any:
        self._asked.add(name)
        if name not in self._options:
            given = f" The config has {', '.join(self._options)}." if self._options else ""
            raise _MissingOptionError(f"{self._key}.{name} is needed, and is not set.{given}")
        return self._options[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._options)

    def __len__(self) -> int:
        return len(self._options)

    def __or__(self, other: dict[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: dict[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def copy(self) -> dict[str, Any]:
        return {**self}

    def check_all_were_read(self) -> None:
        for name in (name for name in self._options if name not in self._asked):
            hint = did_you_mean(name, self._asked) or " Remove it, or read it in `__init__`."
            raise InputError(f"Nothing reads {self._key}.{name}, so it would have no effect.{hint}")
