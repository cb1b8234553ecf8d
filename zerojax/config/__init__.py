"""Typed configs, from YAML presets and `key=value` overrides."""

from zerojax.config.loading import load_config, presets
from zerojax.config.schema import Config

__all__ = ["Config", "load_config", "presets"]
