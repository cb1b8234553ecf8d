"""Configs that a run, an agent file or a study stored, perhaps under an earlier release."""

from collections.abc import Mapping
from typing import Any

from zerojax.config.loading import from_dict, known_sections
from zerojax.config.schema import Config
from zerojax.config.validation import flatten
from zerojax.guests import load, registry

# Left out, these were once stored as 1. That differs only in where a new run's scales start.
_LIMITS = ("model.value_limit", "model.reward_limit")


def from_stored(values: Mapping[str, Any]) -> Config:
    config = from_dict(known_sections(values))
    name, has_kind = config.agent.name, "kind" in values.get("model", ())
    if config.model.kind is None and (name == "muzero" or (":" in name and not has_kind)):
        config.model.kind = "plain_latent"  # which was once the only one
    for migrate in registry().migrations:
        load(migrate)(config, values)
    return config


def differences(stored: Config, config: Config) -> dict[str, tuple[Any, Any]]:
    """Each key that differs, with its stored value and its new one."""
    old, new = flatten(stored), flatten(config)
    return {
        key: (old[key], value)
        for key, value in new.items()
        if old[key] != value and not (key in _LIMITS and {old[key], value} == {1, None})
    }
