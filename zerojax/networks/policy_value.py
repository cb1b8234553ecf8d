"""AlphaZero's networks, which give a policy and a value for an observation."""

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

    def __call__(self, observation: Array, training: bool) -> tuple[Array, Array | None]:
        """From a batch of observations: logits `[B, A]`, and the mover's value `[B]` or None."""
        raise NotImplementedError


class TowerNetwork(Network):
    """A tower of the kind that the config names, and two heads."""

    @nn.compact
    def __call__(self, observation: Array, training: bool) -> tuple[Array, Array | None]:
        config, env = self.config, self.env
        x = layouts.arrange(config, observation)
        features = Tower(config)(x, training)
        summary = heads.summarise(config, features)
        logits = heads.policy_logits(config, env, features, summary)
        if not config.value_head:
            return logits, None
        if config.towers == "separate":
            summary = heads.summarise(config, Tower(config)(x, training))
        value = heads.output(1, summary)[:, 0]
        if env.num_players == 1:  # returns can run to hundreds
            return logits, unsquash(value)
        return logits, jnp.tanh(value) if env.solvable else value


def make_network(config: NetworkConfig, env: Env) -> Network:
    network = resolve("network", config.name, NETWORKS, Network)
    layouts.check_fit(config, env)
    return network(config, env)
