"""Our policies against stock mctx: `python -m benchmarks.search`.

One model is a table look-up, so that the time is the search's own. The other is a small dense
network. It fails unless each drop-in builds the same trees as mctx.
"""

import argparse
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx

from zerojax.analysis.bench.search import Model, against_mctx, dense_model, rounds_against_mctx
from zerojax.analysis.bench.timing import machine

SHAPES = [(256, 7, 32), (256, 82, 32), (64, 7, 200), (32, 82, 200), (32, 362, 200), (8, 82, 800)]
STOCHASTIC_SHAPES, OUTCOMES = [(256, 4, 50), (256, 82, 50)], 32
POLICIES = {"gumbel": "gumbel_muzero_policy", "puct": "muzero_policy"}
ROUNDS_SHAPES = [(256, 82, 24), (256, 82, 32), (256, 82, 200), (256, 7, 12), (8, 362, 50)]
STATES = 4093


def table_model(batch: int, actions: int, spread: float) -> Model:
    """`spread` is the standard deviation of the logits."""
    logit_key, value_key = jax.random.split(jax.random.key(0))
    logits = spread * jax.random.normal(logit_key, (STATES, actions))
    values = jax.random.uniform(value_key, (STATES,), minval=-1)
    state = jnp.arange(batch)
    root = mctx.RootFnOutput(prior_logits=logits[state], value=values[state], embedding=state)
    return Model((logits, values), root, look_up)


def look_up(params: tuple, _key: jax.Array, action: jax.Array, state: jax.Array) -> tuple:
    logits, values = params
    state = (state * 367 + action + 1) % STATES
    zeros = jnp.zeros(state.shape)
    step = mctx.RecurrentFnOutput(
        reward=zeros, discount=zeros - 1, prior_logits=logits[state], value=values[state]
    )
    return step, state


def with_chance(model: Model, outcomes: int) -> dict[str, Callable]:
    """Stochastic MuZero's two functions, each of which is a step of the model."""

    def decide(*arguments: Any) -> tuple:
        step, after = model.recurrent_fn(*arguments)
        logits = jnp.tile(step.prior_logits, outcomes)[:, :outcomes]
        output = mctx.DecisionRecurrentFnOutput(chance_logits=logits, afterstate_value=step.value)
        return output, after

    def happen(*arguments: Any) -> tuple:
        step, after = model.recurrent_fn(*arguments)
        fields = {name: getattr(step, name) for name in ("value", "reward", "discount")}
        return mctx.ChanceRecurrentFnOutput(action_logits=step.prior_logits, **fields), after

    return {"decision_recurrent_fn": decide, "chance_recurrent_fn": happen}


MODELS = {"flat": (table_model, 0.1), "peaked": (table_model, 4.0), "dense": (dense_model, 1.0)}
TIMES = "{mctx_microseconds:.1f} | {microseconds:.2f} | {speed_up:.1f}x"
ROW = "{mean_depth:.1f} | {equal_trees:.1%} | " + TIMES


def by_rounds(name: str, batch: int, actions: int, simulations: int) -> str:
    """A row for `gumbel_by_rounds`, with a mask. It builds other trees, so actions are compared."""
    make, spread = MODELS[name]
    invalid = jax.random.bernoulli(jax.random.key(2), 0.25, (batch, actions)).at[:, 0].set(False)
    found = rounds_against_mctx(make(batch, actions, spread), simulations, invalid_actions=invalid)
    return f"| {found['equal_actions']:.1%} of actions | {TIMES.format(**found)}"


def main() -> None:
    rules = "rounds", *POLICIES, "stochastic"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, nargs="+", default=[12, 24, 32, 50, 200, 800])
    parser.add_argument("--policies", nargs="+", choices=rules, default=rules)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options, unequal = parser.parse_args(), 0
    shapes = [shape for shape in SHAPES if shape[2] in options.simulations]
    print(machine())
    print("| B, A, simulations | rule | model | depth | equal | mctx, µs | ours, µs | speed-up |")
    for shape, name in itertools.product(ROUNDS_SHAPES, options.models):
        if "rounds" in options.policies and shape[2] in options.simulations:
            print(
                f"| {str(shape)[1:-1]} | rounds | {name} | {by_rounds(name, *shape)} |", flush=True
            )
    policies = [x for x in POLICIES if x in options.policies]
    for shape, policy, name in itertools.product(shapes, policies, options.models):
        make, spread = MODELS[name]
        found = against_mctx(POLICIES[policy], make(*shape[:2], spread), shape[2])
        unequal += found["equal_trees"] < 1
        print(f"| {str(shape)[1:-1]} | {policy} | {name} | {ROW.format(**found)} |", flush=True)
    is_wanted = "stochastic" in options.policies and 50 in options.simulations
    for shape in STOCHASTIC_SHAPES if is_wanted else ():
        model = dense_model(*shape[:2])
        functions = with_chance(model, OUTCOMES)
        found = against_mctx("stochastic_muzero_policy", model, shape[2], functions)
        unequal += found["equal_trees"] < 1
        print(f"| {str(shape)[1:-1]} | stochastic | dense | {ROW.format(**found)} |", flush=True)
    if unequal:
        raise SystemExit(f"In {unequal} of these cases, some trees differ from mctx's.")


if __name__ == "__main__":
    main()
