"""Games and compiled programs that tests share."""

from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np

from zerojax.envs import make_env

OPTIMISED = {"xla_backend_optimization_level": 1}
"""For a program that runs long enough to repay it. The suite's default is not to optimise."""

KEY = jax.random.key(0)


class Compiled(NamedTuple):
    """An Env, and its methods from and to NumPy's arrays, which are cheap to look at."""

    env: Any
    init: Any
    step: Any
    observe: Any

    def after(self, moves):
        state = self.init(KEY)
        for action in moves:
            assert state.legal[action]
            state = self.step(state, np.int32(action), KEY)
        return state


@cache
def compiled(name, **options):
    env = make_env(name, **options)
    step = on_host(env.step, compiler_options=OPTIMISED if "chess" in name else None)
    return Compiled(env, on_host(env.init), step, on_host(env.observe))


def on_host(function, **options):
    jitted = jax.jit(function, **options)
    return lambda *arguments: jax.tree.map(np.asarray, jitted(*arguments))


def optimise(monkeypatch, module, name, static_argnums):
    """Compiles one of a module's jitted functions anew, as users get it."""
    monkeypatch.setattr(module, name, _optimised(getattr(module, name).__wrapped__, static_argnums))


@cache
def _optimised(function, static_argnums):
    return jax.jit(function, static_argnums=static_argnums, compiler_options=OPTIMISED)
