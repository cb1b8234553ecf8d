"""Plays whole episodes of a game for one player, on the device."""

import logging
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from zerojax.envs import Env
from zerojax.envs.episodes import ENDLESS, Game, advance, is_over, select
from zerojax.errors import InputError
from zerojax.evaluation.bound import Bound
from zerojax.evaluation.loops import ON_HOST, Loop
from zerojax.evaluation.players import Move, Player, keys_after_move
from zerojax.evaluation.video import Film

log = logging.getLogger("zerojax")

MAX_EPISODES = 1_000_000


class Returns(NamedTuple):
    """The results of an evaluation, with an entry for each episode."""

    score: np.ndarray
    moves: np.ndarray
    unfinished: np.ndarray  # bool: it seemed endless and was stopped, so its score is a partial one


def warn_of_unfinished(returns: Returns) -> None:
    """Says how many episodes were stopped before their ends, if any were."""
    if stopped := returns.moves[returns.unfinished].tolist():
        log.warning(
            f"{len(stopped)} of the episodes had not ended after {stopped[0]:,} moves, and are "
            "scored up to there. Give the environment a time limit of its own."
        )


class _Episodes(NamedTuple):
    game: Game
    number: Array
    key: Array


def play_episodes(
    env: Env,
    player: Player,
    *,
    episodes: int,
    seed: int,
    first: int = 0,
    film: Film | None = None,
    loop: Loop = ON_HOST,
) -> Returns:
    """Plays the episodes numbered from `first`. Each depends only on the seed and its number.

    A film needs the loop on the host.
    """
    play_round = Bound(_round, (env, film), (player.move,))
    batches = loop.batches([player], range(first, first + episodes))
    finished = [loop.finish(play_round, _set_up(env, seed, numbers)).game for numbers in batches]
    games = jax.tree.map(lambda *parts: np.concatenate(parts)[:episodes], *finished)
    returns = Returns(games.score, games.moves, games.state.truncated & (games.moves >= ENDLESS))
    warn_of_unfinished(returns)
    return returns


def _round(env: Env, film: Film | None, move: Move, episodes: _Episodes) -> _Episodes:
    if film:
        _add_pictures(env, film, episodes)
    return _move(env, episodes, move(episodes.game.state, episodes.key))


def _add_pictures(env: Env, film: Film, episodes: _Episodes) -> None:
    numbers, states = jax.device_get((episodes.number, episodes.game.state))
    for row in np.flatnonzero(~is_over(states)):
        if film.wants(numbers[row]):
            picture = env.picture(jax.tree.map(itemgetter(row), states))
            if picture is None:
                raise InputError("This game has no `picture` method. Leave out --video.")
            film.add(numbers[row], picture)


@partial(jax.jit, static_argnums=0)
def _set_up(env: Env, seed: int, numbers: Array) -> _Episodes:
    def one(number: Array) -> _Episodes:
        start_key, key = jax.random.split(jax.random.fold_in(jax.random.key(seed), number))
        return _Episodes(Game.start(env, start_key), number, key)

    return jax.vmap(one)(numbers)


@partial(jax.jit, static_argnums=0)
def _move(env: Env, episodes: _Episodes, actions: Array) -> _Episodes:
    limit = env.max_steps if env.has_time_limit else ENDLESS

    def one(episode: _Episodes, action: Array) -> _Episodes:
        step_key, key = keys_after_move(episode.key)
        game = advance(env, episode.game, action, step_key, limit)
        after = _Episodes(game, episode.number, key)
        return select(is_over(episode.game.state), episode, after)

    return jax.vmap(one)(episodes, actions)
