"""Plays whole episodes of a game for one player, on the device."""

import logging
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import Env
from zerojax.envs.episodes import ENDLESS, Game, is_over
from zerojax.errors import InputError
from zerojax.evaluation.loops import ON_HOST, InPlay, Loop, make_moves
from zerojax.evaluation.players import Bound, MoveFn, Player, move_and_remember, random_player
from zerojax.evaluation.video import Film
from zerojax.runtime.batches import concatenated, take

log = logging.getLogger("zerojax")

MAX_EPISODES = 1_000_000
RANDOM_MOVES = 10_000
"""Random play is scored after at most so many moves, since it may never find an episode's end."""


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
    play_round = Bound(_round, (env, film), (player.move, player.remember))
    batches = loop.batches([player], range(first, first + episodes))
    starts = (_set_up(env, player.memory_size, seed, numbers) for numbers in batches)
    finished = [loop.finish(play_round, start).game for start in starts]
    games = take(concatenated(finished), slice(episodes))
    returns = Returns(games.score, games.moves, games.state.truncated & (games.moves >= ENDLESS))
    warn_of_unfinished(returns)
    return returns


def random_returns(env: Env, episodes: int) -> np.ndarray:
    """Returns what random play earns in the first episodes of seed 0."""
    return np.asarray(_random_returns(env, np.arange(episodes)))


@partial(jax.jit, static_argnums=0)
def _random_returns(env: Env, numbers: Array) -> Array:
    def goes_on(batch: InPlay) -> Array:
        return (~is_over(batch.game.state) & (batch.game.moves < RANDOM_MOVES)).any()

    play_round = partial(_round, env, None, random_player(env).move, None)
    return jax.lax.while_loop(goes_on, play_round, _set_up(env, 0, 0, numbers)).game.score


def _round(
    env: Env, film: Film | None, move: MoveFn, remember: Bound | None, batch: InPlay
) -> InPlay:
    if film:
        _add_pictures(env, film, batch)
    game = batch.game
    actions, memory = move_and_remember(env, move, remember, game.state, game.memory, batch.key)
    batch = batch._replace(game=game._replace(memory=memory))
    return make_moves(env, batch, actions, places=np.ones(1, bool))


def _add_pictures(env: Env, film: Film, batch: InPlay) -> None:
    numbers, states = jax.device_get((batch.number, batch.game.state))
    for row in np.flatnonzero(~is_over(states)):
        if film.wants(numbers[row]):
            picture = env.picture(take(states, row))
            if picture is None:
                raise InputError("This game has no `picture` method. Leave out --video.")
            film.add(numbers[row], picture)


@partial(jax.jit, static_argnums=(0, 1))
@partial(jax.vmap, in_axes=(None, None, None, 0))
def _set_up(env: Env, memory_size: int, seed: int, number: Array) -> InPlay:
    start_key, key = jax.random.split(jax.random.fold_in(jax.random.key(seed), number))
    memory = jnp.zeros(memory_size) if memory_size else None
    return InPlay(Game.start(env, start_key)._replace(memory=memory), number, key)
