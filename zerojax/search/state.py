"""What a search is given, and what it carries from one simulation to the next."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search.outcomes import Listed, Outcomes, Sampled
from zerojax.search.tree import Backup, Rule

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
    backup_mode: str = "auto"  # as `search.backup`
    longest_path: int | None = None  # if the rules are known never to go deeper
    chance: Listed | Sampled | None = None  # needs `stop_at_end` and `lane_keys`
    lane_keys: Callable[[Array], Array] | None = None  # from a simulation's key, one for each lane

    @property
    def keeps_frontier(self) -> bool:
        return self.select is None and self.chance is None

    def most_levels(self, capacity: int) -> int:
        """The longest path after so many simulations. A limit that is traced does not count."""
        limits: tuple[Any, ...] = capacity, self.max_depth, self.longest_path
        return min(int(x) for x in limits if isinstance(x, Integral))

    def with_plain_descent(self) -> "Rules":
        """For rules that read other nodes than their own."""

        def select(_key: Array, tree: mctx.Tree, node: Array, depth: Array) -> Array:
            return jnp.where(depth == 0, self.root(tree, node), self.interior(tree, node))

        return self._replace(select=select)


class Search(NamedTuple):
    """A batch of trees, and what it takes to go on growing them."""

    tree: mctx.Tree
    frontier: Array  # [B, N] edges, as node * A + action; the root's is not kept
    depth: Array  # [B, N], kept up only under `max_depth`
    proofs: Array  # [B, N, A], kept up only under `prove`
    ancestors: Array  # [B, N, L] nearest first, padded with the root; kept up only by `parallel`
    next_node: Array  # [B]
    key: Array
    outcomes: Outcomes | None = None  # under `chance`
    plans: Array | None = None  # [B, N, K] under `leaves`, in place of the frontier
