"""Whole games of any Env: counting moves, cutting off, restarting, and random play."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax import players
from zerojax.envs.contract import Env, State, blank_action

ENDLESS = 1_000_000
"""A game that states no limit is cut off after so many moves. 2048 lasts at most 131,070."""


class Game(NamedTuple):
    """A position, with a count of the moves and the rewards that led to it.

    Attributes:
        state: the position.
        moves: int32 `[]`, how many have been made.
        score: the sum of player 0's rewards `[]`, or with over two players, each one's `[P]`.
        watch: self-play's notes on resigning, or None.
        memory: what an agent that has one remembers of the game so far, or None.
    """

    state: State
    moves: Array
    score: Array
    watch: Any = None
    memory: Any = None

    @classmethod
    def start(cls, env: Env, key: Array) -> "Game":
        """Returns a new game, with no batch axis."""
        score = jnp.zeros(players.value_shape(env.num_players), jnp.float32)
        return cls(env.init(key), jnp.int32(0), score)


def step_and_restart(env: Env, game: Game, action: Array, key: Array) -> tuple[Game, Game]:
    """Makes a move in one game, and starts another if that ends it. `vmap` it for a batch.

    Args:
        env: the rules. A game is truncated after its `max_steps` moves.
        game: from `Game.start`, or this function's first result.
        action: a legal one, as for `env.step`.
        key: a random key, for the move's chance and for the new game's.

    Returns:
        The game to go on with, which is never over, and the game as the move left it. The second
        one's `state` has the move's `rewards`, and says whether it `terminated` or was `truncated`.
    """
    step_key, start_key = jax.random.split(key)
    after = advance(env, game, action, step_key)
    return select(is_over(after.state), Game.start(env, start_key), after), after


def advance(env: Env, game: Game, action: Array, key: Array, limit: int | None = None) -> Game:
    """Makes a move, and cuts the game off after `limit` moves, by default `env.max_steps`."""
    state, moves = env.step(game.state, action, key), game.moves + 1
    truncated = (state.truncated | (moves >= (limit or env.max_steps))) & ~state.terminated
    score = game.score + players.from_seats(state.rewards, jnp.int32(0))
    return game._replace(state=state._replace(truncated=truncated), moves=moves, score=score)


def is_over(state: State) -> Array:
    return state.terminated | state.truncated


def legal_moves(env: Env, state: State) -> dict[str, int]:
    """Returns the actions that a person may type, by their names in lower case."""
    return {env.action_name(state, a).lower(): a for a in np.flatnonzero(state.legal).tolist()}


@partial(jax.jit, static_argnums=0)
def returns_by_seat(num_players: int, score: Array) -> Array:
    """Returns each player's sum of rewards `[..., P]`, from a `Game.score` or a batch of them."""
    rows = score.shape[: score.ndim - len(players.value_shape(num_players))]
    seats = (jnp.full(rows, seat) for seat in range(num_players))
    return jnp.stack([players.of_mover(players.before_turn(score, -x), x) for x in seats], -1)


def sole_winner(returns: np.ndarray) -> int | None:
    """Returns the seat with the highest of `returns [players]`, if only one has it."""
    leaders = np.flatnonzero(returns == returns.max())
    return int(leaders[0]) if len(leaders) == 1 else None


def select(condition: Array, chosen: Any, otherwise: Any) -> Any:
    """Returns `jnp.where` of two pytrees, with the condition on their leading axes."""

    def where(x: Array, y: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, jnp.ndim(x))), x, y)

    return jax.tree.map(where, chosen, otherwise)


def random_action(weights: Array, draw: Array) -> Array:
    """Returns the action that a uniform draw from [0, 1) picks, from a legal mask or a policy."""
    running = jnp.where(weights > 0, jnp.cumsum(weights), 0)  # rounding must not pick a 0
    return jnp.argmax(running > draw * running.max()).astype(jnp.int32)


def random_move(env: Env, allowed: Array, key: Array) -> Array:
    """Returns one of the actions that a mask like `State.legal` allows, listed or a vector."""
    return _drawn_move(env, allowed, _uniform_draws(env, key))


def open_at_random(env: Env, key: Array, least: int, most: int) -> tuple[Game, Array]:
    """Plays `least` to `most` random moves, and leaves out any that would end the game.

    Returns:
        The game, and `most` actions, of which the first `game.moves` are those that were made.
    """
    keys = jax.random.split(key, most + 2)
    start = Game.start(env, keys[-1])
    if most == 0:
        return start, blank_action(env, 0)
    draws = _uniform_draws(env, keys[-2], most + 1)
    length = least + jnp.floor(draws[-1].ravel()[0] * (most + 1 - least))

    def move(game: Game, i: Array) -> tuple[Game, Any]:
        action = _drawn_move(env, env.sensible_moves(game.state), draws[i])
        after = advance(env, game, action, keys[i])
        is_left_out = is_over(after.state) | (i >= length)
        return select(is_left_out, game, after), (action, is_left_out)

    game, tried = jax.lax.scan(move, start, jnp.arange(most))
    actions, is_left_out = tried
    return game, actions[jnp.argsort(is_left_out)]


def playouts(env: Env, states: State, keys: Array) -> Array:
    """Returns the rewards of random play to the end, `[B]`, or `[B, P]` from the mover on."""
    keys = jax.vmap(partial(jax.random.split, num=env.max_steps + 1), out_axes=1)(keys)
    draws = jax.vmap(lambda key: _uniform_draws(env, key, env.max_steps), out_axes=1)(keys[-1])

    def goes_on(carry: tuple[Array, State, Array, Array]) -> Array:
        moves, _, over, _ = carry
        return (moves < env.max_steps) & ~over.all()

    def move(carry: tuple[Array, State, Array, Array]) -> tuple[Array, State, Array, Array]:
        moves, now, over, totals = carry
        allowed = jax.vmap(env.sensible_moves)(now)
        actions = jax.vmap(partial(_drawn_move, env))(allowed, draws[moves])
        now = jax.vmap(env.step)(now, actions, keys[moves])
        return moves + 1, now, over | is_over(now), select(over, totals, totals + now.rewards)

    start = (jnp.int32(0), states, is_over(states), jnp.zeros_like(states.rewards))
    *_, totals = jax.lax.while_loop(goes_on, move, start)
    return players.from_seats(totals, states.player)


def _uniform_draws(env: Env, key: Array, *moves: int) -> Array:
    """Returns a number from [0, 1) for each part of the action of each of these moves."""
    return jax.random.uniform(key, blank_action(env, *moves).shape)


def _drawn_move(env: Env, allowed: Array, draws: Array) -> Array:
    """Returns the allowed action that one move's `_uniform_draws` pick."""
    if (space := env.action_vectors) is None:
        return random_action(allowed, draws)
    count = len(space.branches)
    choices = jax.vmap(random_action)(space.by_digit(allowed, False)[:count], draws[:count])
    return jnp.concatenate([choices, 2 * draws[count:] - 1], dtype=jnp.float32)
