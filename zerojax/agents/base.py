"""What differs between algorithms: networks, a loss, and the two functions that search needs."""

import abc
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.config.schema import Config, SearchConfig, SelfPlayConfig
from zerojax.envs import Env, State
from zerojax.search.planner import Decision, plan

Variables = dict[str, Any]
"""Flax's collections: `params`, and `batch_stats` if the network has any."""


class Batch(NamedTuple):
    """Sampled positions, each with the `K = Agent.unroll` that followed it.

    Every field starts with the axes `[K + 1, B]`. A weight of 0 says that a target is lacking.
    """

    observation: Array
    legal: Array  # [..., A]
    policy: Array  # [..., A]
    value: Array  # for the player to move
    action: Array  # the move made from the position
    reward: Array  # for that move and its mover
    sequel: Array  # of that move: SAME_MOVER, OTHER_MOVER or GAME_OVER
    policy_weight: Array
    value_weight: Array
    move_weight: Array  # of the reward and the sequel

    @property
    def first(self) -> "Batch":
        """The sampled positions alone, `[B, ...]`."""
        return Batch(*(x[0] for x in self))

    @property
    def weight(self) -> Array:
        return jnp.maximum(self.policy_weight, self.value_weight)


class Mean(NamedTuple):
    """A metric as a sum and a count, so that it adds up over updates and devices."""

    total: Array
    weight: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Mean":
        return cls((values * weights).sum(dtype="float32"), weights.sum(dtype="float32"))


class Lesson(NamedTuple):
    """What a loss finds besides its total."""

    metrics: dict[str, Mean]
    statistics: Variables  # the collections that the forward pass updated
    error: Array  # [B] of each sampled position's value; it sets the priority


class Agent(abc.ABC):
    """An algorithm. It holds no arrays: weights are passed in, and every method is pure.

    Attributes:
        knows_rules: its search steps the real game. If not, it has `root_from_observation`.
        unroll: how many later positions its loss needs with each sampled one.
    """

    knows_rules: bool = True
    unroll: int = 0

    def __init__(self, config: Config, env: Env) -> None:
        self.config, self.env = config, env

    @abc.abstractmethod
    def init(self, key: Array) -> Variables:
        """Fresh weights."""

    @abc.abstractmethod
    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """Evaluates a batch of real positions. The logits of illegal actions are masked."""

    def root_from_observation(
        self, variables: Variables, observation: Array, legal: Array
    ) -> mctx.RootFnOutput:
        """`root`, for an agent that needs no more of a position than it sees."""
        raise NotImplementedError

    @abc.abstractmethod
    def recurrent(
        self, variables: Variables, keys: Array, actions: Array, embedding: Any
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Takes one step inside the search. A discount of 0 says that the game is over."""

    @abc.abstractmethod
    def loss(self, variables: Variables, batch: Batch) -> tuple[Array, Lesson]:
        """The mean loss of the batch's rows."""

    def search(
        self,
        variables: Variables,
        states: State,
        keys: Array,
        config: SearchConfig,
        exploration: SelfPlayConfig | None = None,
    ) -> Decision:
        """Chooses a move in each position, with one key for each."""
        return self.search_from(variables, self.root(variables, states), keys, config, exploration)

    def search_from(
        self,
        variables: Variables,
        root: mctx.RootFnOutput,
        keys: Array,
        config: SearchConfig,
        exploration: SelfPlayConfig | None = None,
    ) -> Decision:
        """`search`, from roots that are evaluated already, and need not be real."""
        solvable = self.knows_rules and self.env.solvable and self.config.train.discount == 1
        recurrent = partial(self.recurrent, variables)
        return plan(config, keys, root, recurrent, solvable=solvable, exploration=exploration)
