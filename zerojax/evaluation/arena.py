"""Plays a batch of games between two players, on the device."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import Env
from zerojax.envs.episodes import Game, advance, fingerprint, is_over, open_at_random, select
from zerojax.evaluation.players import Player, batch_size, keys_after_move


class Score(NamedTuple):
    """For the first of two players."""

    wins: int
    draws: int
    losses: int
    distinct_games: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2


class _Table(NamedTuple):
    game: Game
    seat: Array  # the player number that A has
    result: Array  # A's return so far
    line: Array  # the fingerprint of the moves
    key: Array


def varied_opening(env: Env, games: int) -> int:
    """The number of random moves that gives about four times as many openings as games."""
    choices = max(2, int(env.init(jax.random.key(0)).legal.sum()))
    return min(math.ceil(math.log(4 * games, choices)), env.max_steps // 3)


def play_games(env: Env, a: Player, b: Player, *, games: int, opening: int, seed: int) -> Score:
    """Each opening of that many random moves is played twice, with the colours swapped."""
    size, finished = batch_size((a, b), games), []
    for first in range(0, games, size):
        tables = _set_up(env, opening, seed, first + np.arange(size))
        while not jax.device_get(is_over(tables.game.state)).all():
            # Each player moves wherever it is to move, so after one round the games keep step.
            for player, is_a in ((a, True), (b, False)):
                tables = _move(env, tables, player.move(tables.game.state, tables.key), is_a)
        finished.append(jax.device_get((tables.result, tables.line)))
    results, lines = (np.concatenate(part)[:games] for part in zip(*finished, strict=True))
    counts = (int((np.sign(results) == outcome).sum()) for outcome in (1, 0, -1))
    return Score(*counts, distinct_games=len(np.unique(lines, axis=0)))  # type: ignore[misc]


@partial(jax.jit, static_argnums=(0, 1))
def _set_up(env: Env, opening: int, seed: int, numbers: Array) -> _Table:
    opening_key, play_key = jax.random.split(jax.random.key(seed))

    def one(number: Array) -> _Table:
        game, line = open_at_random(
            env, jax.random.fold_in(opening_key, number // 2), opening, opening
        )
        return _Table(game, number % 2, jnp.float32(0), line, jax.random.fold_in(play_key, number))

    return jax.vmap(one)(numbers)


@partial(jax.jit, static_argnums=0)
def _move(env: Env, tables: _Table, actions: Array, is_a: bool) -> _Table:
    def one(table: _Table, action: Array) -> _Table:
        step_key, key = keys_after_move(table.key)
        state, game = table.game.state, advance(env, table.game, action, step_key)
        result = table.result + game.state.rewards[table.seat]
        moved = _Table(game, table.seat, result, fingerprint(table.line, action), key)
        return select(~is_over(state) & ((state.player == table.seat) == is_a), moved, table)

    return jax.vmap(one)(tables, actions)
