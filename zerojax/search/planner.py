"""The search that our own agents run, as a config describes it.

Beyond mctx's policies, it masks before the softmax and at every depth, puts noise on legal
moves only, stops at finished games, proves results, and draws from one key for each lane.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.config.schema import SearchConfig, SelfPlayConfig
from zerojax.search import core, forcing
from zerojax.search.engines import ENGINES
from zerojax.search.masks import MASKED, is_legal, mask, safe_log
from zerojax.search.rules import (
    QTransform,
    exploration_rate,
    gumbel_decision,
    gumbel_rules,
    puct_rules,
    raw_q,
)
from zerojax.search.tree import ROOT

LaneRecurrent = Callable[[Array, Array, Any], tuple[mctx.RecurrentFnOutput, Any]]
"""`(keys [B], action [B], embedding)` to mctx's outputs, with illegal actions masked."""


class Decision(NamedTuple):
    """The result of a search, for the player to move."""

    action: Array  # [B] the search's choice, with no sampling by visits
    policy: Array  # [B, A] the improved policy; 0 for illegal actions
    value: Array  # [B] the Q of `action`
    tree: mctx.Tree


@dataclass(frozen=True)
class Planner:
    """Searches from roots whose logits are masked, with a key for each.

    Attributes:
        exploration: turns on root noise and forced playouts.
        fast: a traced flag for all lanes, under `exploration`. If it is true, the search has only
            `fast_simulations`, and does not explore.
        unit: raw Q is measured in it.
    """

    config: SearchConfig
    recurrent: LaneRecurrent
    solvable: bool
    exploration: SelfPlayConfig | None = None
    fast: Array | None = None
    unit: Array | float = 1.0

    def plan(self, keys: Array, root: mctx.RootFnOutput, choices: Array | None = None) -> Decision:
        """A whole search. The action is one of `choices [B, A]`, by default any legal one."""
        config, count = self.config, self._simulations()
        tree = ENGINES[config.engine if config.simulations else "zerojax"](
            jax.random.key(0),  # only tells the simulations apart; the lanes' keys hold the chance
            self._prepared(keys, root),
            partial(self._step, keys),
            self._rules(),
            simulations=config.simulations,
            invalid_actions=~is_legal(root.prior_logits),
            extra_data=self._chance(keys, root),
            loop_fn=lambda start, _, body, carry: jax.lax.fori_loop(start, count, body, carry),
        )
        return self.decide(tree, choices)

    def begin(self, keys: Array, root: mctx.RootFnOutput, capacity: int) -> core.Search:
        """With `extend` and `decide`, a search in parts."""
        return core.begin(
            jax.random.key(0),
            self._prepared(keys, root),
            capacity=capacity,
            invalid_actions=~is_legal(root.prior_logits),
            extra_data=self._chance(keys, root),
        )

    def extend(self, keys: Array, search: core.Search, simulations: Array) -> core.Search:
        return core.extend(search, simulations, partial(self._step, keys), self._rules())

    def decide(self, tree: mctx.Tree, choices: Array | None = None) -> Decision:
        logits, q = tree.children_prior_logits[:, ROOT], tree.summary().qvalues
        allowed = is_legal(logits)  # legal, and not refuted by a proof
        visits = tree.children_visits[:, ROOT] * allowed
        if choices is not None:
            allowed = jnp.where((allowed & choices).any(-1)[:, None], allowed & choices, choices)
        if self.config.policy == "gumbel":
            action, improved = gumbel_decision(tree, self._qtransform(), allowed)
            policy = {
                "completed_q": jax.nn.softmax(improved),
                "visits": _shares(visits, logits),
                "action": jax.nn.one_hot(action, logits.shape[-1]),
            }[self.config.target]
        else:
            action, policy = self._most_visited(tree, visits, allowed), self._target(tree, visits)
        chosen = (jnp.arange(len(action)), action)
        value = jnp.where(visits[chosen] > 0, q[chosen], tree.raw_values[:, ROOT])
        return Decision(action, policy, value, tree)

    def _simulations(self) -> Array | int:
        if self.exploration is None or self.fast is None:
            return self.config.simulations
        return jnp.where(self.fast, self.exploration.fast_simulations, self.config.simulations)

    def _explores(self) -> Array | bool:
        return self.exploration is not None if self.fast is None else ~self.fast

    def _prepared(self, keys: Array, root: mctx.RootFnOutput) -> mctx.RootFnOutput:
        logits = _temper(self.config, root.prior_logits)
        if self.exploration is not None and self.config.policy == "puct":
            add_noise = jax.vmap(partial(_add_dirichlet_noise, self.exploration))
            logits = jnp.where(self._explores(), add_noise(_split(keys).noise, logits), logits)
        return root.replace(prior_logits=logits)

    def _chance(self, keys: Array, root: mctx.RootFnOutput) -> Any:
        """The tree's `extra_data`: Gumbel's noise, or the draws that break PUCT's ties."""
        shape = root.prior_logits.shape[1:]
        if self.config.policy == "puct":
            return jax.vmap(partial(jax.random.uniform, shape=shape))(_split(keys).ties)
        gumbel = jax.vmap(partial(jax.random.gumbel, shape=shape))(_split(keys).noise)
        return mctx.GumbelMuZeroExtraData(root_gumbel=gumbel * self._explores())

    def _step(self, keys: Array, key: Array, action: Array, embedding: Any) -> Any:
        lane_keys = jax.vmap(jax.random.fold_in, (0, None))(
            _split(keys).steps, jax.random.bits(key)
        )
        output, embedding = self.recurrent(lane_keys, action, embedding)
        return output.replace(prior_logits=_temper(self.config, output.prior_logits)), embedding

    def _rules(self) -> core.Rules:
        config, exploration, qtransform = self.config, self.exploration, self._qtransform()
        if config.policy == "gumbel":
            halving = partial(gumbel_rules, qtransform, considered=config.considered)
            rules = halving(simulations=config.simulations)
            if exploration is not None and (fast := self.fast) is not None:
                short, full = halving(simulations=exploration.fast_simulations).root, rules.root
                rules = rules._replace(root=lambda *x: jnp.where(fast, short(*x), full(*x)))
        else:
            # mctx's 1e-7 is at the edge of float32, where ties lean to the first action.
            tie = 0.0 if config.ties == "first" else 1e-5
            rules = puct_rules(qtransform, c_init=config.c_puct, c_base=config.c_base, tie=tie)
            if exploration is not None and exploration.forced_playouts:
                k = exploration.forced_playouts * self._explores()
                rules = rules._replace(root=forcing.with_forced_playouts(rules.root, k))
        prove = config.solve and self.solvable
        return rules._replace(max_depth=config.max_depth, stop_at_end=True, prove=prove)

    def _qtransform(self) -> QTransform:
        config, rescale = self.config, self.config.q_values == "rescaled"
        if config.policy == "gumbel":
            return partial(
                mctx.qtransform_completed_by_mix_value,
                value_scale=config.value_scale if rescale else config.value_scale / self.unit,
                rescale_values=rescale,
            )

        def raw(tree: mctx.Tree, node: Array) -> Array:
            unvisited = config.unvisited_value * self.unit
            q = raw_q(tree, node, unvisited=unvisited, from_parent=config.unvisited_from_parent)
            return q / self.unit

        q = mctx.qtransform_by_parent_and_siblings if rescale else raw
        # A prior of 0 keeps Gumbel off an illegal move, but PUCT would take it for its Q alone.
        return lambda tree, node: jnp.where(
            is_legal(tree.children_prior_logits[node]), q(tree, node), MASKED
        )

    def _most_visited(self, tree: mctx.Tree, visits: Array, allowed: Array) -> Array:
        """Of the allowed moves. If none has a visit, the one with the best prior."""
        visits = jnp.where(allowed, visits, -1)
        most = visits.max(-1, keepdims=True)
        merits = {"value": tree.summary().qvalues, "random": tree.extra_data, "first": 0.0}
        merit = jnp.where(most > 0, merits[self.config.ties], tree.children_prior_logits[:, ROOT])
        return jnp.argmax(jnp.where(visits == most, merit, -jnp.inf), -1).astype(jnp.int32)

    def _target(self, tree: mctx.Tree, visits: Array) -> Array:
        """PUCT's policy: the share of the visits that were not forced."""
        config, logits = self.config, tree.children_prior_logits[:, ROOT]
        if self.exploration is not None and (k := self.exploration.forced_playouts):
            q = jax.vmap(self._qtransform(), (0, None))(tree, ROOT)
            rate = exploration_rate(tree.node_visits[:, ROOT, None], config.c_puct, config.c_base)
            visits = forcing.prune(k, logits, visits, q, rate)
        return _shares(visits, logits)


