"""Plays whole episodes of a game for one player, on the device."""

from functools import partial

import jax
import numpy as np
from jax import Array

from zerojax.envs import Env
from zerojax.envs.episodes import Game, advance, is_over, select
from zerojax.evaluation.players import Player, batch_size, keys_after_move

MAX_EPISODES = 1_000_000


def play_episodes(env: Env, player: Player, *, episodes: int, seed: int) -> Game:
    """The finished games. Each depends only on the seed and its own number."""
    size, finished = batch_size([player], episodes), []
    for first in range(0, episodes, size):
        games, keys = _set_up(env, seed, first + np.arange(size))
        while not jax.device_get(is_over(games.state)).all():
            games, keys = _move(env, games, player.move(games.state, keys), keys)
        finished.append(jax.device_get(games))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:episodes], *finished)


@partial(jax.jit, static_argnums=0)
def _set_up(env: Env, seed: int, numbers: Array) -> tuple[Game, Array]:
    def one(number: Array) -> tuple[Game, Array]:
        start_key, key = jax.random.split(jax.random.fold_in(jax.random.key(seed), number))
        return Game.start(env, start_key), key

    return jax.vmap(one)(numbers)


@partial(jax.jit, static_argnums=0)
def _move(env: Env, games: Game, actions: Array, keys: Array) -> tuple[Game, Array]:
    def one(game: Game, action: Array, key: Array) -> tuple[Game, Array]:
        step_key, key = keys_after_move(key)
        return select(is_over(game.state), game, advance(env, game, action, step_key)), key

    return jax.vmap(one)(games, actions, keys)
