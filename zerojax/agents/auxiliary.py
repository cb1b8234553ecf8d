"""KataGo's auxiliary targets. They shape the network's features; search never reads them."""

import math

import jax
import jax.numpy as jnp
import optax
from jax import Array

from zerojax.agents.base import Batch, Mean
from zerojax.config.schema import Config
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec, tally_spec
from zerojax.errors import InputError


def weights(config: Config) -> dict[str, float]:
    """The targets that are switched on, by the names of their heads."""
    train = config.train
    every = {
        "ownership": train.ownership_weight,
        "score": train.score_weight,
        "opponent_policy": train.opponent_policy_weight,
    }
    return {name: weight for name, weight in every.items() if weight}


def heads(config: Config, env: Env) -> tuple[str, ...]:
    """The heads that the network needs, once it is known that the game has their targets."""
    names = tuple(weights(config))
    for name in names:
        if env.num_players == 1 or (name != "opponent_policy" and tally_spec(env) is None):
            raise InputError(f"{config.env.name} has no such target: set train.{name}_weight=0.")
    return names


def losses(
    config: Config, env: Env, predicted: dict[str, Array], batch: Batch
) -> tuple[Array, dict[str, Mean]]:
    """The weighted sum of the losses over the rows of `batch.first`, and each as a metric."""
    total, metrics = jnp.float32(0), {}
    for name, weight in weights(config).items():
        if name not in predicted:
            raise InputError(f"The network has no '{name}' head: set train.{name}_weight=0.")
        guess, (target, known) = predicted[name].astype(jnp.float32), batch.auxiliary[name]
        if name == "ownership":
            loss = optax.sigmoid_binary_cross_entropy(2 * guess, (1 + target) / 2).mean(-1)
        elif name == "score":
            loss = optax.huber_loss(guess, target / score_unit(env))
        else:
            loss = -(target * jax.nn.log_softmax(guess)).sum(-1)
        metrics[f"{name}_loss"] = Mean.of(loss, known)
        total += weight * metrics[f"{name}_loss"].total
    return total, metrics


def score_unit(env: Env) -> float:
    """The margin that the score head calls 1: the side of the board."""
    return math.sqrt(math.prod(observation_spec(env).shape[:-1]))
