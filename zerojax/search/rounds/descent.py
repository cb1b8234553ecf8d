"""The way down: from a root move to the edge that each walker expands."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.search.levels import by_levels
from zerojax.search.ranking import top
from zerojax.search.rounds.nodes import NO_NODE, Nodes, Roots, alone, at
from zerojax.search.rows import where_needed
from zerojax.search.state import Rules
from zerojax.search.tree import Rule, get, lanes

NO_MOVE = -1
_WALKERS_AT_ONCE = 256  # on a CPU, which leaves out those that have nothing to choose


class Walkers(NamedTuple):
    """`[B, W]`: where each walker stands."""

    node: Array  # NO_NODE for one that sits the round out
    action: Array  # the untried move that it takes from there, or NO_MOVE to visit the node again


def descend(rules: Rules, nodes: Nodes, roots: Roots, start: Array, height: int) -> Walkers:
    """Follows the interior rule from children of the root `[B, W]`.

    No path from one of them has more than `height` nodes.
    """
    lane = jnp.broadcast_to(lanes(len(start))[:, None], start.shape)

    def choice(rule: Rule, lane: Array, node: Array) -> Array:
        return jax.vmap(rule, (0, None))(alone(nodes, roots, lane, node), jnp.int32(0))

    def must_choose(walkers: Walkers, depth: Array) -> Array:
        is_open = (walkers.node != NO_NODE) & (at(nodes.discount, lane, walkers.node) != 0)
        if rules.max_depth is not None:
            is_open &= depth < rules.max_depth
        return is_open & (walkers.action == NO_MOVE)

    def among_children(carry: tuple[Walkers, Array]) -> Array:
        return must_choose(*carry) & (at(nodes.visits, lane, carry[0].node) > 1)

    def one_level(carry: tuple[Walkers, Array]) -> tuple[Walkers, Array]:
        ((node, action), depth), chooses = carry, among_children(carry)
        action = _for_walkers(partial(choice, rules.interior), (lane, node), chooses, action)
        child = get(nodes.children, lane, node, action)
        enters = chooses & (child != NO_NODE)
        walkers = Walkers(jnp.where(enters, child, node), jnp.where(enters, NO_MOVE, action))
        return walkers, depth + enters

    at_top = Walkers(start, jnp.full_like(start, NO_MOVE)), jnp.ones_like(start)
    walkers, depth = by_levels(one_level, among_children, at_top, height - 1)
    (node, action), childless = walkers, must_choose(walkers, depth)
    return Walkers(
        node, _for_walkers(partial(choice, rules.fresh), (lane, node), childless, action)
    )


def spread(nodes: Nodes, walkers: Walkers, turn: Array) -> Walkers:
    """Parts the walkers that share a root move, and so have all stopped at one untried edge.

    That of `turn` 0 keeps it. The others take the node's likeliest other untried moves, in turn.
    """
    (batch, width), actions = turn.shape, nodes.logits.shape[-1]
    if width == 1:
        return walkers

    def in_turn(lane: Array, node: Array, taken: Array, turn: Array) -> Array:
        untried = (at(nodes.children, lane, node) == NO_NODE) & (lanes(actions) != taken[:, None])
        prior = untried * jax.nn.softmax(at(nodes.logits, lane, node))
        priors, ranked = top(prior, min(width - 1, actions))
        own = lanes(len(turn)), turn - 1
        return jnp.where(get(priors, *own) > 0, get(ranked, *own), NO_MOVE)

    lane = jnp.broadcast_to(lanes(batch)[:, None], turn.shape)
    is_spare = (turn > 0) & (walkers.action != NO_MOVE)
    action = _for_walkers(in_turn, (lane, *walkers, turn), is_spare, walkers.action)
    return Walkers(jnp.where(is_spare & (action == NO_MOVE), NO_NODE, walkers.node), action)


def _for_walkers(
    function: Callable[..., Array], inputs: tuple[Array, ...], needed: Array, otherwise: Array
) -> Array:
    """Returns `function(*inputs)` for the walkers `[B, W]` that need it."""
    rows = jax.tree.map(jnp.ravel, (inputs, needed, otherwise))
    found = where_needed(lambda x: function(*x), *rows, cpu=_WALKERS_AT_ONCE)
    return found.reshape(needed.shape)
