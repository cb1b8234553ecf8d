"""A value target: the value at the end of the search's main line (A0GB, Willemsen et al.).

python examples/greedy_backup.py runs/greedy [key=value ...]
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

import zerojax
from zerojax.agents import AlphaZero, Move, Variables, Window
from zerojax.search import ROOT


class GreedyBackup(AlphaZero):
    def record(self, variables: Variables, move: Move) -> dict[str, Any]:
        leaf_value = jax.vmap(main_line_value)(move.decision.tree, move.decision.action)
        return super().record(variables, move) | {"leaf_value": leaf_value}

    def value_targets(self, window: Window) -> Array:
        return window.steps.extras["leaf_value"][: self.unroll + 1]


def main_line_value(tree: mctx.Tree, first: Array) -> Array:
    """Follows the search's choice, and then the most visited moves. A discount holds the sign."""

    def descend(line: tuple[Array, ...]) -> tuple[Array, ...]:
        node, action, earned, discount = line
        earned += discount * tree.children_rewards[node, action]
        discount *= tree.children_discounts[node, action]
        child = tree.children_index[node, action]
        return child, jnp.argmax(tree.children_visits[child]), earned, discount

    start: tuple[Array, ...] = jnp.int32(ROOT), first, jnp.float32(0), jnp.float32(1)
    leaf, _, earned, discount = jax.lax.while_loop(
        lambda line: tree.children_visits[line[0], line[1]] > 0, descend, start
    )
    return earned + discount * tree.raw_values[leaf]


def main(out: str, *overrides: str) -> None:
    ours = ("agent.name=greedy_backup:GreedyBackup",)
    zerojax.train(zerojax.load_config("tic_tac_toe", *ours, *overrides), out)
    result = zerojax.match(out, "random", games=100, simulations=0)
    print(f"It scores {result['score']:.0%} against random moves.")


if __name__ == "__main__":
    main(*sys.argv[1:])
