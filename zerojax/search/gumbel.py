"""Gumbel search (Danihelka et al., 2022): sequential halving among actions drawn by their prior."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search.policy import SearchPolicy, root_visits, visit_shares
from zerojax.search.tree import ROOT, QTransform, best


class Gumbel(SearchPolicy):
    """Its choice is a sample of the improved policy already, so self-play plays that."""

    def completed_qvalues(self, tree: mctx.Tree, node: Array) -> Array:
        """`[A]`: the paper's sigma of Q, with a mixed value for each unvisited action."""
        config, rescale = self.config, self.config.q_values == "rescaled"
        scale = config.value_scale if rescale else config.value_scale / self.unit
        return mctx.qtransform_completed_by_mix_value(
            tree, node, value_scale=scale, rescale_values=rescale
        )

    def prepare_root(self, key: Array, prior_logits: Array) -> tuple[Array, Any]:
        noise = jax.random.gumbel(jax.random.split(key)[0], prior_logits.shape)
        return prior_logits, mctx.GumbelMuZeroExtraData(root_gumbel=noise * self.explores)

    def select_root(self, tree: mctx.Tree, node: Array) -> Array:
        halving = partial(halve, self.completed_qvalues, self.config.considered)
        if self.exploration is None or self.fast is None:
            return halving(self.config.simulations, tree, node)
        short = halving(self.exploration.fast_simulations, tree, node)
        return jnp.where(self.fast, short, halving(self.config.simulations, tree, node))

    def select(self, tree: mctx.Tree, node: Array) -> Array:
        return follow_improved_policy(self.completed_qvalues, tree, node)

    def select_first(self, tree: mctx.Tree, node: Array) -> Array:
        return likeliest(tree, node)

    def decide(self, tree: mctx.Tree, allowed: Array) -> tuple[Array, Array]:
        action, improved_logits = winner(self.completed_qvalues, tree, allowed)
        targets = {
            "completed_q": jax.nn.softmax(improved_logits),
            "visits": visit_shares(root_visits(tree), tree.children_prior_logits[ROOT]),
            "action": jax.nn.one_hot(action, len(allowed)),
        }
        return action, targets[self.config.target]


def halve(
    qtransform: QTransform, considered: int, simulations: int, tree: mctx.Tree, node: Array
) -> Array:
    """The root's rule. `tree.extra_data` must be an `mctx.GumbelMuZeroExtraData`."""
    return mctx.gumbel_muzero_root_action_selection(
        None,
        tree,
        node,
        num_simulations=simulations,
        max_num_considered_actions=considered,
        qtransform=qtransform,
    )


def most_visits(considered: int, simulations: int) -> int:
    """Those of the action that wins a sequential halving among so many. No path is longer."""
    if considered <= 1:
        return simulations
    visits, left, phases = 0, simulations, math.ceil(math.log2(considered))
    while left > 0:
        rounds = min(max(1, simulations // (phases * considered)), math.ceil(left / considered))
        visits, left = visits + rounds, left - rounds * considered
        considered = max(2, considered // 2)
    return visits


def follow_improved_policy(qtransform: QTransform, tree: mctx.Tree, node: Array) -> Array:
    """The deterministic rule below the root."""
    return mctx.gumbel_muzero_interior_action_selection(
        None, tree, node, None, qtransform=qtransform
    )


def likeliest(tree: mctx.Tree, node: Array) -> Array:
    return best(tree.children_prior_logits[node])


def winner(qtransform: QTransform, tree: mctx.Tree, allowed: Array) -> tuple[Array, Array]:
    """The action that sequential halving leaves, and the improved policy's logits `[A]`."""
    prior_logits, completed_qvalues = tree.children_prior_logits[ROOT], qtransform(tree, ROOT)
    visits = jnp.where(allowed, tree.children_visits[ROOT], -1)
    score = tree.extra_data.root_gumbel + (prior_logits - prior_logits.max()) + completed_qvalues
    finalist = allowed & (visits == visits.max())
    action = best(jnp.where(finalist, jnp.maximum(score, -1e9), -jnp.inf))
    return action, prior_logits + completed_qvalues
