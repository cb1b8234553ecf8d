"""Drop-in replacements for mctx's two policies: the same arguments, and the same trees."""

from functools import partial
from typing import Any

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search.core import Rules
from zerojax.search.engines import our_loop
from zerojax.search.locality import check_local, is_of_mctx
from zerojax.search.masks import safe_log
from zerojax.search.rules import QTransform, gumbel_decision, gumbel_rules, puct_rules


def gumbel_muzero_policy(
    params: Any,
    rng_key: Array,
    root: mctx.RootFnOutput,
    recurrent_fn: mctx.RecurrentFn,
    num_simulations: int,
    invalid_actions: Array | None = None,
    max_depth: int | None = None,
    loop_fn: mctx.LoopFn = jax.lax.fori_loop,
    *,
    qtransform: QTransform = mctx.qtransform_completed_by_mix_value,
    max_num_considered_actions: int = 16,
    gumbel_scale: float = 1.0,
) -> mctx.PolicyOutput:
    """`mctx.gumbel_muzero_policy`, faster. See mctx for the arguments."""
    logits = _mask(root.prior_logits, invalid_actions)
    search_key, gumbel_key = jax.random.split(rng_key)
    gumbel = gumbel_scale * jax.random.gumbel(gumbel_key, logits.shape, logits.dtype)
    rules = gumbel_rules(
        qtransform, simulations=num_simulations, considered=max_num_considered_actions
    )
    if not check_local(qtransform):
        rules = rules._replace(select=partial(_root_or_interior, rules))
    elif _is_coarse(root) or not is_of_mctx(qtransform):
        rules = _without_shortcut(rules)
    tree = our_loop(
        search_key,
        root.replace(prior_logits=logits),
        partial(recurrent_fn, params),
        rules._replace(max_depth=max_depth),
        simulations=num_simulations,
        invalid_actions=invalid_actions,
        extra_data=mctx.GumbelMuZeroExtraData(root_gumbel=gumbel),
        loop_fn=loop_fn,
    )
    action, improved = gumbel_decision(tree, qtransform, tree.root_invalid_actions == 0)
    weights = jax.nn.softmax(_mask(improved, invalid_actions))
    return mctx.PolicyOutput(action=action, action_weights=weights, search_tree=tree)


def muzero_policy(
    params: Any,
    rng_key: Array,
    root: mctx.RootFnOutput,
    recurrent_fn: mctx.RecurrentFn,
    num_simulations: int,
    invalid_actions: Array | None = None,
    max_depth: int | None = None,
    loop_fn: mctx.LoopFn = jax.lax.fori_loop,
    *,
    qtransform: QTransform = mctx.qtransform_by_parent_and_siblings,
    dirichlet_fraction: float = 0.25,
    dirichlet_alpha: float = 0.3,
    pb_c_init: float = 1.25,
    pb_c_base: float = 19652,
    temperature: float = 1.0,
) -> mctx.PolicyOutput:
    """`mctx.muzero_policy`, faster. In float32 and wider, other draws break ties within 1e-7."""
    action_key, noise_key, search_key = jax.random.split(rng_key, 3)
    batch, actions = root.prior_logits.shape
    noise = jax.random.dirichlet(noise_key, jnp.full(actions, dirichlet_alpha), (batch,))
    prior = (1 - dirichlet_fraction) * jax.nn.softmax(root.prior_logits)
    logits = _mask(safe_log(prior + dirichlet_fraction * noise), invalid_actions)
    tie_breaks = jax.random.uniform(jax.random.fold_in(rng_key, 3), (batch, actions))
    rules = puct_rules(qtransform, c_init=pb_c_init, c_base=pb_c_base, tie=1e-7)
    # Coarse logits often tie exactly, and mctx then draws afresh at each visit to the node.
    if not check_local(qtransform) or _is_coarse(root):
        constants = {"pb_c_init": pb_c_init, "pb_c_base": pb_c_base, "qtransform": qtransform}
        rules = rules._replace(select=partial(mctx.muzero_action_selection, **constants))
    elif not is_of_mctx(qtransform):
        rules = _without_shortcut(rules)
    tree = our_loop(
        search_key,
        root.replace(prior_logits=logits),
        partial(recurrent_fn, params),
        rules._replace(max_depth=max_depth),
        simulations=num_simulations,
        invalid_actions=invalid_actions,
        extra_data=tie_breaks,
        loop_fn=loop_fn,
    ).replace(extra_data=None)

    weights = tree.summary().visit_probs
    log_weights = safe_log(weights)
    log_weights -= log_weights.max(-1, keepdims=True)  # or a temperature of 0 gives NaN
    cooled = log_weights / jnp.maximum(temperature, jnp.finfo(weights.dtype).tiny)
    action = jax.random.categorical(action_key, cooled)
    return mctx.PolicyOutput(action=action, action_weights=weights, search_tree=tree)


def _is_coarse(root: mctx.RootFnOutput) -> bool:
    """Whether the network's outputs have fewer bits than float32."""
    return min(root.prior_logits.dtype.itemsize, root.value.dtype.itemsize) < 4


def _without_shortcut(rules: Rules) -> Rules:
    """`rules.fresh` takes the best prior. That is the interior rule's choice only if the
    Q-transform values all unvisited actions alike, and rounding keeps their priors apart."""
    return rules._replace(fresh=rules.interior)


def _root_or_interior(rules: Rules, _key: Array, tree: mctx.Tree, node: Array, depth: Array) -> Any:
    return jnp.where(depth == 0, rules.root(tree, node), rules.interior(tree, node))


def _mask(logits: Array, invalid_actions: Array | None) -> Array:
    """Masks as mctx does, since these numbers are stored in the tree."""
    if invalid_actions is None:
        return logits
    chex.assert_equal_shape([logits, invalid_actions])
    shifted = logits - logits.max(-1, keepdims=True)
    return jnp.where(invalid_actions, jnp.finfo(logits.dtype).min, shifted)
