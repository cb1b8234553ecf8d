"""EfficientZero's value prefix (Ye et al., 2021): predict the sum of rewards, not each one.

A model often knows that a reward is near without knowing which move brings it. An LSTM reads the
imagined states and predicts the sum so far, which does not depend on that timing.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from zerojax.networks import heads
from zerojax.networks.model import Model, Transition, flattened


class Prefixed(NamedTuple):
    """A hidden state, with what is remembered of the moves since the sum last began."""

    state: Any  # the inner model's
    memory: tuple[Array, Array]  # [B, F] the LSTM's
    moves: Array  # [B]
    prefix: Array  # [B] their predicted sum, which `take_reward` keeps up


class PrefixModel(Model, kw_only=True):
    """Any latent model, with a prefix in place of its reward.

    The sum begins again after `model.unroll` moves, so search never asks for a longer one than
    training has seen.
    """

    inner: Model

    def setup(self) -> None:
        width = self.config.network.head_width
        self.reader, self.lstm = nn.Dense(width), nn.OptimizedLSTMCell(width)
        self.head = _Head(self.config.model.bins)

    def represent(self, observation: Array, training: bool) -> Prefixed:
        blank = jnp.zeros((len(observation), self.config.network.head_width))
        state = self.inner.represent(observation, training)
        return Prefixed(state, (blank, blank), blank[:, 0], blank[:, 0])

    def dynamics(self, hidden: Prefixed, action: Array, training: bool) -> Transition:
        move = self.inner.dynamics(hidden.state, action, training)
        memory, x = self.lstm(hidden.memory, nn.relu(self.reader(flattened(move.hidden))))
        moves = (hidden.moves + 1) % self.config.model.unroll
        memory = jax.tree.map(lambda x: x * (moves > 0)[:, None], memory)
        after = Prefixed(move.hidden, memory, moves, hidden.prefix)
        return Transition(after, self.head(x), move.sequel)

    def predict(self, hidden: Prefixed, training: bool) -> tuple[Array, Array]:
        return self.inner.predict(hidden.state, training)

    def predict_auxiliary(self, hidden: Prefixed) -> dict[str, Array]:
        return self.inner.predict_auxiliary(hidden.state)

    def project(self, imagined: Prefixed, real: Prefixed) -> tuple[Array, Array]:
        return self.inner.project(imagined.state, real.state)

    def reconstruct(self, hidden: Prefixed) -> Array:
        return self.inner.reconstruct(hidden.state)

    def __call__(self, observation: Array, action: Array) -> None:
        self.inner(observation, action)  # first, so that a wrong shape is laid at its door
        super().__call__(observation, action)


def take_reward(after: Prefixed, prefix: Array) -> tuple[Prefixed, Array]:
    """The last move's own reward, from the `prefix [B]` that the dynamics gave with `after`."""
    return after._replace(prefix=jnp.where(after.moves > 0, prefix, 0)), prefix - after.prefix


class _Head(nn.Module):
    bins: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        return heads.output(self.bins, x)
