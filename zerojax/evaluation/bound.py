"""A function with its first arguments filled in, which can be passed to a compiled program."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import jax


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bound:
    """Calls `function(*static, *traced, *arguments)`.

    Two that differ only in the arrays of `traced`, such as weights, share a compiled program.
    """

    function: Callable = field(metadata={"static": True})
    static: tuple[Hashable, ...] = field(default=(), metadata={"static": True})
    traced: tuple[Any, ...] = ()

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*self.static, *self.traced, *arguments)
