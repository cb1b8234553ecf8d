"""Gomoku, and the worked example of a game of one's own (docs/games.md)."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.contract import Env, State
from zerojax.envs.symmetries import Symmetries


class Gomoku(Env):
    """Freestyle: `connect` or more in a row wins. `State.data` is `[size, size, player]` stones."""

    solvable = True

    def __init__(self, size: int = 15, connect: int = 5) -> None:
        if not 2 <= size <= 64:
            raise ValueError("size must be from 2 to 64")
        if not (isinstance(connect, int) and 2 <= connect <= size):
            raise ValueError(f"{connect} in a row cannot be played on a board of size {size}")
        self.size, self.connect = size, connect
        self.num_actions = self.max_steps = size * size
        self.symmetries = Symmetries.of_square(size)
        self.action_cells = np.arange(size * size)

    def init(self, key: Array) -> State:
        return State(
            data=jnp.zeros((self.size, self.size, 2), bool),
            player=jnp.int32(0),
            legal=jnp.ones(self.num_actions, bool),
            rewards=jnp.zeros(2),
            terminated=jnp.bool(False),
            truncated=jnp.bool(False),
        )

    def step(self, state: State, action: Array, key: Array) -> State:
        placed = jnp.arange(self.num_actions) == action
        mover = jnp.arange(2) == state.player
        stones = state.data | (placed.reshape(self.size, self.size, 1) & mover)
        won = self._has_line(jnp.where(mover[0], stones[..., 0], stones[..., 1]))
        legal = state.legal & ~placed
        return state._replace(
            data=stones,
            player=1 - state.player,
            legal=legal,
            rewards=won * jnp.where(mover, 1.0, -1.0),
            terminated=won | ~legal.any(),
        )

    def observe(self, state: State, player: Array) -> Array:
        return jnp.where(player == 0, state.data, state.data[..., ::-1])

    def _has_line(self, stones: Array) -> Array:
        starts = self.size - self.connect + 1
        found = jnp.bool(False)
        for board in (stones, jnp.rot90(stones)):  # rows and diagonals, then the other two
            row = diagonal = jnp.bool(True)
            for i in range(self.connect):
                row &= board[:, i : i + starts]
                diagonal &= board[i : i + starts, i : i + starts]
            found |= row.any() | diagonal.any()
        return found