def tree_bytes(simulations: int, actions: int, embedding_bytes: int) -> int:
    """The size of one tree: seven numbers an edge, and seven and an embedding a node."""
    return (simulations + 1) * (4 * 7 * (actions + 1) + embedding_bytes)


class _Keys(NamedTuple):
    noise: Array
    ties: Array
    steps: Array


def _split(keys: Array) -> _Keys:
    return _Keys(*jax.vmap(partial(jax.random.split, num=3), out_axes=1)(keys))


def _shares(visits: Array, logits: Array) -> Array:
    """Each action's share of the visits, or with none, the prior."""
    total = visits.sum(-1, keepdims=True)
    return jnp.where(total > 0, visits / jnp.maximum(total, 1), jax.nn.softmax(logits))


def _temper(config: SearchConfig, logits: Array) -> Array:
    if config.prior_temperature == 1:
        return logits
    return mask(logits / config.prior_temperature, is_legal(logits))


def _add_dirichlet_noise(config: SelfPlayConfig, key: Array, logits: Array) -> Array:
    legal, share, total = is_legal(logits), config.dirichlet_fraction, config.dirichlet_total
    alpha = config.dirichlet_alpha if total is None else total / jnp.maximum(legal.sum(), 1)
    noise = jax.nn.softmax(mask(jax.random.loggamma(key, alpha, logits.shape), legal))
    return mask(safe_log((1 - share) * jax.nn.softmax(logits) + share * noise), legal)
