"""Times a drop-in policy against stock mctx, in a made-up model. Both return their whole trees."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

import zerojax.search
from zerojax.analysis.bench.timing import seconds

_WIDTH = 32


class Model(NamedTuple):
    """The arguments of a search that its model settles."""

    params: Any
    root: mctx.RootFnOutput
    recurrent_fn: Callable


def dense_model(batch: int, actions: int, spread: float = 1.0) -> Model:
    """One small layer for the dynamics, and one for the heads. `spread` is that of the logits."""
    keys = jax.random.split(jax.random.key(0), 4)
    params = {
        "state": jax.random.normal(keys[0], (_WIDTH, _WIDTH)) / _WIDTH**0.5,
        "action": jax.random.normal(keys[1], (actions, _WIDTH)),
        "heads": jax.random.normal(keys[2], (_WIDTH, actions + 1)) / _WIDTH**0.5,
    }

    def predict(params: Any, state: Array) -> dict[str, Array]:
        outputs = state @ params["heads"]
        return {"prior_logits": spread * outputs[:, 1:], "value": jnp.tanh(outputs[:, 0])}

    def recurrent(params: Any, _key: Array, action: Array, state: Array) -> tuple[Any, Array]:
        state = jnp.tanh(state @ params["state"] + params["action"][action])
        zeros = jnp.zeros(len(state))
        step = mctx.RecurrentFnOutput(reward=zeros, discount=zeros - 1, **predict(params, state))
        return step, state

    state = jax.random.normal(keys[3], (batch, _WIDTH))
    return Model(params, mctx.RootFnOutput(embedding=state, **predict(params, state)), recurrent)


def against_mctx(
    policy: str, model: Model, simulations: int, functions: dict | None = None, **options: Any
) -> dict[str, float]:
    """Microseconds a simulation of one game, the share of trees that are equal, and their depth.

    `functions` take the place of the model's `recurrent_fn`.
    """
    arguments, trees = (model.params, jax.random.key(1), model.root), {}
    fixed = (functions or {"recurrent_fn": model.recurrent_fn}) | {"num_simulations": simulations}

    def call(side: ModuleType) -> Callable[[], mctx.Tree]:
        search = jax.jit(partial(getattr(side, policy), **fixed))
        compiled = search.lower(*arguments, **options).compile()

        def run() -> mctx.Tree:
            trees[side] = compiled(*arguments, **options).search_tree
            return trees[side]

        return run

    count = len(model.root.value) * simulations
    slow, fast = (1e6 * x / count for x in seconds(call(mctx), call(zerojax.search)))
    theirs, ours = trees.values()
    same_parents = theirs.parents == ours.parents
    same_moves = theirs.action_from_parent == ours.action_from_parent
    return {
        "mctx_microseconds": slow,
        "microseconds": fast,
        "speed_up": slow / fast,
        "equal_trees": float((same_parents & same_moves).all(1).mean()),
        "mean_depth": float(ours.node_visits[:, 1:].sum()) / count,
    }
