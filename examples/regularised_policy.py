"""A search rule: act and learn by the regularised policy (Grill et al., 2020), not visit counts.

python examples/regularised_policy.py runs/regularised [key=value ...]
"""

import sys

import jax
import jax.numpy as jnp
import mctx
from jax import Array

import zerojax
from zerojax.search import PUCT, ROOT, is_legal


class Regularised(PUCT):
    """PUCT's visits only approximate the y that maximises q.y - λ KL(prior, y). This solves it."""

    def decide(self, tree: mctx.Tree, allowed: Array) -> tuple[Array, Array]:
        logits = tree.children_prior_logits[ROOT]
        prior, legal = jax.nn.softmax(logits), is_legal(logits)
        q = jnp.where(legal, self.qvalues(tree, ROOT), -jnp.inf)
        visits = jnp.maximum(tree.children_visits[ROOT].sum(), 1)
        lambda_ = self.config.c_puct * jnp.sqrt(visits) / (legal.sum() + visits)

        def policy_at(alpha: Array) -> Array:
            return lambda_ * prior / jnp.maximum(alpha - q, 1e-12)

        def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            too_low = policy_at(middle := (low + high) / 2).sum() > 1
            return jnp.where(too_low, middle, low), jnp.where(too_low, high, middle)

        bounds = (q + lambda_ * prior).max(), q.max() + lambda_
        halvings = self.config.options.get("halvings", 20)
        policy = policy_at(jax.lax.fori_loop(0, halvings, halve, bounds)[1])
        return jnp.argmax(jnp.where(allowed, policy, -1)), policy / policy.sum()


def main(out: str, *overrides: str) -> None:
    ours = (f"{section}.policy=regularised_policy:Regularised" for section in ("search", "play"))
    zerojax.train(zerojax.load_config("tic_tac_toe", *ours, *overrides), out)
    result = zerojax.match(out, "random", games=100, simulations=0)
    print(f"It scores {result['score']:.0%} against random moves.")


if __name__ == "__main__":
    main(*sys.argv[1:])
