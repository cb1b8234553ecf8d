"""The loop's acting and storing, compiled apart for an environment that steps on the host."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Agent, Move, Step, Variables
from zerojax.envs.episodes import Game
from zerojax.envs.hosted import Hosted, Views
from zerojax.replay import Replay
from zerojax.training import parallel, storing
from zerojax.training.act import choose, recorded


class Programs(NamedTuple):
    """The functions, pmapped over lanes. The two that change the replay reuse its memory."""

    choose: Any
    insert: Any
    cut_off: Any


@lru_cache(maxsize=1)
def programs(agent: Agent, devices: tuple[Any, ...]) -> Programs:
    return Programs(
        parallel.pmap(partial(_choose, agent), devices),
        parallel.pmap(partial(_insert, agent), devices, donate=True),
        parallel.pmap(storing.cut_off, devices, donate=True),
    )


def _choose(
    agent: Agent, variables: Variables, key: Array, call: Array, views: Views, stacks: Array | None
) -> tuple[tuple[Step, Array | None], Array | None]:
    """Returns the steps with the memory after them, and the next stacks.

    The steps have `None` for all that the host knows already. `key` is the state's, and `call`
    counts the searches of one iteration.
    """
    assert isinstance(agent.env, Hosted)
    states, stacks = agent.env.seen(views, stacks)
    games = Game(states, views.moves, jnp.zeros(len(views.moves)), memory=views.memory)
    _, act_key, *_ = jax.random.split(jax.random.wrap_key_data(key), 4)  # as `iteration` has it
    step, decision, *_, memory = choose(agent, variables, games, jax.random.fold_in(act_key, call))
    move = Move(states, decision, step.action, None, views.memory)
    extras = recorded(agent.record, variables, move)
    left_out: dict[str, Any] = dict.fromkeys(_host_fields(views))
    return (step._replace(extras=extras, **left_out), memory), stacks


def completed(steps: Step, views: Views) -> Step:
    """Returns what `choose` gave for these views with the rest filled in, on the host."""
    return steps._replace(**_host_fields(views))


def _host_fields(views: Views) -> dict[str, Any]:
    """Returns the fields of a step that need no search. An observation stays compact."""
    count = len(views.moves)
    return {
        "observation": views.readings,
        "mover": np.zeros(count, np.int32),
        "reward": np.zeros(count, np.float32),
        "terminated": np.zeros(count, bool),
        "truncated": views.truncated,
        "has_outcome": np.ones(count, bool),
    }


def _insert(agent: Agent, memory: Replay, steps: Step, valid: Array) -> Replay:
    """Appends the valid ones of `completed` steps `[lanes, n]`."""
    assert isinstance(agent.env, Hosted)
    readings: Any = steps.observation
    newest = jax.vmap(partial(agent.env.sensors.join, xp=jnp))(readings)
    observation = storing.stored_newest(agent.env, newest).reshape(*valid.shape, -1)
    return storing.store(memory, steps._replace(observation=observation), valid)
