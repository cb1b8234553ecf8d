"""Networks that give a policy and a value for an observation."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.config.plugins import resolve
from zerojax.config.schema import NetworkConfig
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError
from zerojax.networks.lines import add_line_planes
from zerojax.networks.towers import Tower

NETWORKS = {
    "mlp": f"{__name__}:MLP",
    "conv": f"{__name__}:ConvNet",
    "resnet": f"{__name__}:ResNet",
    "columns": f"{__name__}:ColumnNet",
}


class Network(nn.Module):
    """Subclass this for a network of your own."""

    config: NetworkConfig
    env: Env

    def __call__(self, observation: Array, training: bool) -> tuple[Array, Array | None]:
        """From a batch of observations: logits `[B, A]`, and the mover's value `[B]` or None."""
        raise NotImplementedError


class ResNet(Network):
    """Residual blocks of convolutions."""

    convolutional: ClassVar[bool] = True
    residual: ClassVar[bool] = True

    @nn.compact
    def __call__(self, observation: Array, training: bool) -> tuple[Array, Array | None]:
        config = self.config
        x = observation.astype(config.dtype)
        if config.line_length:
            x = add_line_planes(x, config.line_length)
        x, action_cells = self._arrange(x)

        features, summary = self._body(x, training)
        logits = self._output(self.env.num_actions, summary)
        if action_cells is not None:
            logits += self._logits_by_cell(features, action_cells)
        if not config.value_head:
            return logits, None
        if config.towers == "separate":
            _, summary = self._body(x, training)
        value = self._output(1, summary)[:, 0]
        return logits, jnp.tanh(value) if self.env.solvable else value

    @nn.nowrap
    def _arrange(self, x: Array) -> tuple[Array, np.ndarray | None]:
        """The tower's input, and the place of each action in it."""
        return x, self.env.action_cells

    @nn.nowrap
    def _body(self, x: Array, training: bool) -> tuple[Array, Array]:
        """A new tower's output, and a vector that sums it up."""
        features = Tower(self.config, self.residual)(x, training)
        if not self.convolutional:
            return features, features
        narrow = nn.relu(nn.Dense(self.config.head_channels, dtype=x.dtype)(features))
        summary = nn.Dense(self.config.head_width, dtype=x.dtype)(narrow.reshape(len(x), -1))
        return features, nn.relu(summary)

    @nn.nowrap
    def _logits_by_cell(self, features: Array, action_cells: np.ndarray) -> Array:
        batch, height, width, _ = features.shape
        planes = self._output(int(action_cells.max()) // (height * width) + 1, features)
        return jnp.where(action_cells >= 0, planes.reshape(batch, -1)[:, action_cells], 0)

    @nn.nowrap
    def _output(self, size: int, x: Array) -> Array:
        """A float32 layer that starts near 0: a flat policy, and an even game."""
        initial = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")
        return nn.Dense(size, kernel_init=initial, dtype=jnp.float32)(x)


class ConvNet(ResNet):
    """The same convolutions with no skips."""

    residual: ClassVar[bool] = False


class MLP(ResNet):
    """Residual blocks of dense layers, on the flattened observation."""

    convolutional: ClassVar[bool] = False

    @nn.nowrap
    def _arrange(self, x: Array) -> tuple[Array, None]:
        return x.reshape(len(x), -1), None


class ColumnNet(ResNet):
    """Residual convolutions along the row of columns, each column being one vector.

    Where stones fall, a pattern means the same in any column but not at any height.
    """

    @nn.nowrap
    def _arrange(self, x: Array) -> tuple[Array, np.ndarray | None]:
        batch, _, width, _ = x.shape
        action_cells = np.arange(width) if self.env.num_actions == width else None
        return x.swapaxes(1, 2).reshape(batch, 1, width, -1), action_cells


def make_network(config: NetworkConfig, env: Env) -> Network:
    network = resolve("network", config.name, NETWORKS, Network)(config, env)
    shape = observation_spec(env).shape
    if getattr(network, "convolutional", False) and len(shape) != 3:
        raise InputError(
            f"network.name={config.name} needs a board [H, W, planes], but this game's "
            f"observations are {list(shape)}. Use network.name=mlp."
        )
    if config.line_length and not (
        len(shape) == 3 and shape[2] >= 2 and 2 <= config.line_length <= max(shape[:2])
    ):
        raise InputError(
            f"network.line_length={config.line_length} does not fit observations of "
            f"{list(shape)}. Use 0, or the length of a winning line."
        )
    return network
