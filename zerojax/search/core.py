"""The tree loop: grows a batch of `mctx.Tree`s, one node a simulation.

mctx walks down from the root, choosing an action at each node, and then walks back up.
But a node's choice changes only when a backup passes through it. So we choose on the way
up, and keep for each node its *frontier*: the edge at which a descent from there would
end. A simulation is then one look-up and one climb, which writes only along its path.

A rule that reads other nodes, or draws at random on each visit, has no choice to keep. It gets
a plain descent from the root, and the same climb.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search import proofs
from zerojax.search.tree import (
    ROOT,
    Backup,
    Rule,
    apply_rule,
    get,
    increment,
    lanes,
    nodes_alone,
    plant,
    put,
    running_mean,
)

Recurrent = Callable[[Array, Array, Any], tuple[mctx.RecurrentFnOutput, Any]]
"""mctx's `recurrent_fn` with its parameters bound: `(key, action [B], embedding)`."""

Select = Callable[[Array, mctx.Tree, Array, Array], Array]
"""mctx's action selection, which sees all of one unbatched tree: `(key, tree, node, depth)`."""

BackupRule = Callable[[mctx.Tree, Array, Array, Array], Backup]
"""`(tree, node, action, sample)`, for an unbatched tree of one node."""


class Rules(NamedTuple):
    """How to choose actions, where a descent must stop, and how to back up."""

    root: Rule
    interior: Rule
    fresh: Rule  # what `interior` gives at a node with no children yet, for less work
    max_depth: int | None = None
    stop_at_end: bool = False  # never descend below an edge whose discount is 0
    prove: bool = False  # carry proven results up the tree; needs `stop_at_end`
    select: Select | None = None  # a plain descent, in place of the three rules
    backup: BackupRule | None = None  # in place of the running mean
    new_statistics: Callable[[Array, Array], Any] = lambda value, prior_logits: None

    def with_plain_descent(self) -> "Rules":
        """For rules that read other nodes than their own."""

        def select(_key: Array, tree: mctx.Tree, node: Array, depth: Array) -> Array:
            return jnp.where(depth == 0, self.root(tree, node), self.interior(tree, node))

        return self._replace(select=select)


class Search(NamedTuple):
    """A batch of trees, and what it takes to go on growing them."""

    tree: mctx.Tree
    frontier: Array  # [B, N] edges, as node * A + action
    depth: Array  # [B, N], kept up only under `max_depth`
    proofs: Array  # [B, N, A], kept up only under `prove`
    next_node: Array  # [B]
    key: Array


class _Edge(NamedTuple):
    lane: Array
    parent: Array
    action: Array
    leaf: Array


class _Ready(NamedTuple):
    """Where the next simulation's descent ends, and the embedding of the node above.

    They are read at the end of the one before. Read at the start, they would be fused into the
    writes of the new node, and XLA would copy the tree so as to read it as it was.
    """

    search: Search
    edge: _Edge
    embedding: Any


class _Walk(NamedTuple):
    """A plain descent, which has just taken `action` from `node` to `child`."""

    key: Array
    node: Array
    action: Array
    child: Array
    depth: Array


class _Climbers(NamedTuple):
    """Backups on their way up, each at `node`. Values are for the player who moves there."""

    lane: Array
    node: Array
    parent: Array
    sample: Array  # the return of this simulation
    proof: Array


def begin(
    key: Array,
    root: mctx.RootFnOutput,
    rules: Rules,
    *,
    capacity: int,
    invalid_actions: Array,
    extra_data: Any = None,
) -> Search:
    """Starts a search with room for `capacity` simulations."""
    statistics = jax.vmap(rules.new_statistics)(root.value, root.prior_logits)
    tree = plant(root, capacity, invalid_actions, extra_data, statistics)
    zeros = jnp.zeros_like(tree.node_visits)
    unknown = jnp.full_like(tree.children_visits, proofs.UNKNOWN)
    return Search(tree, zeros, zeros, unknown, jnp.ones(len(zeros), jnp.int32), key)


