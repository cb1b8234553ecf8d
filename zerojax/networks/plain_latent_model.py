"""The latent model in the paper's layout: a deep representation, and dynamics with no skip."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from zerojax.config.schema import Config
from zerojax.envs import Env
from zerojax.networks import heads, layouts
from zerojax.networks.extremes import largest
from zerojax.networks.model import Model, Transition
from zerojax.networks.model_parts import AuxiliaryHeads, Decoder, Perceptron, dynamics_tower
from zerojax.networks.towers import Tower


class PlainLatentModel(Model):
    """Towers of the kind that the config names. The hidden state has the shape of their output."""

    def setup(self) -> None:
        network = self.config.network
        self.representation = Tower(network)
        self.transition = _Dynamics(self.config, self.env)
        self.prediction = _Prediction(self.config, self.env)
        self.extras = AuxiliaryHeads(network, self.env, self.head_shapes)
        self.projector = Perceptron(network.head_width)
        self.predictor = Perceptron(network.head_width)
        self.decoder = Decoder(network, self.env)

    def represent(self, observation: Array, training: bool) -> Array:
        x = layouts.arrange(self.config.network, observation)
        return _normalised(self.representation(x, training))

    def dynamics(self, hidden: Array, action: Array, training: bool) -> Transition:
        return self.transition(hidden, action, training)

    def predict(self, hidden: Array, training: bool) -> tuple[Array, Array]:
        return self.prediction(hidden)

    def predict_auxiliary(self, hidden: Array) -> dict[str, Array]:
        return self.extras(hidden) if self.auxiliary else {}

    def project(self, imagined: Array, real: Array) -> tuple[Array, Array]:
        return self.predictor(self.projector(imagined)), self.projector(real)

    def reconstruct(self, hidden: Array) -> Array:
        return self.decoder(hidden)


class _Dynamics(nn.Module):
    config: Config
    env: Env

    @nn.compact
    def __call__(self, hidden: Array, action: Array, training: bool) -> Transition:
        move = dynamics_tower(self.config, self.env, hidden, action, training)
        return move._replace(hidden=_normalised(move.hidden))


class _Prediction(nn.Module):
    config: Config
    env: Env

    @nn.compact
    def __call__(self, hidden: Array) -> tuple[Array, Array]:
        network = self.config.network
        if hidden.ndim == 2:
            summary = nn.relu(nn.Dense(network.head_width, dtype=hidden.dtype)(hidden))
        else:
            summary = heads.summarise(network, hidden)
        logits = heads.policy_logits(network, self.env, hidden, summary)
        return logits, heads.output(self.config.model.bins, summary)


def _normalised(hidden: Array) -> Array:
    """Scales each hidden state to [0, 1], the range of the action's planes."""
    flat = hidden.reshape(len(hidden), -1)
    least, most = -largest(-flat, 1), largest(flat, 1)
    return ((flat - least) / jnp.maximum(most - least, 1e-4)).reshape(hidden.shape)
