"""The search that our own agents run, as a config describes it.

Beyond mctx's policies, it masks before the softmax and at every depth, puts noise on legal
moves only, stops at finished games, proves results, and draws from one key for each lane.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.config.schema import SearchConfig, SelfPlayConfig
from zerojax.search.engines import ENGINES
from zerojax.search.masks import MASKED, is_legal, mask, safe_log
from zerojax.search.rules import QTransform, gumbel_decision, gumbel_rules, puct_rules, raw_q
from zerojax.search.tree import ROOT

LaneRecurrent = Callable[[Array, Array, Any], tuple[mctx.RecurrentFnOutput, Any]]
"""`(keys [B], action [B], embedding)` to mctx's outputs, with illegal actions masked."""


class Decision(NamedTuple):
    """The result of a search, for the player to move."""

    action: Array  # [B] the search's choice, with no sampling by visits
    policy: Array  # [B, A] the improved policy; 0 for illegal actions
    value: Array  # [B] the Q of `action`
    tree: mctx.Tree


def plan(
    config: SearchConfig,
    keys: Array,
    root: mctx.RootFnOutput,
    recurrent: LaneRecurrent,
    *,
    solvable: bool,
    exploration: SelfPlayConfig | None = None,
) -> Decision:
    """Searches from roots whose logits are masked. Root noise is on under `exploration`."""
    noise_keys, tie_keys, step_keys = jax.vmap(partial(jax.random.split, num=3), out_axes=1)(keys)
    legal = is_legal(root.prior_logits)
    logits = _temper(config, root.prior_logits)
    shape = logits.shape[1:]
    qtransform = _qtransform(config)

    if config.policy == "gumbel":
        gumbel = jax.vmap(partial(jax.random.gumbel, shape=shape))(noise_keys)
        extra = mctx.GumbelMuZeroExtraData(root_gumbel=gumbel * (exploration is not None))
        rules = gumbel_rules(
            qtransform, simulations=config.simulations, considered=config.considered
        )
    else:
        if exploration is not None:
            logits = jax.vmap(partial(_add_dirichlet_noise, exploration))(noise_keys, logits)
        extra = jax.vmap(partial(jax.random.uniform, shape=shape))(tie_keys)
        # mctx's 1e-7 is at the edge of float32, where ties lean to the first action.
        rules = puct_rules(qtransform, c_init=config.c_puct, c_base=config.c_base, tie=1e-5)

    def step(key: Array, action: Array, embedding: Any) -> tuple[mctx.RecurrentFnOutput, Any]:
        lane_keys = jax.vmap(jax.random.fold_in, (0, None))(step_keys, jax.random.bits(key))
        output, embedding = recurrent(lane_keys, action, embedding)
        return output.replace(prior_logits=_temper(config, output.prior_logits)), embedding

    tree = ENGINES[config.engine if config.simulations else "zerojax"](
        jax.random.key(0),  # only tells the simulations apart; the lanes' keys hold the chance
        root.replace(prior_logits=logits),
        step,
        rules._replace(
            max_depth=config.max_depth, stop_at_end=True, prove=config.solve and solvable
        ),
        simulations=config.simulations,
        invalid_actions=~legal,
        extra_data=extra,
    )
    return _decide(config, tree, qtransform)


def tree_bytes(simulations: int, actions: int, embedding_bytes: int) -> int:
    """The size of one tree: seven numbers an edge, and seven and an embedding a node."""
    return (simulations + 1) * (4 * 7 * (actions + 1) + embedding_bytes)


def _decide(config: SearchConfig, tree: mctx.Tree, qtransform: QTransform) -> Decision:
    logits = tree.children_prior_logits[:, ROOT]
    allowed = is_legal(logits)  # legal, and not refuted by a proof
    visits = tree.children_visits[:, ROOT] * allowed
    if config.policy == "gumbel":
        action, improved = gumbel_decision(tree, qtransform, allowed)
        policy = jax.nn.softmax(improved)
    else:
        prior, total = jax.nn.softmax(logits), visits.sum(-1, keepdims=True)
        # Among the most visited, the best Q; with no visits, the best prior.
        merit = jnp.where(total > 0, tree.summary().qvalues, prior)
        most_visited = allowed & (visits == visits.max(-1, keepdims=True))
        action = jnp.argmax(jnp.where(most_visited, merit, -jnp.inf), -1).astype(jnp.int32)
        policy = jnp.where(total > 0, visits / jnp.maximum(total, 1), prior)
    chosen = (jnp.arange(len(action)), action)
    value = jnp.where(visits[chosen] > 0, tree.summary().qvalues[chosen], tree.raw_values[:, ROOT])
    return Decision(action, policy, value, tree)


def _qtransform(config: SearchConfig) -> QTransform:
    rescale = config.q_values == "rescaled"
    if config.policy == "gumbel":
        return partial(
            mctx.qtransform_completed_by_mix_value,
            value_scale=config.value_scale,
            rescale_values=rescale,
        )
    raw = partial(raw_q, unvisited=config.unvisited_value, from_parent=config.unvisited_from_parent)
    q = mctx.qtransform_by_parent_and_siblings if rescale else raw
    # A prior of 0 keeps Gumbel off an illegal move, but PUCT would take it for its Q alone.
    return lambda tree, node: jnp.where(
        is_legal(tree.children_prior_logits[node]), q(tree, node), MASKED
    )


def _temper(config: SearchConfig, logits: Array) -> Array:
    if config.prior_temperature == 1:
        return logits
    return mask(logits / config.prior_temperature, is_legal(logits))


def _add_dirichlet_noise(config: SelfPlayConfig, key: Array, logits: Array) -> Array:
    legal, share = is_legal(logits), config.dirichlet_fraction
    noise = jax.nn.softmax(
        mask(jax.random.loggamma(key, config.dirichlet_alpha, logits.shape), legal)
    )
    return mask(safe_log((1 - share) * jax.nn.softmax(logits) + share * noise), legal)
