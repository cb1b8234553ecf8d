"""How an environment outside JAX looks from the device."""

from zerojax.envs.hosted.env import Hosted, Views, require_rules

__all__ = ["Hosted", "Views", "require_rules"]
