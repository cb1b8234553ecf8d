"""Turns a name in a config into a class or function: a built-in one, or a `module:Name`."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from zerojax import local_modules
from zerojax.errors import InputError, blaming, unknown, unknown_extension

_vouched_for: set[str] = set()


def resolve(kind: str, name: str, built_in: Mapping[str, str], base: type) -> Any:
    """Imports a subclass of `base`.

    Names also come from agent files, which may be a stranger's, so nothing else is ever called.
    """
    found = _find(kind, name, built_in)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"The {kind} '{name}' must be a subclass of {base.__name__}.")
    if inspect.isabstract(found):
        missing = ", ".join(sorted(found.__abstractmethods__))  # type: ignore[attr-defined]
        raise InputError(f"The {kind} '{name}' must define {missing}.")
    return found


def resolve_function(kind: str, name: str, built_in: Mapping[str, str]) -> Callable:
    """Imports any callable, so the name must be the caller's own, or one that `is_vouched_for`."""
    if not callable(found := _find(kind, name, built_in)):
        raise InputError(f"The {kind} '{name}' must be a function.")
    _vouched_for.add(name)
    return found


def is_vouched_for(name: str) -> bool:
    """Returns whether the user has named this function, so that an agent file may have it called.

    To trust its module would not be enough, since `os` is imported and has `system`.
    """
    return name in _vouched_for


def check_arguments(function: Callable, key: str, /, *given: Any, **options: Any) -> None:
    """Refuses a call that the function's signature does not allow. `key` holds the options."""
    signature, title = inspect.signature(function), getattr(function, "__name__", function)
    free = list(signature.parameters)[len(given) :]
    takes_any = any(x.kind is x.VAR_KEYWORD for x in signature.parameters.values())
    for name in options:
        if name not in free and not takes_any:
            raise unknown("option", name, free, f"{title} takes {', '.join(free) or 'none'}.")
    try:
        signature.bind(*given, **options)
    except TypeError as error:
        raise InputError(f"Cannot call {title} with {key}={options}: {error}.") from None


def import_module(name: str) -> ModuleType:
    """Imports a module that the user named, which may be in the current folder.

    An error in the module's own code is reported with its line.
    """
    with blaming(f"Importing '{name}'"):
        if not all(part.isidentifier() for part in name.split(".")):
            raise InputError(f"'{name}' is no module's name. For the file mine.py, write mine.")
        local_modules.allow(name)
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            raise InputError(
                f"Cannot import '{name}': {error}. "
                "It must be in the current folder or on PYTHONPATH."
            ) from None


def _find(kind: str, name: str, built_in: Mapping[str, str]) -> Any:
    if name in built_in:
        return pkgutil.resolve_name(built_in[name])
    if ":" not in name:
        raise unknown_extension(kind, name, built_in)
    module = import_module(name.partition(":")[0])
    try:
        return pkgutil.resolve_name(name)
    except (AttributeError, ValueError) as error:
        where = f"It is not in {getattr(module, '__file__', None) or module.__name__}."
        names = (f"{module.__name__}:{x}" for x in dir(module) if not x.startswith("_"))
        raise unknown(kind, name, names, where) from error
