"""Fresh targets for old steps: a target network's values, and Reanalyse's new searches."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents import Agent, Step, Variables
from zerojax.agents.remembering import MEMORY, with_memory
from zerojax.agents.searching import state_data
from zerojax.envs import State
from zerojax.envs.registry import observation_spec
from zerojax.training import parallel
from zerojax.training.storing import stored_value

_PARTS = 1024  # a share is rounded to so many parts


def network_values(agent: Agent, variables: Variables, steps: Step) -> Array:
    """Returns the network's own values of `[time, B]` steps."""
    return agent.evaluate(variables, _positions(agent, steps)).value.reshape(steps.value.shape)


def chosen_rows(share: float, rows: int, key: Array) -> Array:
    """Returns which of this device's rows to reanalyse, padded with `rows`.

    They are spread evenly over the global batch, so every device has as many, give or take one.
    """
    parts = math.ceil(share * _PARTS)
    phase = parallel.global_indices(rows) * parts + jax.random.randint(key, (), 0, _PARTS)
    most = math.ceil(rows * parts / _PARTS)
    return jnp.nonzero(phase % _PARTS < parts, size=most, fill_value=rows)[0]


def search_again(
    agent: Agent, variables: Variables, steps: Step, keys: Array
) -> tuple[Array, Array]:
    """Returns the policies and values of new searches at `[K + 1, B]` steps, from a key a row."""
    config, shape = agent.config, steps.mover.shape
    keys = jax.vmap(partial(jax.random.split, num=shape[0]), out_axes=1)(keys).ravel()
    decision = agent.search(
        variables, _positions(agent, steps), keys, config.search, config.selfplay
    )
    policy = agent.policy_target(decision).reshape(*shape, -1)
    return policy, stored_value(decision).reshape(steps.value.shape)


def _positions(agent: Agent, steps: Step) -> State:
    """Returns the steps' positions as one batch: the game's own, if the replay keeps those."""
    flat: Any = jax.tree.map(lambda x: x.reshape(steps.mover.size, *x.shape[2:]), steps)
    if flat.state is not None:
        return flat.state
    observation = flat.observation.reshape(-1, *observation_spec(agent.env).shape)
    data = state_data(agent.config, observation)
    rewards = jnp.zeros((len(observation), agent.env.num_players))
    states = State(
        data, flat.mover, flat.legal, rewards, jnp.zeros_like(flat.truncated), flat.truncated
    )
    return with_memory(agent.env, states, flat.extras.get(MEMORY))
