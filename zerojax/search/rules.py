"""The Gumbel and PUCT rules: how to choose inside the tree, and at the end of a search."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search.core import Rules
from zerojax.search.tree import ROOT

QTransform = Callable[[mctx.Tree, Array], Array]


def gumbel_rules(qtransform: QTransform, *, simulations: int, considered: int) -> Rules:
    """mctx's sequential halving at the root, and its deterministic rule below.

    `tree.extra_data` must be an `mctx.GumbelMuZeroExtraData`.
    """
    root = partial(
        mctx.gumbel_muzero_root_action_selection,
        None,
        num_simulations=simulations,
        max_num_considered_actions=considered,
        qtransform=qtransform,
    )
    interior = partial(
        mctx.gumbel_muzero_interior_action_selection, None, depth=None, qtransform=qtransform
    )
    return Rules(root, interior, fresh=lambda tree, node: _best(tree.children_prior_logits[node]))


def gumbel_decision(tree: mctx.Tree, qtransform: QTransform, allowed: Array) -> tuple[Array, Array]:
    """The winner of sequential halving `[B]`, and the improved policy's logits `[B, A]`."""
    prior = tree.children_prior_logits[:, ROOT]
    visits = jnp.where(allowed, tree.children_visits[:, ROOT], -1)
    completed_q = jax.vmap(qtransform, (0, None))(tree, ROOT)
    score = tree.extra_data.root_gumbel + (prior - prior.max(-1, keepdims=True)) + completed_q
    finalist = allowed & (visits == visits.max(-1, keepdims=True))
    return _best(jnp.where(finalist, jnp.maximum(score, -1e9), -jnp.inf)), prior + completed_q


def puct_rules(qtransform: QTransform, *, c_init: float, c_base: float | None, tie: float) -> Rules:
    """`mctx.muzero_action_selection`, without its random draw at every node it passes.

    Scores closer than `tie` are told apart by `tree.extra_data`, uniform draws `[B, A]`.
    """

    def score(tree: mctx.Tree, node: Array) -> Array:
        rate = exploration_rate(tree.node_visits[node], c_init, c_base)
        prior = jax.nn.softmax(tree.children_prior_logits[node])
        bonus = rate * prior / (tree.children_visits[node] + 1)
        return qtransform(tree, node) + bonus + tie * _tie_break(tree, node)

    def root(tree: mctx.Tree, node: Array) -> Array:
        return _best(jnp.where(tree.root_invalid_actions, -jnp.inf, score(tree, node)))

    def fresh(tree: mctx.Tree, node: Array) -> Array:
        logits = tree.children_prior_logits[node]
        return _best(logits - logits.max() + tie * _tie_break(tree, node))

    return Rules(root, lambda tree, node: _best(score(tree, node)), fresh)


def exploration_rate(visits: Array, c_init: float, c_base: float | None) -> Array:
    """What multiplies `prior / (1 + visits)`. With no `c_base`, c is AlphaGo Zero's constant."""
    growth = 0.0 if c_base is None else jnp.log((visits + c_base + 1.0) / c_base)
    return jnp.sqrt(visits) * (c_init + growth)


def raw_q(tree: mctx.Tree, node: Array, *, unvisited: Array | float, from_parent: bool) -> Array:
    """Q as it is, which is what the papers' c_puct assumes.

    An unvisited action is worth `unvisited`, plus the node's own value if `from_parent`.
    """
    default = unvisited + (tree.node_values[node] if from_parent else 0.0)
    return jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), default)


def _tie_break(tree: mctx.Tree, node: Array) -> Array:
    """The search's one draw, scrambled so that nodes break their ties in different orders."""
    scrambled = tree.extra_data * (3 + tree.parents[node] + tree.action_from_parent[node])
    return scrambled - jnp.floor(scrambled)


def _best(scores: Array) -> Array:
    return jnp.argmax(scores, -1).astype(jnp.int32)
