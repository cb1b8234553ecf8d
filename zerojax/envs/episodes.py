"""Whole games of any Env: counting moves, cutting off, and random play. For one game."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.envs.contract import Env, State


class Game(NamedTuple):
    """A position, and the number of moves that led to it."""

    state: State
    moves: Array


def is_over(state: State) -> Array:
    return state.terminated | state.truncated


def select(condition: Array, chosen: Any, otherwise: Any) -> Any:
    """`jnp.where` for pytrees, with the condition on their leading axes."""

    def where(x: Array, y: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, jnp.ndim(x))), x, y)

    return jax.tree.map(where, chosen, otherwise)


def advance(env: Env, game: Game, action: Array, key: Array) -> Game:
    """Makes a move, and cuts the game off at `env.max_steps`."""
    state, moves = env.step(game.state, action, key), game.moves + 1
    truncated = (state.truncated | (moves >= env.max_steps)) & ~state.terminated
    return Game(state._replace(truncated=truncated), moves)


def random_action(legal: Array, key: Array) -> Array:
    """A uniform draw from the legal actions, for one random number."""
    rank = jnp.cumsum(legal)
    return jnp.argmax(rank > jax.random.uniform(key) * rank[-1]).astype(jnp.int32)


def open_at_random(env: Env, key: Array, moves: Array | int) -> tuple[Game, Array]:
    """A live game after up to `moves` random moves, and the fingerprint of those moves."""

    def move(i: Array, carry: tuple[Game, Array]) -> tuple[Game, Array]:
        game, line = carry
        action_key, step_key = jax.random.split(jax.random.fold_in(moves_key, i))
        action = random_action(game.state.legal, action_key)
        after = advance(env, game, action, step_key)
        return select(is_over(after.state), carry, (after, fingerprint(line, action)))

    init_key, moves_key = jax.random.split(key)
    start = Game(env.init(init_key), jnp.int32(0))
    return jax.lax.fori_loop(0, moves, move, (start, jnp.ones(2, jnp.uint32)))


def fingerprint(line: Array, action: Array) -> Array:
    """Extends a 64-bit hash, `uint32 [2]`, of the moves so far."""
    mixed = (line + action.astype(jnp.uint32)) * jnp.uint32([0x9E3779B1, 0x85EBCA6B])
    return mixed ^ (mixed >> 15)


def playout(env: Env, state: State, key: Array) -> Array:
    """The return of random play, for the player who is to move."""

    def move(carry: tuple[Game, Array, Array]) -> tuple[Game, Array, Array]:
        game, total, key = carry
        key, action_key, step_key = jax.random.split(key, 3)
        game = advance(env, game, random_action(game.state.legal, action_key), step_key)
        return game, total + game.state.rewards[state.player], key

    start = (Game(state, jnp.int32(0)), jnp.float32(0), key)
    return jax.lax.while_loop(lambda carry: ~is_over(carry[0].state), move, start)[1]
