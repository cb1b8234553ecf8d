"""Sequential halving: which root moves survive, and the rounds that visit them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.search.gumbel import HalvedTree, Phase, noisy_logits
from zerojax.search.masks import is_legal
from zerojax.search.ranking import best, top
from zerojax.search.rounds.backup import back_up
from zerojax.search.rounds.descent import NO_MOVE, Walkers, descend, spread
from zerojax.search.rounds.nodes import NO_NODE, Nodes, Roots, at, plant, roots_alone, with_leaves
from zerojax.search.state import Rules
from zerojax.search.tree import ROOT, QTransform, get, lanes, put

Evaluate = Callable[[Array, Array, Any, Array], tuple[mctx.RecurrentFnOutput, Any]]
"""`(numbers [W], action [B * W], embedding, needed [B * W])`. Each lane's new nodes get those
numbers. A row that is not needed holds some legal move at the root."""


class Halved(NamedTuple):
    """Finished searches."""

    nodes: Nodes
    last_phase: Array  # as in `HalvedTree`

    def marking(self, tree: mctx.Tree) -> HalvedTree:
        """Returns a view of these searches, with what `gumbel.winner` needs to know."""
        fields = {"node_statistics": None, **tree}
        return HalvedTree(**fields, last_phase=self.last_phase)


class _Deal(NamedTuple):
    """`[B, W]`: the root move of each walker, and how many walkers have that move before it."""

    move: Array
    turn: Array


@dataclass(frozen=True)
class Halving:
    """Gumbel search by rounds.

    Attributes:
        rules: those below the root.
        roots: their `extra_data` holds the Gumbel noise.
        has_masks: a root may have fewer legal moves than are considered.
    """

    evaluate: Evaluate
    qtransform: QTransform
    rules: Rules
    roots: Roots
    has_masks: bool = True
    loop_fn: mctx.LoopFn = jax.lax.fori_loop

    def run(self, root: mctx.RootFnOutput, schedule: list[Phase], capacity: int) -> Halved:
        """Plays the rounds of a schedule, in trees with room for `capacity` simulations."""
        statistics = jax.vmap(self.rules.new_statistics)(root.value, root.prior_logits)
        nodes = plant(root, statistics, capacity, prove=self.rules.prove)
        by_action = jnp.zeros(root.prior_logits.shape, jnp.int32)
        if not schedule:
            return Halved(nodes, by_action)

        (count, first_rounds), *later = schedule
        considered = self._considered(nodes, count)
        last_phase = jnp.ones_like(considered)
        # Most of a budget in one call would be lost on a root with few moves.
        is_split = self.has_masks and count > 1 and 3 * count > 2 * sum(map(math.prod, schedule))
        nodes = self._first_round(nodes, considered, in_halves=is_split)
        filled, height = 1 + count, int(is_split)
        for number, (width, rounds) in enumerate([Phase(count, first_rounds - 1), *later], 1):
            if not rounds:
                continue
            deal = self._deal(nodes, considered, last_phase, width)
            survives = (deal.move[:, :, None] == considered[:, None]).any(1)
            last_phase = jnp.where(survives, number, last_phase)
            height += rounds
            nodes = self._phase(nodes, deal, rounds=rounds, first=filled, height=height)
            filled += width * rounds
        return Halved(nodes, put(by_action, last_phase, lanes(len(by_action))[:, None], considered))

    def _considered(self, nodes: Nodes, count: int) -> Array:
        """Returns a sample of the prior `[B, count]`, best first, and padded with NO_MOVE."""
        noisy = jax.vmap(noisy_logits)(roots_alone(nodes._replace(proof=None), self.roots))
        scores, moves = top(jnp.where(self.roots.root_invalid_actions, -jnp.inf, noisy), count)
        return jnp.where(scores > -jnp.inf, moves, NO_MOVE)

    def _first_round(self, nodes: Nodes, considered: Array, *, in_halves: bool) -> Nodes:
        """Tries each move. In a second half, walkers with none left to try go deeper."""

        def trying(moves: Array) -> Walkers:
            return Walkers(jnp.where(moves == NO_MOVE, NO_NODE, jnp.int32(ROOT)), moves)

        count = considered.shape[1]
        half = math.ceil(count / 2) if in_halves else count
        nodes = self._visit(nodes, trying(considered[:, :half]), first=1, levels=0)
        if half == count:
            return nodes
        is_untried = jnp.broadcast_to(lanes(count) >= half, considered.shape)
        deal = self._deal(nodes, considered, 1 + is_untried, count - half)
        deeper = self._walkers(nodes, deal, height=1)
        is_new = _child(nodes, deal.move) == NO_NODE
        walkers = jax.tree.map(partial(jnp.where, is_new), trying(deal.move), deeper)
        return self._visit(nodes, walkers, first=1 + half, levels=1)

    def _deal(self, nodes: Nodes, considered: Array, standing: Array, width: int) -> _Deal:
        """Deals walkers out to the considered moves, by their `standing` and then their scores.

        With fewer moves than walkers, the deal goes round again. A move that was dropped earlier
        comes back only in place of one that a proof has refuted.
        """
        tree, lane = roots_alone(nodes, self.roots), lanes(len(considered))[:, None]
        q = jax.vmap(self.qtransform, (0, None))(tree, jnp.int32(ROOT))
        score = get(jax.vmap(noisy_logits)(tree) + q, lane, considered)
        logits = get(tree.children_prior_logits[:, ROOT], lane, considered)
        is_live = (considered != NO_MOVE) & is_legal(logits)

        ranks = _ranks(jnp.where(is_live, standing, 0), score)
        live = is_live.sum(1, keepdims=True, dtype=jnp.int32)
        turn, rank = jnp.divmod(lanes(width), jnp.maximum(live, 1))
        move = get(considered, lane, best(ranks[:, None] == rank[:, :, None]))
        return _Deal(jnp.where(live > 0, move, NO_MOVE), turn)

    def _phase(self, nodes: Nodes, deal: _Deal, *, rounds: int, first: int, height: int) -> Nodes:
        """Plays rounds with one deal. Each starts with no subtree higher than `height`."""

        def play(index: Array | int, nodes: Nodes) -> Nodes:
            walkers, width = self._walkers(nodes, deal, height), deal.move.shape[1]
            return self._visit(nodes, walkers, first=first + index * width, levels=height)

        return play(0, nodes) if rounds == 1 else self.loop_fn(0, rounds, play, nodes)

    def _walkers(self, nodes: Nodes, deal: _Deal, height: int) -> Walkers:
        walkers = descend(self.rules, nodes, self.roots, _child(nodes, deal.move), height)
        return spread(nodes, walkers, deal.turn)

    def _visit(self, nodes: Nodes, walkers: Walkers, *, first: Array | int, levels: int) -> Nodes:
        """Evaluates the walkers' new leaves, which are numbered from `first`, and backs all up."""
        batch, width = walkers.node.shape
        expands = (walkers.node != NO_NODE) & (walkers.action != NO_MOVE)
        parent, action = (jnp.where(expands, x, NO_NODE) for x in walkers)
        lane, numbers = jnp.repeat(lanes(batch), width), first + lanes(width)
        above = jax.tree.map(lambda x: at(x, lane, parent.ravel()), nodes.embedding)
        any_move = best(nodes.root_logits)[:, None]
        played = jnp.where(expands, action, any_move)
        step, embedding = self.evaluate(numbers, played.ravel(), above, expands.ravel())
        chex.assert_shape(step.prior_logits, (batch * width, nodes.logits.shape[-1]))
        chex.assert_shape([step.reward, step.discount, step.value], (batch * width,))

        statistics = jax.vmap(self.rules.new_statistics)(step.value, step.prior_logits)
        found = {"step": step, "embedding": embedding, "statistics": statistics}
        nodes = with_leaves(nodes, first, parent=parent, action=action, **found)
        leaves = jnp.where(expands, numbers, walkers.node)
        return back_up(self.rules, nodes, self.roots, leaves, levels)


def _child(nodes: Nodes, move: Array) -> Array:
    """Returns the root's child `[B, W]` for each move, or NO_NODE."""
    child = get(nodes.children, lanes(len(move))[:, None], ROOT, move)
    return jnp.where(move == NO_MOVE, NO_NODE, child).astype(jnp.int32)


def _ranks(*merits: Array) -> Array:
    """Ranks the entries of `[B, M]` from 0, by the first merit that differs, or else in order."""
    order = lanes(merits[0].shape[1])
    is_ahead = order < order[:, None]
    for merit in reversed(merits):
        own, other = merit[:, :, None], merit[:, None]
        is_ahead = jnp.where(other == own, is_ahead, other > own)
    return is_ahead.sum(-1)
