"""The way up: the returns of a round's leaves climb to the root, a level at a time."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search import proofs
from zerojax.search.levels import by_levels
from zerojax.search.rounds.nodes import NO_NODE, Nodes, Roots, alone, at, settled
from zerojax.search.state import Rules
from zerojax.search.tree import ROOT, lanes

_WRITTEN = "visits", "value", "proof", "statistics"  # all of a node that a backup changes


class _Climbers(NamedTuple):
    """`[B, W]`: the return of each walker, for the player who moves at its node."""

    node: Array
    sample: Array


def back_up(rules: Rules, nodes: Nodes, roots: Roots, leaves: Array, levels: int) -> Nodes:
    """Backs up `leaves [B, W]`, which are at most so many levels below a child of the root."""
    if rules.backup is None:
        return _together(rules, nodes, roots, leaves, levels)

    def one_walker(nodes: Nodes, leaf: Array) -> tuple[Nodes, None]:
        return _together(rules, nodes, roots, leaf[:, None], levels), None

    return jax.lax.scan(one_walker, nodes, leaves.T)[0]  # a policy's rule takes one sample a call


def _together(rules: Rules, nodes: Nodes, roots: Roots, leaves: Array, levels: int) -> Nodes:
    lane = lanes(len(leaves))[:, None]
    visits = nodes.visits.at[lane, leaves].add(1, mode="drop", wrap_negative_indices=False)

    def climbing(carry: tuple[dict, _Climbers]) -> Array:
        return at(nodes.parent, lane, carry[1].node) > ROOT

    def one_level(carry: tuple[dict, _Climbers]) -> tuple[dict, _Climbers]:
        (written, old), climbs = carry, climbing(carry)
        parent = jnp.where(climbs, at(nodes.parent, lane, old.node), NO_NODE)
        arriving = parent[:, :, None] == parent[:, None]
        after, sample = _absorb(rules, nodes._replace(**written), roots, old, parent, arriving)
        new = jax.tree.map(partial(jnp.where, climbs), _Climbers(parent, sample), old)
        return _written(after), new

    start = (
        _written(nodes._replace(visits=visits)),
        _Climbers(leaves, at(nodes.value, lane, leaves)),
    )
    written, climbers = by_levels(one_level, climbing, start, levels)
    arriving = (climbers.node != NO_NODE)[:, None]
    root = jnp.where(arriving.any(-1), jnp.int32(ROOT), NO_NODE)
    return _absorb(rules, nodes._replace(**written), roots, climbers, root, arriving)[0]


def _absorb(
    rules: Rules, nodes: Nodes, roots: Roots, below: _Climbers, parent: Array, arriving: Array
) -> tuple[Nodes, Array]:
    """Updates `parent [B, K]` with the climbers that are `arriving [B, K, W]` at each.

    Also returns the samples `[B, W]` that go on from there.
    """
    lane = lanes(len(parent))[:, None]

    def write(x: Array, new: Array) -> Array:  # a parent that stands twice gets one value twice
        place = x.at[lane, parent]
        return place.set(new.astype(x.dtype), mode="drop", wrap_negative_indices=False)

    reward, discount = (at(x, lane, below.node) for x in (nodes.reward, nodes.discount))
    sample = reward + discount * below.sample
    before = at(nodes.visits, lane, parent)
    visits = before + arriving.sum(-1, dtype=jnp.int32)
    nodes = nodes._replace(visits=write(nodes.visits, visits))
    if rules.backup is None:
        total = jnp.where(arriving, sample[:, None], 0).sum(-1)
        value = (at(nodes.value, lane, parent) * before + total) / visits
    else:
        tree = _without_waiting(alone(nodes, roots, lane[:, 0], parent[:, 0]))
        action = at(nodes.action, lane, below.node)[:, 0]
        found = jax.vmap(rules.backup, (0, None, 0, 0))(tree, jnp.int32(0), action, sample[:, 0])
        value, sample, statistics = jax.tree.map(lambda x: x[:, None], found)
        if statistics is not None:
            nodes = nodes._replace(statistics=jax.tree.map(write, nodes.statistics, statistics))

    if nodes.proof is not None:
        of_parent = partial(at, lane=lane, node=parent)
        proof, _ = settled(nodes, lane, of_parent(nodes.children), of_parent(nodes.logits))
        value, sample = proofs.value(proof, value), proofs.value(proof, sample)
        above = proofs.of_edge(proof, of_parent(nodes.reward), of_parent(nodes.discount))
        nodes = nodes._replace(proof=write(nodes.proof, above))
    return nodes._replace(value=write(nodes.value, value)), sample


def _without_waiting(tree: mctx.Tree) -> mctx.Tree:
    """Hides this round's leaves that have yet to be backed up."""
    visited = partial(jnp.where, tree.children_visits > 0)
    return tree.replace(
        children_index=visited(tree.children_index, NO_NODE),
        children_rewards=visited(tree.children_rewards, 0),
        children_discounts=visited(tree.children_discounts, 0),
        children_values=visited(tree.children_values, 0),
    )


def _written(nodes: Nodes) -> dict[str, Any]:
    return {name: getattr(nodes, name) for name in _WRITTEN}
