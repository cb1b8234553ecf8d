"""Plays whole episodes of an environment on the host."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from zerojax.agents import Agent
from zerojax.envs import State
from zerojax.envs.hosted import Hosted, Views
from zerojax.evaluation.episodes import Returns, warn_of_unfinished
from zerojax.evaluation.players import Player, batch_size, move_and_remember
from zerojax.evaluation.video import Film
from zerojax.runtime.batches import in_batches, in_places
from zerojax.runtime.hosted.connecting import connect_for_evaluation, with_spec
from zerojax.runtime.hosted.episodes import Episodes
from zerojax.runtime.hosted.host import HostEnv

_ENDLESS = 100_000  # moves, after which an episode with no time limit is taken never to end

_Moves = tuple[np.ndarray, np.ndarray | None]  # actions, and any memory after them


def connect_and_play(
    agent: Agent, player: Player, *, episodes: int, seed: int, film: Film | None = None
) -> Returns:
    """Starts an environment, and runs `play_on_host` in it."""
    config = agent.config
    with connect_for_evaluation(config, episodes=episodes, seed=seed, drawing=bool(film)) as host:
        with_spec(config, host.spec, "This environment")
        return play_on_host(agent, host, player, episodes=episodes, seed=seed, film=film)


def play_on_host(
    agent: Agent,
    host: HostEnv,
    player: Player,
    *,
    episodes: int,
    seed: int,
    film: Film | None = None,
    limit: int | None = None,
) -> Returns:
    """Returns the results of the first episodes to start, since the first to end would be short.

    Those that reach a `limit` of moves are scored there, with no warning.
    """
    env = agent.env
    assert isinstance(env, Hosted)
    play, move = Episodes(host, env, player.memory_size), _viewing_mover(agent, env, player, seed)
    most_moves = limit or (math.inf if host.has_time_limit else _ENDLESS)
    done: dict[int, tuple[float, int, bool]] = {}  # rows of `Returns`, by episode
    while len(done) < episodes:
        if play.open and all(x.moves >= most_moves for x in play.open.values()):
            play.restart()  # or no further episode would start
        if film and (shown := {i: x.number for i, x in play.open.items() if film.wants(x.number)}):
            for number, picture in zip(shown.values(), host.pictures(list(shown)), strict=True):
                film.add(number, picture)
        play.step(*move(*play.views()))
        endless = [x for x in play.open.values() if x.moves == most_moves]
        for episode in play.ended + endless:
            if episode.number < episodes:
                done.setdefault(episode.number, (episode.score, episode.moves, episode in endless))
    columns = zip(*(done[number] for number in range(episodes)), strict=True)
    returns = Returns(*map(np.array, columns))
    if not limit:
        warn_of_unfinished(returns)
    return returns


def mover(agent: Agent, player: Player, seed: int) -> Callable[[State], np.ndarray]:
    """Returns a function from any number of positions to the player's moves. It compiles once."""
    size, move = _batch_mover(agent, player, seed)
    return partial(in_batches, lambda states: move(states, None)[0], size=size)


def _viewing_mover(
    agent: Agent, env: Hosted, player: Player, seed: int
) -> Callable[[Views, np.ndarray], _Moves]:
    """Returns a `mover` for views in their places, which stacks their pictures turn after turn."""
    size, move = _batch_mover(agent, player, seed)
    stacks = defaultdict[int, Any](partial(env.blank_stacks, size))

    def in_batch(batch: int, views: Views) -> _Moves:
        states, stacks[batch] = _seen(env, views, stacks[batch])
        return move(states, views.memory)

    def in_all(views: Views, places: np.ndarray) -> _Moves:
        return in_places(in_batch, views, places, size) if len(places) else (np.zeros(0, int), None)

    return in_all


def _batch_mover(
    agent: Agent, player: Player, seed: int
) -> tuple[int, Callable[[State, Any], _Moves]]:
    """Returns the size of a batch, and a function that gives the moves in one, with fresh keys."""
    size, calls = batch_size([player], agent.config.selfplay.games), itertools.count()
    both = partial(move_and_remember, agent.env, player.move, player.remember)

    def move(states: State, memory: Any) -> _Moves:
        return jax.device_get(both(states, memory, _keys(seed, next(calls), size)))

    return size, move


_seen = jax.jit(Hosted.seen, static_argnums=0)


@partial(jax.jit, static_argnums=2)
def _keys(seed: int, call: int, count: int) -> Array:
    return jax.random.split(jax.random.fold_in(jax.random.key(seed), call), count)