def extend(
    search: Search,
    simulations: int | Array,
    recurrent: Recurrent,
    rules: Rules,
    loop_fn: mctx.LoopFn = jax.lax.fori_loop,
) -> Search:
    """Runs more simulations. The count may be traced; in all it must fit the capacity."""
    batch, _, actions = search.tree.children_index.shape

    def simulate(_: Array, carry: _Ready) -> _Ready:
        search, edge, embedding = carry
        key, _, step_key = jax.random.split(search.key, 3)  # as mctx splits it
        step, embedding = recurrent(step_key, edge.action, embedding)
        chex.assert_shape(step.prior_logits, (batch, actions))
        chex.assert_shape([step.reward, step.discount, step.value], (batch,))

        search = _expand(rules, search, edge, step, embedding)
        value = step.value.astype(search.tree.node_values.dtype)
        climbers = _Climbers(edge.lane, edge.leaf, edge.parent, value, proofs.of_leaf(step))
        search, climbers = _climb(rules, search, climbers)
        search = _absorb(rules, search, climbers)[0]
        return _descend(rules, search._replace(key=key))

    return loop_fn(0, simulations, simulate, _descend(rules, search)).search


def _descend(rules: Rules, search: Search) -> _Ready:
    tree, lane = search.tree, lanes(len(search.frontier))
    if rules.select is None:
        search = _choose(rules.root, search, lane, ROOT)
        parent, action = jnp.divmod(search.frontier[:, ROOT], tree.num_actions)
    else:
        keys = jax.random.split(jax.random.split(search.key, 3)[1], len(lane))  # as in mctx
        parent, action = jax.vmap(partial(_walk_down, rules.select, rules))(keys, tree)
    child = get(tree.children_index, lane, parent, action)
    edge = _Edge(lane, parent, action, jnp.where(child < 0, search.next_node, child))
    return _Ready(search, edge, jax.tree.map(lambda x: get(x, lane, parent), tree.embeddings))


def _walk_down(select: Select, rules: Rules, key: Array, tree: mctx.Tree) -> tuple[Array, Array]:
    """The node and action at which a plain descent of one tree ends."""

    def goes_on(walk: _Walk) -> Array:
        is_open = (walk.child >= 0) & (rules.max_depth is None or walk.depth < rules.max_depth)
        if rules.stop_at_end:
            is_open &= (walk.depth == 0) | (tree.children_discounts[walk.node, walk.action] != 0)
        return is_open

    def step(walk: _Walk) -> _Walk:
        (key, draw), node = jax.random.split(walk.key), walk.child
        action = select(draw, tree, node, walk.depth)
        return _Walk(key, node, action, tree.children_index[node, action], walk.depth + 1)

    zero = jnp.int32(0)
    end = jax.lax.while_loop(goes_on, step, _Walk(key, zero, zero, jnp.int32(ROOT), zero))
    return end.node, end.action


def _choose(rule: Rule, search: Search, lane: Array, node: Array | int) -> Search:
    """Renews a node's frontier."""
    tree = search.tree
    action = apply_rule(rule, tree, lane, node)
    child = get(tree.children_index, lane, node, action)
    edge = jnp.where(child < 0, node * tree.num_actions + action, get(search.frontier, lane, child))
    return search._replace(frontier=put(search.frontier, edge, lane, node))


def _expand(
    rules: Rules, search: Search, to: _Edge, step: mctx.RecurrentFnOutput, embedding: Any
) -> Search:
    """Stores the node below an edge. One that is already there is evaluated again."""
    tree, (lane, parent, action, leaf) = search.tree, to
    node, edge = (lane, leaf), (lane, parent, action)
    tree = tree.replace(
        node_visits=increment(tree.node_visits, *node),
        raw_values=put(tree.raw_values, step.value, *node),
        node_values=put(tree.node_values, step.value, *node),
        parents=put(tree.parents, parent, *node),
        action_from_parent=put(tree.action_from_parent, action, *node),
        children_prior_logits=put(tree.children_prior_logits, step.prior_logits, *node),
        children_index=put(tree.children_index, leaf, *edge),
        children_rewards=put(tree.children_rewards, step.reward, *edge),
        children_discounts=put(tree.children_discounts, step.discount, *edge),
        embeddings=jax.tree.map(lambda x, new: put(x, new, *node), tree.embeddings, embedding),
    )
    statistics = jax.vmap(rules.new_statistics)(step.value, step.prior_logits)
    tree = _with_statistics(tree, statistics, node)
    search = search._replace(tree=tree, next_node=search.next_node + 1)
    if rules.select is not None:
        return search

    # A leaf that may not be entered has the edge above it as its frontier.
    depth, closed = search.depth, rules.stop_at_end & (step.discount == 0)
    if rules.max_depth is not None:
        depth = put(depth, get(depth, lane, parent) + 1, *node)
        closed |= get(depth, *node) >= rules.max_depth
    above = parent * tree.num_actions + action
    below = leaf * tree.num_actions + apply_rule(rules.fresh, tree, *node)
    frontier = put(search.frontier, jnp.where(closed, above, below), *node)
    return search._replace(frontier=frontier, depth=depth)


