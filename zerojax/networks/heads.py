"""The layers that read a tower's output. Call them inside a compact Flax module."""

import math

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from zerojax.config.schema import NetworkConfig
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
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


def auxiliary(
    config: NetworkConfig, env: Env, names: tuple[str, ...], features: Array, summary: Array
) -> dict[str, Array]:
    """Some of `ownership [B, H * W]` before a tanh, `score [B]` and `opponent_policy [B, A]`."""

    def ownership() -> Array:
        board = observation_spec(env).shape[:-1]
        if features.shape[1:-1] == board:
            return output(1, features).reshape(len(features), -1)
        return output(math.prod(board), summary)

    build = {
        "ownership": ownership,
        "score": lambda: output(1, summary)[:, 0],
        "opponent_policy": lambda: policy_logits(config, env, features, summary),
    }
    return {name: build[name]() for name in names}


def output(size: int, x: Array) -> Array:
    """A float32 layer that starts near 0: a flat policy, and an even game."""
    initial = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")
    return nn.Dense(size, kernel_init=initial, dtype=jnp.float32)(x)
