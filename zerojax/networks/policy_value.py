"""AlphaZero's networks, which give a policy and a value for an observation."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from zerojax.config.plugins import resolve
from zerojax.config.schema import NetworkConfig
from zerojax.envs import Env
from zerojax.networks import heads, layouts
from zerojax.networks.support import unsquash
from zerojax.networks.towers import Tower

NETWORKS = dict.fromkeys(layouts.KINDS, f"{__name__}:TowerNetwork")


class Network(nn.Module):
    """Subclass this for a network of your own."""

    config: NetworkConfig
    env: Env
    auxiliary: tuple[str, ...] = ()  # the extra heads that training asks for

    def __call__(self, observation: Array, training: bool) -> tuple[Any, ...]:
        """From a batch of observations: logits `[B, A]`, and the mover's value `[B]` or None.

        A third item holds the outputs of any extra heads, as `heads.auxiliary` describes them.
        """
        raise NotImplementedError


class TowerNetwork(Network):
    """A tower of the kind that the config names, and two heads."""

    @nn.compact
    def __call__(self, observation: Array, training: bool) -> tuple[Any, ...]:
        config, env = self.config, self.env
        x = layouts.arrange(config, observation)
        features = Tower(config)(x, training)
        summary = heads.summarise(config, features)
        logits = heads.policy_logits(config, env, features, summary)
        value = self._value(x, summary, training) if config.value_head else None
        if not self.auxiliary:
            return logits, value
        return logits, value, heads.auxiliary(config, env, self.auxiliary, features, summary)

    def _value(self, x: Array, summary: Array, training: bool) -> Array:
        if self.config.towers == "separate":
            summary = heads.summarise(self.config, Tower(self.config)(x, training))
        value = heads.output(1, summary)[:, 0]
        if self.env.num_players == 1:  # returns can run to hundreds
            return unsquash(value)
        return jnp.tanh(value) if self.env.solvable else value


def make_network(config: NetworkConfig, env: Env, auxiliary: tuple[str, ...] = ()) -> Network:
    network = resolve("network", config.name, NETWORKS, Network)
    layouts.check_fit(config, env)
    return network(config, env, auxiliary)
