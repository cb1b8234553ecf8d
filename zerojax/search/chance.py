"""A descent through chance nodes. Each visit meets an outcome afresh, so no frontier is kept."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.search.levels import by_levels
from zerojax.search.outcomes import Listed, Outcomes, Sampled, children, slot_of
from zerojax.search.ranking import best
from zerojax.search.state import Rules, Search
from zerojax.search.tree import ROOT, apply_rule, get, lanes, put

_GOLDEN = np.uint32(0x9E3779B9)  # its fractional part, in 32 bits
_WIDENING = 2.0  # times the root of its visits: how many sampled children an edge may go on from


class Move(NamedTuple):
    """`[B]`: an action, and what chance made of it."""

    parent: Array
    action: Array
    child: Array  # -1 if this outcome is new
    slot: Array  # with `key`, what makes a step give this outcome
    key: Array
    phase: Array  # these two as in `Outcomes`
    worth: Array


def no_outcomes(like: Array) -> Outcomes:
    zeros, words = jnp.zeros_like(like), jnp.zeros(like.shape, jnp.uint32)
    return Outcomes(words, words, zeros, zeros, zeros)


def descend(rules: Rules, search: Search, keys: Array) -> Move:
    """The last move of a descent from the root, with a key for each lane."""
    tree, outcomes, lane = search.tree, search.outcomes, lanes(len(keys))
    chance = rules.chance
    assert chance
    assert outcomes
    at_root = apply_rule(rules.root, tree, lane, ROOT) if rules.select is None else 0

    def may_enter(depth: Array) -> Array:
        return jnp.bool(True) if rules.max_depth is None else depth < rules.max_depth

    def goes_on(depth: Array, move: Move) -> Array:
        is_open = (move.child >= 0) & may_enter(depth)
        return is_open & ((depth == 0) | (get(outcomes.discount, lane, move.child) != 0))

    def step(carry: tuple[Array, Move]) -> tuple[Array, Move]:
        depth, old = carry
        node, drawn = old.child, jax.vmap(jax.random.fold_in, (0, None))(keys, depth)
        if rules.select is None:
            action = jnp.where(depth == 0, at_root, apply_rule(rules.interior, tree, lane, node))
        else:
            action = jax.vmap(rules.select, (0, 0, 0, None))(drawn, tree, node, depth)
        below = _Below(children(tree, lane, node, action), tree.node_visits, outcomes)
        embedding = jax.tree.map(lambda x: get(x, lane, node), tree.embeddings)
        if isinstance(chance, Listed):
            meet = partial(_next_listed, chance, tree.num_actions)
        else:
            meet = partial(_sample, chance, may_enter(depth + 1))
        child, slot, *of_listed = jax.vmap(meet)(below, embedding, action, drawn)
        new = Move(node, action, child, slot, drawn, *of_listed)
        return depth + 1, jax.tree.map(partial(jnp.where, goes_on(depth, old)), new, old)

    root = jnp.full_like(lane, ROOT)
    start = jnp.int32(0), Move(root, root, root, root, keys, jnp.uint32(root), jnp.float32(root))
    longest = rules.most_levels(tree.num_simulations)
    return by_levels(step, lambda carry: goes_on(*carry), start, longest)[1]


def noted(
    rules: Rules, outcomes: Outcomes, move: Move, step: Any, after: Any, *node: Array
) -> Outcomes:
    """With the outcome that a step has just given, whose embedding is `after`."""
    label = move.slot
    if isinstance(rules.chance, Sampled):
        label = jax.vmap(fingerprint)(rules.chance.position(after))
    new = Outcomes(jnp.uint32(label), move.phase, move.worth, step.reward, step.discount)
    return jax.tree.map(lambda x, value: put(x, value, *node), outcomes, new)


class _Below(NamedTuple):
    """`[N]`: one tree's nodes, as one edge sees them."""

    is_child: Array
    visits: Array
    outcomes: Outcomes

    def child_labelled(self, label: Array) -> Array:
        found = self.is_child & (self.outcomes.label == label)
        return jnp.where(found.any(), best(found), -1)


def _next_listed(
    chance: Listed, actions: int, below: _Below, embedding: Any, action: Array, key: Array
) -> tuple[Array, ...]:
    """The outcome at the next point of a golden-ratio sequence, which starts at random.

    Each visit is then a fair draw, and the visits keep close to the probabilities. Stochastic
    MuZero's `argmax p / (visits + 1)` is biased: it leaves out a rare outcome for `1 / p` visits.
    """
    probabilities, visits = chance.probabilities(embedding, action), below.is_child @ below.visits
    began = below.outcomes.phase[best(below.is_child)]
    phase = jnp.where(visits > 0, began, jax.random.bits(key, dtype=jnp.uint32))
    point = ((phase + jnp.uint32(visits) * _GOLDEN) >> 8) / 2**24
    outcome = chance.pick(probabilities, point)

    is_preview = chance.previews & (visits == 0) & (probabilities.max() < 1)
    slot = slot_of(action, jnp.where(is_preview, len(probabilities), outcome), actions)
    worth = is_preview / jnp.square(probabilities).sum()  # as many as there are likely outcomes
    return below.child_labelled(jnp.uint32(slot)), slot, phase, jnp.float32(worth)


def _sample(
    chance: Sampled, may_enter: Array, below: _Below, embedding: Any, action: Array, key: Array
) -> tuple[Array, ...]:
    """Draws an outcome. One that was met before leads to its child, which so gains weight.

    Where outcomes seldom repeat, that alone would never go deeper. So an edge with many children
    takes its least visited in place of a new one: double progressive widening.
    """
    after, ends = chance.draw(embedding, action, key)
    child = below.child_labelled(fingerprint(after))
    live = below.is_child & (below.outcomes.discount != 0)
    is_full = live.sum() > _WIDENING * jnp.sqrt(jnp.sum(live * below.visits))
    least_visited = best(jnp.where(live, -below.visits, np.iinfo(np.int32).min))
    child = jnp.where((child < 0) & is_full & may_enter & ~ends, least_visited, child)
    return child, action, jnp.uint32(0), jnp.float32(0)


def fingerprint(position: Any) -> Array:
    """32 bits, which need only tell apart the outcomes of one move."""

    def words(x: Array) -> Array:
        if jnp.issubdtype(x.dtype, jnp.floating):
            return jax.lax.bitcast_convert_type(jnp.float32(x), jnp.uint32).ravel()
        return x.astype(jnp.uint32).ravel()

    mixed = jnp.concatenate([words(jnp.asarray(x)) for x in jax.tree.leaves(position)])
    salts = np.random.default_rng(0).integers(2**32, size=len(mixed), dtype=np.uint32)
    mixed += salts
    for odd in (0x85EBCA6B, 0xC2B2AE35):  # MurmurHash3's constants
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(odd)
    return jnp.sum(mixed ^ (mixed >> 16), dtype=jnp.uint32)
