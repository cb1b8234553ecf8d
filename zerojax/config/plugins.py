"""Turns a name in a config into a class: a built-in one, or the user's `module:Class`."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

from zerojax.config.schema import Config
from zerojax.errors import InputError, unknown

_OURS = ("zerojax.agents.", "zerojax.envs.", "zerojax.networks.")


def resolve(kind: str, name: str, built_in: Mapping[str, str], base: type) -> Any:
    """Imports a subclass of `base`.

    Names also come from agent files, which may be a stranger's, so nothing else is ever called.
    """
    if name not in built_in and ":" not in name:
        hint = f"Known: {', '.join(built_in)}, or my_module:MyClass for your own."
        raise unknown(kind, name, built_in, hint)
    try:
        found = pkgutil.resolve_name(built_in.get(name, name))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Cannot import the {kind} '{name}': {error}. "
            "Its module must be in the current folder or on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"The {kind} '{name}' must be a subclass of {base.__name__}.")
    if inspect.isabstract(found):
        missing = ", ".join(sorted(found.__abstractmethods__))  # type: ignore[attr-defined]
        raise InputError(f"The {kind} '{name}' must define {missing}.")
    return found


def users_modules(config: Config) -> list[str]:
    """The modules that building a config's game, network and agent would import."""
    names = (config.env.name, config.env.id or "", config.network.name, config.agent.name)
    modules = dict.fromkeys(name.partition(":")[0] for name in names if ":" in name)
    return [name for name in modules if not f"{name}.".startswith(_OURS)]
