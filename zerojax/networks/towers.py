"""The bodies of the networks."""

import flax.linen as nn
from jax import Array

from zerojax.config.schema import NetworkConfig
from zerojax.networks.convolution import convolve

DEVICE_AXIS = "devices"
"""The name of the pmapped axis, over which batch norm takes its statistics."""


class Layer(nn.Module):
    """A 3 x 3 convolution of a board, or a dense layer on a vector; then the norm."""

    config: NetworkConfig
    scale: float = 2.0  # of the initial variance; 2 suits a ReLU

    @nn.compact
    def __call__(self, x: Array, training: bool) -> Array:
        channels, norm = self.config.channels, self.config.norm
        window = [3 if side > 1 else 1 for side in x.shape[1:-1]]
        shape = (*window, x.shape[-1], channels)
        initial = nn.initializers.variance_scaling(self.scale, "fan_in", "uniform")
        kernel = self.param("kernel", initial, shape).astype(x.dtype)
        x = convolve(x, kernel) if x.ndim == 4 else x @ kernel
        if norm == "batch":
            return nn.BatchNorm(not training, momentum=0.9, dtype=x.dtype, axis_name=DEVICE_AXIS)(x)
        if norm == "layer":
            return nn.LayerNorm(reduction_axes=range(1, x.ndim), dtype=x.dtype)(x)
        return x + self.param("bias", nn.initializers.zeros, (channels,)).astype(x.dtype)


class Tower(nn.Module):
    """One layer, then `config.blocks` pairs of layers. All but `conv` skip around each pair."""

    config: NetworkConfig

    @nn.compact
    def __call__(self, x: Array, training: bool) -> Array:
        x = Layer(self.config)(x, training)
        if x.ndim == 4:  # tells each cell where it is, which a few convolutions cannot find out
            x += self.param("cell_bias", nn.initializers.zeros, x.shape[1:]).astype(x.dtype)
        x = nn.relu(x)
        for _ in range(self.config.blocks):
            y = nn.relu(Layer(self.config)(x, training))
            if (
                self.config.name != "conv"
            ):  # starts near the identity, so that it trains without a norm
                x = nn.relu(x + Layer(self.config, scale=0.1)(y, training))
            else:
                x = nn.relu(Layer(self.config)(y, training))
        return x
