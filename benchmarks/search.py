"""Our two drop-in policies against stock mctx: `python -m benchmarks.search`.

The model is a table look-up, so that the time is the search's own. Both sides return their
whole trees. A near-tie, rounded or broken differently, can send one search another way, so
the check is that most trees of a batch are identical.
"""

import argparse
import itertools
from collections.abc import Callable
from functools import partial
from types import ModuleType

import jax
import jax.numpy as jnp
import mctx

import zerojax.search
from benchmarks.timing import machine, seconds

SHAPES = [(256, 7, 32), (256, 82, 32), (64, 7, 200), (32, 82, 200), (32, 362, 200), (8, 82, 800)]
POLICIES = {"gumbel": "gumbel_muzero_policy", "puct": "muzero_policy"}
PRIORS = {"flat": 0.1, "peaked": 4.0}  # the standard deviation of the logits
STATES = 4093


def make_model(batch: int, actions: int, spread: float) -> tuple[tuple, mctx.RootFnOutput]:
    logit_key, value_key = jax.random.split(jax.random.key(0))
    logits = spread * jax.random.normal(logit_key, (STATES, actions))
    values = jax.random.uniform(value_key, (STATES,), minval=-1)
    state = jnp.arange(batch)
    root = mctx.RootFnOutput(prior_logits=logits[state], value=values[state], embedding=state)
    return (logits, values), root


def recurrent(params: tuple, _key: jax.Array, action: jax.Array, state: jax.Array) -> tuple:
    logits, values = params
    state = (state * 367 + action + 1) % STATES
    zeros = jnp.zeros(state.shape)
    step = mctx.RecurrentFnOutput(
        reward=zeros, discount=zeros - 1, prior_logits=logits[state], value=values[state]
    )
    return step, state


def compare(policy: str, spread: float, batch: int, actions: int, simulations: int) -> str:
    params, root = make_model(batch, actions, spread)
    options = {"recurrent_fn": recurrent, "num_simulations": simulations}
    arguments, trees = (params, jax.random.key(1), root), {}

    def call(side: ModuleType) -> Callable[[], mctx.Tree]:
        compiled = jax.jit(partial(getattr(side, policy), **options)).lower(*arguments).compile()

        def run() -> mctx.Tree:
            trees[side] = compiled(*arguments).search_tree
            return trees[side]

        return run

    slow, fast = (1e6 * t / batch / simulations for t in seconds(call(mctx), call(zerojax.search)))
    theirs, ours = trees.values()
    same = float((theirs.children_visits == ours.children_visits).all((1, 2)).mean())
    if same < 0.75:
        raise SystemExit(f"only {same:.0%} of the trees are the same")
    depth = float(ours.children_visits.sum((1, 2)).mean()) / simulations
    return f"{depth:.1f} | {same:.0%} | {slow:.1f} | {fast:.2f} | {slow / fast:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, nargs="+", default=[32, 200, 800])
    chosen = [shape for shape in SHAPES if shape[2] in parser.parse_args().simulations]
    print(machine())
    print("| B, A, simulations | rule | prior | depth | same | mctx, µs | ours, µs | speed-up |")
    for shape, policy, prior in itertools.product(chosen, POLICIES, PRIORS):
        result = compare(POLICIES[policy], PRIORS[prior], *shape)
        print(f"| {', '.join(map(str, shape))} | {policy} | {prior} | {result} |", flush=True)


if __name__ == "__main__":
    main()
