"""What differs between algorithms: networks, a loss, and the two functions that search needs."""

import abc
from functools import partial
from typing import Any, NamedTuple

import mctx
from jax import Array

from zerojax.config.schema import Config, SearchConfig, SelfPlayConfig
from zerojax.envs import Env, State
from zerojax.search.planner import Decision, plan

Variables = dict[str, Any]
"""Flax's collections: `params`, and `batch_stats` if the network has any."""


class Batch(NamedTuple):
    """Positions to learn from. A weight of 0 says that a row lacks that target."""

    observation: Array  # [B, ...]
    legal: Array  # [B, A]
    policy: Array  # [B, A]
    value: Array  # [B] for the player to move
    policy_weight: Array  # [B]
    value_weight: Array  # [B]


class Mean(NamedTuple):
    """A metric as a sum and a count, so that it adds up over updates and devices."""

    total: Array
    weight: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Mean":
        return cls((values * weights).sum(dtype="float32"), weights.sum(dtype="float32"))


class Agent(abc.ABC):
    """An algorithm. It holds no arrays: weights are passed in, and every method is pure."""

    def __init__(self, config: Config, env: Env) -> None:
        self.config, self.env = config, env

    @abc.abstractmethod
    def init(self, key: Array) -> Variables:
        """Fresh weights."""

    @abc.abstractmethod
    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """Evaluates a batch of real positions. The logits of illegal actions are masked."""

    @abc.abstractmethod
    def recurrent(
        self, variables: Variables, keys: Array, actions: Array, embedding: Any
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Takes one step inside the search. A discount of 0 says that the game is over."""

    @abc.abstractmethod
    def loss(
        self, variables: Variables, batch: Batch
    ) -> tuple[Array, tuple[dict[str, Mean], Variables]]:
        """The loss, with metrics and the collections that the forward pass updated."""

    def search(
        self,
        variables: Variables,
        states: State,
        keys: Array,
        config: SearchConfig,
        exploration: SelfPlayConfig | None = None,
    ) -> Decision:
        """Chooses a move in each position, with one key for each."""
        return plan(
            config,
            keys,
            self.root(variables, states),
            partial(self.recurrent, variables),
            solvable=self.env.solvable and self.config.train.discount == 1,
            exploration=exploration,
        )
