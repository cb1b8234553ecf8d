"""What a loss is handed, and what it gives back."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

Variables = dict[str, Any]
"""Flax's collections: `params`, and any `batch_stats`. MuZero adds its supports' `scales`, and
Stochastic MuZero its `codebook`."""


class Target(NamedTuple):
    """An auxiliary target of the sampled positions, for the player to move."""

    value: Array  # [B, ...]
    weight: Array  # [B], 0 where the target is unknown


class Context(NamedTuple):
    """What a loss may read besides its batch. No gradient flows into it."""

    keys: Array  # [B] a random key for each row, whichever device holds it
    target_variables: Variables  # the target network's, or without one, the newest weights
    progress: Array  # [] the share of the run's budget that is spent


class Past(NamedTuple):
    """Consecutive stored steps `[T, B]` of an agent that has a memory."""

    observation: Array
    action: Array
    memory: Array  # [T, B, M] with which the step was searched
    follows: Array  # the step before it is of the same episode, and is still in the replay


class Batch(NamedTuple):
    """Sampled positions, each with the `K = Agent.unroll` that followed it.

    The arrays start with the axes `[K + 1, B]`. A weight of 0 says that a target is lacking. With
    three players or more, `value` and `reward` have a last axis `P`, which starts with the mover.
    """

    observation: Array
    legal: Array  # [..., A]
    policy: Array  # [..., A]
    value: Array  # for the player to move
    action: Array  # the move made from the position
    reward: Array  # for that move and its mover
    sequel: Array  # how many seats on the next mover is, or `max(P, 2)` if the game is over
    policy_weight: Array
    value_weight: Array
    move_weight: Array  # of the reward and the sequel
    auxiliary: dict[str, Target] = {}  # noqa: RUF012
    context: Context | None = None
    past: Past | None = None  # for an agent with a memory, the steps up to the sampled one

    @property
    def first(self) -> "Batch":
        """The sampled positions alone, `[B, ...]`."""
        return Batch._make([*(x[0] for x in self[:-3]), self.auxiliary, self.context, self.past])

    @property
    def weight(self) -> Array:
        """Each row's weight, which is 0 where it has neither a policy nor a value to learn."""
        return jnp.maximum(self.policy_weight, self.value_weight)


class Term(NamedTuple):
    """One part of a loss. Its weighted mean is logged, before the coefficient."""

    values: Array  # [..., B], or [..., B, P] for the mean over the players
    weights: Array  # [..., B], such as `batch.policy_weight`
    coefficient: Array | float = 1.0  # with 0, the term is only a metric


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
