"""Two ways to run a whole search under the same rules: our tree loop, and stock mctx."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search import core
from zerojax.search.state import Rules


def our_loop(
    key: Array,
    root: mctx.RootFnOutput,
    recurrent: core.Recurrent,
    rules: Rules,
    *,
    simulations: int,
    invalid_actions: Array | None,
    extra_data: Any,
    loop_fn: mctx.LoopFn = jax.lax.fori_loop,
) -> mctx.Tree:
    if invalid_actions is None:
        invalid_actions = jnp.zeros_like(root.prior_logits)
    search = core.begin(
        key,
        root,
        rules,
        capacity=simulations,
        invalid_actions=invalid_actions,
        extra_data=extra_data,
    )
    if simulations == 0:  # nothing to run, so nothing to trace
        return search.tree
    return core.extend(search, simulations, recurrent, rules, loop_fn).tree


def stock_mctx(
    key: Array,
    root: mctx.RootFnOutput,
    recurrent: core.Recurrent,
    rules: Rules,
    *,
    simulations: int,
    **options: Any,
) -> mctx.Tree:
    """The reference. It knows nothing of `stop_at_end`, `prove` and `chance`."""
    return mctx.search(
        params=None,
        rng_key=key,
        root=root,
        recurrent_fn=lambda _, *arguments: recurrent(*arguments),
        root_action_selection_fn=lambda _key, tree, node: rules.root(tree, node),
        interior_action_selection_fn=lambda _key, tree, node, _depth: rules.interior(tree, node),
        num_simulations=simulations,
        max_depth=rules.max_depth,
        **options,
    )
