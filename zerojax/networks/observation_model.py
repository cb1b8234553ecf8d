"""A model whose dynamics predicts the next observation, bit by bit.

Search rounds that prediction and shows it to an ordinary policy and value network. So small
errors do not pile up with depth, and every node is evaluated as well as the root is.
"""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from zerojax.config.schema import Config
from zerojax.envs import Env
from zerojax.networks import heads, layouts
from zerojax.networks.model import Model, Transition
from zerojax.networks.model_parts import BIT_GAIN, dynamics_tower
from zerojax.networks.towers import Tower
from zerojax.search.masks import mask


class Sight(NamedTuple):
    """This model's hidden state."""

    observation: Array  # bool [B, ...]
    imagined: Array  # bool [B]; if so, its legal moves must be predicted too


class Evaluation(NamedTuple):
    """Logits, of a batch of observations."""

    policy: Array  # [B, A]
    value: Array  # [B, bins]
    legal: Array  # [B, A]
    heads: dict[str, Array]


class ObservationModel(Model):
    """It is trained on real observations alone, through `evaluate` and `foresee`."""

    def setup(self) -> None:
        self.prediction = _Prediction(self.config, self.env, self.head_shapes)
        self.transition = _Dynamics(self.config, self.env)

    def evaluate(self, observation: Array, training: bool) -> Evaluation:
        return self.prediction(observation, training)

    def foresee(self, observation: Array, action: Array, training: bool) -> Transition:
        """Its `hidden` holds the logits of the next observation's bits."""
        return self.transition(observation, action, training)

    def represent(self, observation: Array, training: bool) -> Sight:
        return Sight(observation > 0.5, jnp.zeros(len(observation), bool))

    def dynamics(self, hidden: Sight, action: Array, training: bool) -> Transition:
        move = self.foresee(hidden.observation, action, training)
        return move._replace(hidden=Sight(move.hidden > 0, jnp.ones_like(hidden.imagined)))

    def predict(self, hidden: Sight, training: bool) -> tuple[Array, Array]:
        found = self.evaluate(hidden.observation, training)
        legal = found.legal >= jnp.minimum(0, found.legal.max(-1, keepdims=True))  # one at least
        return mask(found.policy, legal | ~hidden.imagined[:, None]), found.value

    def predict_auxiliary(self, hidden: Sight) -> dict[str, Array]:
        return self.evaluate(hidden.observation, False).heads if self.head_shapes else {}


class _Prediction(nn.Module):
    config: Config
    env: Env
    head_shapes: heads.HeadShapes

    @nn.compact
    def __call__(self, observation: Array, training: bool) -> Evaluation:
        network, env = self.config.network, self.env
        features = Tower(network)(layouts.arrange(network, observation), training)
        summary = heads.summarise(network, features)
        return Evaluation(
            policy=heads.policy_logits(network, env, features, summary),
            value=heads.output(self.config.model.bins, summary),
            legal=BIT_GAIN * heads.policy_logits(network, env, features, summary),
            heads=heads.auxiliary(network, env, self.head_shapes, features, summary),
        )


class _Dynamics(nn.Module):
    config: Config
    env: Env

    @nn.compact
    def __call__(self, observation: Array, action: Array, training: bool) -> Transition:
        network = self.config.network
        arranged = layouts.arrange(network, observation)
        move = dynamics_tower(self.config, self.env, arranged, action, training)

        # Most bits are copied from the same cell, though perhaps from the other player's plane.
        old = 2 * observation.astype(jnp.float32) - 1
        change = heads.output(old[0].size // move.hidden[0, ..., 0].size, move.hidden)
        bits = heads.output(old.shape[-1], old) + layouts.restore(network, change, old.shape)
        return move._replace(hidden=BIT_GAIN * bits)
