"""Builds the network or the model that a config names."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from flax import nnx

from zerojax.config.schema import Config
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError
from zerojax.networks.architectures import Architecture
from zerojax.networks.heads import HeadShape
from zerojax.networks.model import Model, StochasticModel
from zerojax.networks.nnx_bridge import to_linen
from zerojax.networks.policy_value import Network, TowerNetwork
from zerojax.networks.settings import NetworkConfig
from zerojax.networks.tower_model import TowerModel
from zerojax.networks.value_prefix import ValuePrefix
from zerojax.plugins import resolve

ARCHITECTURES = {
    "mlp": "zerojax.networks:MLP",
    "conv": "zerojax.networks:ConvNet",
    "resnet": "zerojax.networks:ResNet",
    "columns": "zerojax.networks:Columns",
    "axial": "zerojax.networks:Axial",
    "attention": "zerojax.networks:Attention",
    "equivariant": "zerojax.networks:Equivariant",
}


def architecture_of(config: NetworkConfig) -> type[Architecture] | None:
    """Returns the architecture that `network.name` builds on, or None if it builds on none."""
    if config.name not in ARCHITECTURES and ":" not in config.name:  # a guest's
        return None
    named = _named(config)
    found = named if issubclass(named, Architecture) else getattr(named, "architecture", None)
    return found if isinstance(found, type) and issubclass(found, Architecture) else None


def make_network(
    config: NetworkConfig, env: Env, head_shapes: Mapping[str, HeadShape] = {}
) -> Network:
    network = _fulfilling(_named(config), Network)
    if architecture := architecture_of(config):
        architecture(config, env).check()
    return network(config, env, tuple(head_shapes.items()))


def make_model(
    config: Config,
    env: Env,
    head_shapes: Mapping[str, HeadShape] = {},
    *,
    learns_chance: bool = False,
) -> Any:
    """Returns MuZero's model, in whose `config` the `model.kind` and `model.coding` are settled."""
    named = _fulfilling(_named(config.network), StochasticModel if learns_chance else Model)
    kind = _kind(config, env, list(named.kinds), learns_chance=learns_chance)
    coding = config.model.coding
    if learns_chance and not config.model.true_codes:
        coding = coding or named.default_coding
    config = replace(config, model=replace(config.model, kind=kind, coding=coding))
    _check_model(config, env)
    fields = config, env, tuple(head_shapes.items()), learns_chance
    model = named(*fields)
    if config.model.value_prefix and model.unrolls:  # the prefix of a single move is its reward
        return ValuePrefix(*fields, inner=model)
    return model


def _named(config: NetworkConfig) -> type:
    """Returns any class. It is never called unless `_fulfilling` or `architecture_of` takes it."""
    return resolve("network", config.name, ARCHITECTURES, object)


@cache
def _fulfilling(named: type, contract: type) -> Any:
    """Returns the subclass of `contract` that a class stands for."""
    if issubclass(named, contract):
        return named
    if issubclass(named, Architecture):
        base = TowerNetwork if contract is Network else TowerModel
        return type(base.__name__, (base,), {"architecture": named})
    if issubclass(named, nnx.Module):
        return to_linen(named, contract)
    raise InputError(
        f"The network '{named.__module__}:{named.__qualname__}' must be a subclass of "
        f"{contract.__name__}, of Architecture or of flax.nnx.Module."
    )


def _kind(config: Config, env: Env, kinds: list[str], *, learns_chance: bool) -> str:
    """Returns `model.kind`, or by default the one of a model's `kinds` that suits the game."""
    spec = observation_spec(env)
    is_exact = spec.dtype == bool and env.solvable and not learns_chance
    kind = config.model.kind or ("observation" if is_exact and "observation" in kinds else kinds[0])
    if kind not in kinds:
        raise InputError(f"{config.network.name} has no such kind. Set model.kind={kinds[0]}.")
    if kind == "observation" and spec.dtype != bool:
        raise InputError(
            "model.kind=observation rounds to boolean observations, and this game's are "
            f"{spec.dtype}{list(spec.shape)}. Set model.kind=latent."
        )
    return kind


def _check_model(config: Config, env: Env) -> None:
    network = config.network
    if not network.value_head or network.towers != "shared":
        raise InputError(
            "MuZero reads its policy and its value from one hidden state. "
            "Set network.value_head=true and network.towers=shared."
        )
    if not (architecture := architecture_of(network)):
        return
    parts = architecture(network, env)
    parts.check()
    keeps_cells = parts.cells == observation_spec(env).shape[:2] and network.downsample is None
    if config.model.symmetric and not (env.symmetries and keeps_cells):
        raise InputError(
            "model.symmetric turns the board's cells. So it needs a game with symmetries, and a "
            "network that keeps those cells, such as resnet or axial with no network.downsample."
        )
