"""Declares config keys. It is outside `config`, which imports the guests' sections."""

from dataclasses import field
from typing import Any


def key(default: Any, doc: str, **limits: Any) -> Any:
    """A field with limits: `among` some names, `least` and `most`, or `above` a number.

    With `importable`, a `module:Name` may stand in place of one of the names.
    """
    return field(default=default, metadata={"doc": doc, **limits})


def free_keys(doc: str) -> Any:
    """A mapping whose keys belong to the class or function that its section names."""
    return field(default_factory=dict, metadata={"doc": doc})
