"""Carries an agent's memory through an episode, in play and along stored steps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents.learning import Past, Variables
from zerojax.envs import Env, State
from zerojax.envs.episodes import select
from zerojax.errors import InputError

MEMORY = "episode_memory"
"""The name of the extra field in which a step keeps it, and of the weights of MuZero's."""


class Seen(NamedTuple):
    """The `State.data` of a position of which an agent is shown only what it has seen.

    In a replayed one, `State.legal` holds the moves that self-play's search had as candidates.
    """

    observation: Array
    memory: Array | None = None  # of the episode before this observation


def with_memory(env: Env, states: State, memory: Array | None) -> State:
    """Returns positions `[B]` as an agent searches them, with any memory `[B, M]`."""
    if memory is None:
        return states
    if isinstance(states.data, Seen):
        return states._replace(data=states.data._replace(memory=memory))
    return states._replace(data=Seen(jax.vmap(env.observe)(states, states.player), memory))


def memory_after(agent: Any, variables: Variables, states: State, action: Array) -> Array | None:
    """Returns the memory once these actions are made in positions from `with_memory`."""
    if not isinstance(seen := states.data, Seen) or seen.memory is None:
        return None
    return agent.remember(variables, seen.memory, seen.observation, action)


def blank_memories(agent: Any, *batch: int) -> Array | None:
    """Returns the memory with which so many episodes start, or None if the agent has none."""
    return jnp.zeros((*batch, agent.memory_size)) if agent.memory_size else None


def recollect(agent: Any, variables: Variables, past: Past) -> Array:
    """Returns the memory `[T, B, M]` that these weights would have had at each stored step.

    It starts from the memory that was stored, and does so again wherever a step follows no other.
    """

    def follow(memory: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        observation, action, follows, stored = step
        after = select(follows, agent.remember(variables, memory, observation, action), stored)
        return after, after

    steps = past.observation[:-1], past.action[:-1], past.follows[1:], past.memory[1:]
    return jnp.concatenate([past.memory[:1], jax.lax.scan(follow, past.memory[0], steps)[1]])


def require_no_memory(agent: Any, user: str) -> None:
    """Refuses an agent whose moves depend on more than the position."""
    if agent.memory_size:
        raise InputError(
            f"{user} looks at one position at a time, and this agent remembers its episode. "
            "Judge it with `zerojax eval --episodes`, or in Python give `search` its `memory`."
        )
