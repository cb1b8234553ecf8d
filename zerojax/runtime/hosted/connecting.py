"""Opens the environment and recordings that a config names, whose libraries are extras."""

import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING

from zerojax.config import Config
from zerojax.config.spec import Spec
from zerojax.errors import InputError, needing
from zerojax.runtime.hosted.host import HostEnv

if TYPE_CHECKING:
    from zerojax.integrations.unity.demonstrations import Demonstrations

_BRIDGES = {
    "gym": "zerojax.integrations.gym.environment:GymEnv",
    "unity": "zerojax.integrations.unity.environment:UnityEnv",
}


def connect(config: Config) -> HostEnv:
    with needing(config.env.name):
        bridge = pkgutil.resolve_name(_BRIDGES[config.env.name])
    return bridge(config)


def read_demonstrations(config: Config) -> "Demonstrations":
    if not config.data.demos:
        raise InputError("Name the recordings to learn from, as in data.demos=expert.demo.")
    with needing("unity"):
        from zerojax.integrations.unity.demonstrations import Demonstrations
    return Demonstrations(config.data.demos)


def with_spec(config: Config, found: Spec, source: str) -> Config:
    """Records the sensors and actions that `source` has, or checks those already recorded."""
    if config.env.spec is not None and Spec.parse(config.env.spec) != found:
        raise InputError(f"{source} has {found}, but the agent is for {config.env.spec}.")
    return replace(config, env=replace(config.env, spec=str(found)))
