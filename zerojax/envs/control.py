"""Environments whose actions are vectors, and how an agent sees one."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.actions import ActionVectors, action_space
from zerojax.envs.contract import Env, State


class ControlEnv(Env):
    """A game for one player, whose action has real numbers, several discrete branches, or both.

    `step` is given float32 `[len(branches) + continuous]`: each branch's choice, counted from 0,
    and then the real numbers, each from -1 to 1. `State.legal` is bool `[sum(branches)]`, with the
    branches' choices end to end. Set these two in place of `num_actions`. What `Env` has for a
    board and its numbered actions, such as `symmetries` and `action_cells`, does not apply.

    Attributes:
        branches: the number of choices in each.
        continuous: how many real numbers there are.
    """

    branches: tuple[int, ...] = ()
    continuous: int = 0
    num_players = 1

    @property
    def num_actions(self) -> int:  # type: ignore[override]
        return sum(self.branches)

    @property
    def action_vectors(self) -> ActionVectors:  # type: ignore[override]
        return ActionVectors(tuple(self.branches), self.continuous, None)


class Controlled(Env):
    """A `ControlEnv` with the actions, and the `legal`, that its agent's policy has."""

    num_players = 1

    def __init__(self, game: ControlEnv, bins: int | None) -> None:
        self.game, self.actions = game, action_space(tuple(game.branches), game.continuous, bins)
        self.num_actions, self.max_steps = self.actions.size, game.max_steps
        self.has_time_limit = game.has_time_limit
        self.hidden_information = game.hidden_information
        self.hides_only_past_luck = game.hides_only_past_luck
        self.why_no_result = game.why_no_result
        if isinstance(self.actions, ActionVectors):
            self.action_vectors = self.actions

    def init(self, key: Array) -> State:
        return self._outer(self.game.init(key))

    def step(self, state: State, action: Array, key: Array) -> State:
        vector = self.actions.vectors(jnp.asarray(action))
        return self._outer(self.game.step(_inner(state), vector, key))

    def observe(self, state: State, player: Array) -> Any:
        return self.game.observe(_inner(state), player)

    def sensible_moves(self, state: State) -> Array:
        return self.actions.allowed(jnp.asarray(self.game.sensible_moves(_inner(state))))

    def for_self_play(self, state: State, key: Array) -> State:
        return self._outer(self.game.for_self_play(_inner(state), key))

    def action_name(self, state: State, action: int) -> str:
        return "/".join(f"{x:.3g}" for x in self.actions.vectors(np.asarray(action)).round(6))

    def render(self, state: State) -> str:
        return self.game.render(_inner(state))

    def picture(self, state: State) -> np.ndarray | None:
        return self.game.picture(_inner(state))

    def _outer(self, state: State) -> State:
        mask = jnp.asarray(state.legal)
        return state._replace(data=(state.data, mask), legal=self.actions.allowed(mask))


def _inner(state: State) -> State:
    return state._replace(data=state.data[0], legal=state.data[1])
