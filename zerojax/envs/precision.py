"""Keeps a game's arithmetic the same on every device.

By default, JAX multiplies float32 matrices in TF32 on a GPU and in bfloat16 on a TPU. A network
can afford that, but a simulator would have other physics there than on a CPU.
"""

import inspect
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

import jax

# The methods of `Env` and `ChanceEnv` that may run on a device.
_RULES = (
    *("init", "step", "observe", "sensible_moves", "for_self_play", "follows_pass", "tally"),
    *("afterstate", "outcome_probabilities", "resolve", "preview"),
)
_MARK = "has_full_precision"


def full_precision() -> AbstractContextManager[Any]:
    """Returns a context in which products and convolutions are traced in true float32."""
    return jax.default_matmul_precision("highest")


def give_full_precision(game: type, base: type) -> None:
    """Wraps the rules that a game defines or mixes in, and leaves the defaults of `base` alone."""
    for name in _RULES:
        method = inspect.getattr_static(game, name, None)
        is_default = method is vars(base).get(name)
        if hasattr(method, "__get__") and not is_default and not hasattr(method, _MARK):
            setattr(game, name, _in_full_precision(method))


def _in_full_precision(method: Any) -> Any:
    @wraps(method)
    def rule(self: Any, *arguments: Any, **options: Any) -> Any:
        with full_precision():
            return method.__get__(self, type(self))(*arguments, **options)

    setattr(rule, _MARK, True)
    return rule
