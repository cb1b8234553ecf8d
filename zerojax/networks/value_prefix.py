"""EfficientZero's value prefix (Ye et al., 2021): predict the sum of rewards, not each one.

A model often knows that a reward is near without knowing which move brings it. An LSTM reads the
imagined states and predicts the sum so far, which does not depend on that timing.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from zerojax import players
from zerojax.networks import layers
from zerojax.networks.model import StochasticModel, Transition, flattened


class Prefixed(NamedTuple):
    """A hidden state or an afterstate, with the memory of the moves since the sum last began."""

    state: Any  # the inner model's
    memory: tuple[Array, Array]  # [B, F] the LSTM's
    moves: Array  # [B]
    prefix: Array  # their predicted sum, for the player to move; `take_reward` keeps it up


class ValuePrefix(StochasticModel, kw_only=True):
    """Gives any model that unrolls a prefix in place of its reward.

    The sum begins again after `model.unroll` moves, so search never asks for a longer one than
    training has seen.
    """

    inner: Any

    def setup(self) -> None:
        width = self.config.network.head_width
        self.reader, self.lstm = nn.Dense(width), nn.OptimizedLSTMCell(width)
        self.head = layers.Scope()

    def represent(self, observation: Array, training: bool) -> Prefixed:
        rows = len(observation)
        blank = jnp.zeros((rows, self.config.network.head_width))
        prefix = jnp.zeros((rows, *self.value_shape[:-1]))
        return Prefixed(
            self.inner.represent(observation, training), (blank, blank), jnp.zeros(rows), prefix
        )

    def dynamics(self, hidden: Prefixed, action: Array, training: bool) -> Transition:
        return self._summed(hidden, self.inner.dynamics(hidden.state, action, training))

    def resolve(self, afterstate: Prefixed, code: Array, training: bool) -> Transition:
        return self._summed(afterstate, self.inner.resolve(afterstate.state, code, training))

    def _summed(self, before: Prefixed, move: Transition) -> Transition:
        memory, x = self.lstm(before.memory, nn.relu(self.reader(flattened(move.hidden))))
        moves = (before.moves + 1) % self.config.model.unroll
        memory = jax.tree.map(lambda x: x * (moves > 0)[:, None], memory)
        after = Prefixed(move.hidden, memory, moves, before.prefix)
        return Transition(after, self.head(layers.output, self.value_shape, x), move.sequel)

    def reward_targets(self, rewards: Array, seats: Array) -> Array:
        """Returns the running sums, each as the player who made the latest move sees it."""
        return players.before_turn(players.before_turn(rewards, seats).cumsum(0), -seats)

    def take_reward(self, hidden: Prefixed, predicted: Array, turn: Array) -> tuple[Any, Array]:
        goes_on = players.for_each(hidden.moves > 0, predicted)
        prefix = jnp.where(goes_on, players.before_turn(predicted, -turn), 0)
        return hidden._replace(prefix=prefix), predicted - hidden.prefix

    def __call__(self, observation: Array, action: Array) -> None:
        self.inner(observation, action)  # it checks its own shapes
        self.dynamics(self.represent(observation, False), action, False)

    # The rest is the inner model's.

    @property
    def first_gradient_share(self) -> float:
        return self.inner.first_gradient_share

    @property
    def num_codes(self) -> int:
        return self.inner.num_codes

    def amend(self, hidden: Prefixed, change: Array, training: bool) -> Prefixed:
        return hidden._replace(state=self.inner.amend(hidden.state, change, training))

    def afterstate(self, hidden: Prefixed, action: Array, training: bool) -> Prefixed:
        return hidden._replace(state=self.inner.afterstate(hidden.state, action, training))

    def predict_afterstate(self, afterstate: Prefixed, training: bool) -> tuple[Array, Array]:
        return self.inner.predict_afterstate(afterstate.state, training)

    def encode(self, before: Array, after: Array, reward: Array) -> Array:
        return self.inner.encode(before, after, reward)

    def forecast(self, observation: Array, action: Array) -> Transition:
        return self.inner.forecast(observation, action)

    def predict(self, hidden: Prefixed, training: bool) -> tuple[Array, Array]:
        return self.inner.predict(hidden.state, training)

    def predict_auxiliary(self, hidden: Prefixed) -> dict[str, Array]:
        return self.inner.predict_auxiliary(hidden.state)

    def project(self, imagined: Prefixed, real: Prefixed) -> tuple[Array, Array]:
        return self.inner.project(imagined.state, real.state)

    def reconstruct(self, hidden: Prefixed) -> Array:
        return self.inner.reconstruct(hidden.state)
