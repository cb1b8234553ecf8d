"""XLA's GPU compiler, which needs only a description of the card."""

import importlib.util
from importlib import metadata
from typing import Any

from zerojax.errors import InputError
from zerojax.runtime.compilation.cards import Card

_PLUGINS = ("jax_cuda13_plugin", "jax_cuda12_plugin")


def environment() -> dict[str, str]:
    """What the compiler's process needs. Refuses if the compiler is not installed."""
    if not any(map(importlib.util.find_spec, _PLUGINS)):
        raise InputError(
            "Compiling for a GPU needs JAX's CUDA plugin, which runs on Linux. Install the "
            '`cuda-compiler` extra; from a checkout: pip install ".[cuda-compiler]"'
        )
    return {}


def describe(card: Card, count: int) -> list[Any]:
    """Devices that can be compiled for, and not run on. JAX's platform must be the CPU."""
    import jax
    from jax.experimental.topologies import get_topology_desc

    jax.devices()  # loads the plugin
    try:
        options = {"target_config": card.target_config, "topology": f"1x1x{count}"}
        return get_topology_desc(platform="cuda", **options).devices
    except RuntimeError as error:
        raise InputError(
            f"JAX's CUDA plugin cannot describe the {card.name}: {error}. It must have "
            f"jaxlib's version: pip install jax-cuda13-plugin=={metadata.version('jaxlib')}"
        ) from error
