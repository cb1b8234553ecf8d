"""The layers that read a tower's output. Call them inside a compact Flax module."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from zerojax.config.schema import NetworkConfig
from zerojax.envs import Env
from zerojax.networks.layouts import action_cells


def summarise(config: NetworkConfig, features: Array) -> Array:
    """One vector for each board. Vectors stay as they are."""
    if features.ndim == 2:
        return features
    narrow = nn.relu(nn.Dense(config.head_channels, dtype=features.dtype)(features))
    flat = narrow.reshape(len(features), -1)
    return nn.relu(nn.Dense(config.head_width, dtype=features.dtype)(flat))


def policy_logits(config: NetworkConfig, env: Env, features: Array, summary: Array) -> Array:
    """From the summary, plus a term from each action's own cell."""
    logits, cells = output(env.num_actions, summary), action_cells(config, env)
    if cells is None:
        return logits
    batch, height, width, _ = features.shape
    planes = output(int(cells.max()) // (height * width) + 1, features)
    return logits + jnp.where(cells >= 0, planes.reshape(batch, -1)[:, cells], 0)


def output(size: int, x: Array) -> Array:
    """A float32 layer that starts near 0: a flat policy, and an even game."""
    initial = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")
    return nn.Dense(size, kernel_init=initial, dtype=jnp.float32)(x)