def _climb(rules: Rules, search: Search, climbers: _Climbers) -> tuple[Search, _Climbers]:
    """Takes every climber up to a child of the root.

    This is one loop for the whole batch: under `vmap` it would copy each tree at each level.
    A few paths are much longer than the rest, so those finish in a narrower loop.
    """
    width = len(climbers.lane)
    stragglers = width // 4 if width * search.tree.num_actions >= _WORTH_NARROWING else 0
    search, climbers = jax.lax.while_loop(
        lambda carry: jnp.sum(carry[1].parent != ROOT) > stragglers,
        lambda carry: _climb_one_level(rules, *carry),
        (search, climbers),
    )
    if stragglers:
        (index,) = jnp.nonzero(climbers.parent != ROOT, size=stragglers, fill_value=width)
        few = jax.tree.map(partial(jnp.take, indices=index, fill_value=ROOT), climbers)
        search, few = _climb(rules, search, few)
        climbers = jax.tree.map(lambda x, new: put(x, new, index), climbers, few)
    return search, climbers


_WORTH_NARROWING = 1024  # lanes x actions; below it, a level's fixed cost outweighs its work


def _climb_one_level(rules: Rules, search: Search, old: _Climbers) -> tuple[Search, _Climbers]:
    arrived = old.parent == ROOT
    lane = jnp.where(arrived, len(search.frontier), old.lane)
    search, new = _absorb(rules, search, old._replace(lane=lane))
    if rules.select is None:
        search = _choose(rules.interior, search, lane, new.node)
    return search, jax.tree.map(partial(jnp.where, arrived), old, new)._replace(lane=old.lane)


def _absorb(rules: Rules, search: Search, climbers: _Climbers) -> tuple[Search, _Climbers]:
    """Backs up over one edge."""
    tree, (lane, child, parent, sample, proof) = search.tree, climbers
    node = (lane, parent)
    edge = (*node, get(tree.action_from_parent, lane, child))
    reward, discount = get(tree.children_rewards, *edge), get(tree.children_discounts, *edge)
    sample = reward + discount * sample
    node_visits = increment(tree.node_visits, *node)
    if rules.backup is None:
        value = running_mean(get(tree.node_values, *node), get(node_visits, *node), sample)
    else:
        below = get(tree.node_values, lane, child)
        value, sample, statistics = jax.vmap(partial(_back_up, rules.backup))(
            nodes_alone(tree.replace(node_visits=node_visits), *node), edge[-1], below, sample
        )
        tree = _with_statistics(tree, statistics, node)

    if rules.prove:
        table = put(search.proofs, proofs.of_edge(proof, reward, discount), *edge)
        proof, logits = proofs.settle(get(table, *node), get(tree.children_prior_logits, *node))
        sample, value = proofs.value(proof, sample), proofs.value(proof, value)
        tree = tree.replace(children_prior_logits=put(tree.children_prior_logits, logits, *node))
        search = search._replace(proofs=table)

    node_values = put(tree.node_values, value, *node)
    tree = tree.replace(
        node_visits=node_visits,
        node_values=node_values,
        children_values=put(tree.children_values, get(node_values, lane, child), *edge),
        children_visits=increment(tree.children_visits, *edge),
    )
    climbers = _Climbers(lane, parent, get(tree.parents, *node), sample, proof)
    return search._replace(tree=tree), climbers


def _back_up(
    rule: BackupRule, tree: mctx.Tree, action: Array, below: Array, sample: Array
) -> Backup:
    """Shows the rule its node with the edge updated already. `below` is the child's new value."""
    tree = tree.replace(
        children_values=put(tree.children_values, below, 0, action),
        children_visits=increment(tree.children_visits, 0, action),
    )
    return rule(tree, jnp.int32(0), action, sample)


def _with_statistics(tree: mctx.Tree, statistics: Any, node: tuple[Array, Array]) -> mctx.Tree:
    if statistics is None:
        return tree
    written = jax.tree.map(lambda x, new: put(x, new, *node), tree.node_statistics, statistics)
    return tree.replace(node_statistics=written)
