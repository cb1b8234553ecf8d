"""The loop's acting and storing, compiled apart for an environment that steps on the host."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
from jax import Array

from zerojax.agents import Agent, Move, Step, Variables
from zerojax.envs.episodes import Game
from zerojax.training import parallel, replay
from zerojax.training.act import choose, recorded


class Programs(NamedTuple):
    """Pmapped over lanes. The two that change the replay reuse its memory."""

    choose: Any
    insert: Any
    cut_off: Any


@lru_cache(maxsize=1)
def programs(agent: Agent, devices: tuple[Any, ...]) -> Programs:
    return Programs(
        parallel.pmap(partial(_choose, agent), devices),
        parallel.pmap(replay.insert, devices, donate=True),
        parallel.pmap(replay.cut_off, devices, donate=True),
    )


def _choose(agent: Agent, variables: Variables, key: Array, call: Array, games: Game) -> Step:
    """`key` is the state's, and `call` counts the searches of one iteration."""
    _, act_key, *_ = jax.random.split(jax.random.wrap_key_data(key), 4)  # as `iteration` has it
    step, decision, _ = choose(agent, variables, games, jax.random.fold_in(act_key, call))
    move = Move(games.state, decision, step.action, None)
    return step._replace(extras=recorded(agent.record, variables, move))
