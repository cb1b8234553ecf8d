"""A tower of attention, for sets of items and for boards."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.structure import is_set
from zerojax.networks import layers
from zerojax.networks.architectures import Architecture

_HEAD_SIZE = 16  # channels, where the width is a multiple of it


class Attention(Architecture):
    """`network.name=attention`: in each block, every cell or item first attends to all the others.

    Only the stem's bias for each cell, which starts at 0, tells them apart. So what is learned of
    one item of a set holds for all, and yet their order can be learned where it matters.
    """

    @property
    def action_cells(self) -> np.ndarray | None:
        """Where there is an action for each item or cell, the policy points at one."""
        is_one_each = self.env.num_actions == np.prod(self.cells) and not self.env.action_vectors
        own = self.env.action_cells
        return np.arange(self.env.num_actions) if own is None and is_one_each else own

    def linear(self, x: Array, channels: int, scale: float) -> Array:
        return layers.dense(x, channels, scale)

    def block(self, x: Array, training: bool) -> Array:
        channels = x.shape[-1]
        heads = 1 if channels % _HEAD_SIZE else channels // _HEAD_SIZE
        tokens = jax.nn.standardize(x).reshape(len(x), -1, channels)
        # Flax's own attention has kernels of three axes, which Muon would leave to Adam.
        asked = layers.Layer()(layers.dense, tokens, 3 * channels, 1.0)
        query, key, value = jnp.split(asked.reshape(*tokens.shape[:2], 3 * heads, -1), 3, 2)
        found = nn.dot_product_attention(query, key, value).reshape(x.shape)
        return super().block(x + layers.Layer()(layers.dense, found, channels, 0.1), training)

    def summary(self, features: Array) -> Array:
        if not is_set(features.shape[1:]):
            return super().summary(features)
        pooled = jnp.hstack([features.mean((1, 2)), layers.largest(features, 1)[:, 0, 0]])
        return self.activate(nn.Dense(self.config.head_width, dtype=features.dtype)(pooled))
