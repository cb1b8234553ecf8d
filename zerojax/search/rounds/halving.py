"""Sequential halving: which root moves survive, and the rounds that visit them."""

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
        return HalvedTree(**{"node_statistics": None} | dict(tree), last_phase=self.last_phase)


@dataclass(frozen=True)
class Halving:
    """Gumbel search by rounds. `roots.extra_data` has the noise, and `rules.root` is not used."""

    evaluate: Evaluate
    qtransform: QTransform
    rules: Rules
    roots: Roots
    loop_fn: mctx.LoopFn = jax.lax.fori_loop

    def run(self, root: mctx.RootFnOutput, schedule: list[Phase], capacity: int) -> Halved:
        """Plays the rounds of a schedule, in trees with room for `capacity` simulations."""
        statistics = jax.vmap(self.rules.new_statistics)(root.value, root.prior_logits)
        nodes = plant(root, statistics, capacity, prove=self.rules.prove)
        by_action = jnp.zeros(root.prior_logits.shape, jnp.int32)
        if not schedule:
            return Halved(nodes, by_action)

        # The first round makes the considered moves nodes 1 to `considered`.
        considered = schedule[0].moves
        remaining = [Phase(considered, schedule[0].rounds - 1), *schedule[1:]]
        nodes = self._first_round(nodes, considered)
        last_phase = jnp.ones((len(by_action), considered), jnp.int32)
        filled, height = 1 + considered, 0
        for number, (moves, rounds) in enumerate(remaining, 1):
            if not rounds:
                continue
            survivor, turn = self._survivors(nodes, last_phase, moves)
            survives = (survivor[:, :, None] == 1 + lanes(considered)).any(1)
            last_phase = jnp.where(survives, number, last_phase)
            height += rounds
            play = partial(self._round, survivor, turn, filled, height)
            nodes = (
                play(jnp.int32(0), nodes) if rounds == 1 else self.loop_fn(0, rounds, play, nodes)
            )
            filled += moves * rounds
        move = lanes(len(by_action))[:, None], nodes.action[:, 1 : 1 + considered]
        return Halved(nodes, put(by_action, last_phase, *move))

    def _first_round(self, nodes: Nodes, considered: int) -> Nodes:
        noisy = jax.vmap(noisy_logits)(roots_alone(nodes._replace(proof=None), self.roots))
        scores, actions = top(
            jnp.where(self.roots.root_invalid_actions, -jnp.inf, noisy), considered
        )
        parent = jnp.where(scores > -jnp.inf, jnp.int32(ROOT), NO_NODE)
        return self._visit(nodes, Walkers(parent, actions), actions[:, :1], first=1, levels=0)

    def _survivors(self, nodes: Nodes, last_phase: Array, walkers: int) -> tuple[Array, Array]:
        """Deals walkers out to the root's best children. Returns each one's child and turn there.

        With fewer moves than walkers, the deal goes round again. A move that was dropped earlier
        comes back only in place of one that a proof has refuted.
        """
        tree, (batch, considered) = roots_alone(nodes, self.roots), last_phase.shape
        q = jax.vmap(self.qtransform, (0, None))(tree, jnp.int32(ROOT))
        move = lanes(batch)[:, None], nodes.action[:, 1 : 1 + considered]
        score = get(jax.vmap(noisy_logits)(tree) + q, *move)
        is_live = (move[1] != NO_MOVE) & is_legal(get(tree.children_prior_logits[:, ROOT], *move))

        is_ahead = lanes(considered) < lanes(considered)[:, None]
        for merit in (score, jnp.where(is_live, last_phase, 0)):  # the later decides first
            own, other = merit[:, :, None], merit[:, None]
            is_ahead = (other > own) | (other == own) & is_ahead
        live = is_live.sum(1, keepdims=True, dtype=jnp.int32)
        turn, rank = jnp.divmod(lanes(walkers), jnp.maximum(live, 1))
        survivor = 1 + best(is_ahead.sum(-1)[:, None] == rank[:, :, None])
        return jnp.where(live > 0, survivor, NO_NODE), turn

    def _round(
        self, survivor: Array, turn: Array, filled: int, height: int, index: Array, nodes: Nodes
    ) -> Nodes:
        """Plays the round of this index in a phase, before whose last no subtree is higher."""
        walkers = spread(nodes, descend(self.rules, nodes, self.roots, survivor, height), turn)
        first = filled + index * turn.shape[1]
        return self._visit(nodes, walkers, nodes.action[:, 1:2], first=first, levels=height)

    def _visit(
        self, nodes: Nodes, walkers: Walkers, any_move: Array, *, first: Array | int, levels: int
    ) -> Nodes:
        """Evaluates the walkers' new leaves, which are numbered from `first`, and backs all up.

        `any_move [B, 1]` is legal at the root.
        """
        batch, width = walkers.node.shape
        expands = (walkers.node != NO_NODE) & (walkers.action != NO_MOVE)
        parent, action = (jnp.where(expands, x, NO_NODE) for x in walkers)
        lane, numbers = jnp.repeat(lanes(batch), width), first + lanes(width)
        above = jax.tree.map(lambda x: at(x, lane, parent.ravel()), nodes.embedding)
        played = jnp.where(expands, action, jnp.maximum(any_move, 0))
        step, embedding = self.evaluate(numbers, played.ravel(), above, expands.ravel())
        chex.assert_shape(step.prior_logits, (batch * width, nodes.logits.shape[-1]))
        chex.assert_shape([step.reward, step.discount, step.value], (batch * width,))

        statistics = jax.vmap(self.rules.new_statistics)(step.value, step.prior_logits)
        found = {"step": step, "embedding": embedding, "statistics": statistics}
        nodes = with_leaves(nodes, first, parent=parent, action=action, **found)
        leaves = jnp.where(expands, numbers, walkers.node)
        return back_up(self.rules, nodes, self.roots, leaves, levels)
