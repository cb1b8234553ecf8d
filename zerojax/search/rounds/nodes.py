"""A batch of trees as lists of nodes. Each node holds the statistics of the edge above it.

`mctx.Tree` has five more arrays over all edges, which a short search would spend most of its time
clearing. Here a node's edges are gathered from its children when a rule asks to see them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from zerojax.search import proofs
from zerojax.search.tree import ROOT, TreeWithStatistics, get, lanes, put

NO_NODE = mctx.Tree.UNVISITED


class Nodes(NamedTuple):
    """`[B, N]`. A place that no walker filled has no parent and no visits."""

    parent: Array
    action: Array
    reward: Array
    discount: Array
    proof: Array | None  # of the edge above, if results are proved
    raw_value: Array
    value: Array
    visits: Array
    logits: Array  # [B, N, A], before any proof has pruned them
    children: Array  # [B, N, A], in the smallest integer type that can number the nodes
    embedding: Any
    statistics: Any  # the search policy's own
    root_logits: Array  # [B, A] again, so that XLA drops the writes of logits that nothing reads


class Roots(NamedTuple):
    """`[B]`: what an `mctx.Tree` holds once for a whole tree."""

    root_invalid_actions: Array
    extra_data: Any


def plant(root: mctx.RootFnOutput, statistics: Any, capacity: int, *, prove: bool) -> Nodes:
    """Returns trees that hold only their roots, with room for `capacity` more nodes."""
    (batch, actions), count = root.prior_logits.shape, capacity + 1

    def at_root(x: Array) -> Array:
        return jnp.zeros((batch, count, *x.shape[1:]), x.dtype).at[:, ROOT].set(x)

    nowhere, value = jnp.full((batch, count), NO_NODE, jnp.int32), at_root(root.value)
    return Nodes(
        parent=nowhere,
        action=nowhere,
        reward=jnp.zeros_like(value),
        discount=jnp.zeros_like(value),
        proof=jnp.full_like(nowhere, proofs.UNKNOWN) if prove else None,
        raw_value=value,
        value=value,
        visits=at_root(jnp.ones(batch, jnp.int32)),
        logits=at_root(root.prior_logits),
        children=jnp.full((batch, count, actions), NO_NODE, np.min_scalar_type(-count)),
        embedding=jax.tree.map(at_root, root.embedding),
        statistics=jax.tree.map(at_root, statistics),
        root_logits=root.prior_logits,
    )


def with_leaves(
    nodes: Nodes,
    first: Array | int,
    *,
    parent: Array,
    action: Array,
    step: mctx.RecurrentFnOutput,
    embedding: Any,
    statistics: Any,
) -> Nodes:
    """Adds a round's leaves, with no visits yet, from node `first` on.

    `parent` and `action` are `[B, W]`, and NO_NODE where there is no leaf. The rest are `[B * W]`.
    """
    (batch, width), nowhere = parent.shape, nodes.parent.shape[1]

    def write(x: Array, new: Array) -> Array:
        block = new.reshape(batch, width, *x.shape[2:]).astype(x.dtype)
        return jax.lax.dynamic_update_slice_in_dim(x, block, first, 1)

    edge = lanes(batch)[:, None], jnp.where(parent < 0, nowhere, parent), action
    numbers = (first + lanes(width)).astype(nodes.children.dtype)
    proof = proofs.of_edge(proofs.of_leaf(step), step.reward, step.discount)
    return nodes._replace(
        parent=write(nodes.parent, parent),
        action=write(nodes.action, action),
        reward=write(nodes.reward, step.reward),
        discount=write(nodes.discount, step.discount),
        proof=None if nodes.proof is None else write(nodes.proof, proof),
        raw_value=write(nodes.raw_value, step.value),
        value=write(nodes.value, step.value),
        logits=write(nodes.logits, step.prior_logits),
        children=put(nodes.children, numbers, *edge),
        embedding=jax.tree.map(write, nodes.embedding, embedding),
        statistics=jax.tree.map(write, nodes.statistics, statistics),
    )


def at(x: Array, lane: Array, node: Array) -> Array:
    """Returns `x [B, N, ...]` at some nodes, and at the root for NO_NODE."""
    rows = x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])  # a CPU gathers fastest by one index
    place = lane * x.shape[1] + jnp.maximum(node, ROOT)
    return rows.at[place].get(mode="promise_in_bounds", wrap_negative_indices=False)


def settled(nodes: Nodes, lane: Array, children: Array, logits: Array) -> tuple[Array, Array]:
    """From some nodes' rows `[..., A]`: their proofs, and their logits without refuted moves."""
    assert nodes.proof is not None
    return proofs.settle(_of_children(nodes.proof, lane, children, proofs.UNKNOWN), logits)


def alone(nodes: Nodes, roots: Roots, lane: Array, node: Array) -> mctx.Tree:
    """Returns a tree of one node, with no embedding, for each `lane [R]` and `node [R]`."""
    tree = _view(nodes, lane, lambda x: at(x, lane, node)[:, None])
    return tree.replace(**jax.tree.map(lambda x: get(x, lane), roots)._asdict())


def roots_alone(nodes: Nodes, roots: Roots) -> mctx.Tree:
    """Returns `alone` at the root of each lane."""
    return _bare_roots(nodes).replace(**roots._asdict())


def as_tree(nodes: Nodes, roots: Roots) -> mctx.Tree:
    """Returns the whole `mctx.Tree`s.

    Their roots are gathered apart, so that a program which reads only those computes only those.
    """
    parts = _bare_roots(nodes), _view(nodes, lanes(len(nodes.parent)), lambda x: x[:, 1:])
    tree = jax.tree.map(lambda *x: jnp.concatenate(x, 1), *parts)
    return tree.replace(embeddings=nodes.embedding, **roots._asdict())


def _bare_roots(nodes: Nodes) -> mctx.Tree:
    nodes = nodes._replace(logits=nodes.root_logits[:, None])
    return _view(nodes, lanes(len(nodes.parent)), lambda x: x[:, :1])


def _view(nodes: Nodes, lane: Array, pick: Callable[[Array], Array]) -> mctx.Tree:
    """`pick` takes the same nodes `[R, K]`, of the lanes `[R]`, from any array over all nodes."""
    unwanted: dict[str, Any] = {"embedding": None, "root_logits": None}
    own, lane = jax.tree.map(pick, nodes._replace(**unwanted)), lane[:, None]
    logits = own.logits if own.proof is None else settled(nodes, lane, own.children, own.logits)[1]
    tree = mctx.Tree(
        node_visits=own.visits,
        raw_values=own.raw_value,
        node_values=own.value,
        parents=own.parent,
        action_from_parent=own.action,
        children_index=own.children.astype(jnp.int32),
        children_prior_logits=logits,
        children_visits=_of_children(nodes.visits, lane, own.children),
        children_rewards=_of_children(nodes.reward, lane, own.children),
        children_discounts=_of_children(nodes.discount, lane, own.children),
        children_values=_of_children(nodes.value, lane, own.children),
        embeddings=None,
        root_invalid_actions=None,
        extra_data=None,
    )
    if own.statistics is None:
        return tree
    return TreeWithStatistics(**tree, node_statistics=own.statistics)


def _of_children(x: Array, lane: Array, children: Array, blank: int = 0) -> Array:
    return jnp.where(children < 0, blank, at(x, lane[..., None], children))
