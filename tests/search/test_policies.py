"""The drop-in policies, with stock mctx as the referee."""

import inspect
from functools import cache, partial

import chex
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zerojax.search

POLICIES = ["gumbel_muzero_policy", "muzero_policy"]


def by_whole_tree(tree, node):
    """MuZero's own Q-transform, which reads every node."""
    low, high = tree.node_values.min() - 1, tree.node_values.max() + 1
    return mctx.qtransform_by_min_max(tree, node, min_value=low, max_value=high)


CASES = {  # batch, actions, simulations, options
    "plain": (5, 4, 24, {}),
    "wide enough to narrow": (16, 82, 40, {}),
    "large enough to slice": (4, 420, 40, {}),
    "shallow": (5, 3, 20, {"max_depth": 2}),
    "one level": (3, 3, 6, {"max_depth": 1}),
    "min max": (
        5,
        5,
        17,
        {"qtransform": partial(mctx.qtransform_by_min_max, min_value=-4, max_value=4)},
    ),
    "whole tree": (4, 4, 16, {"qtransform": by_whole_tree}),
}


def recurrent(spread, key, action, embedding):
    """Draws from its key, so that equal trees need equal keys."""
    batch, actions = embedding["memory"].shape
    memory = jnp.roll(embedding["memory"], 1, -1) + action[:, None] / actions
    noise = jax.random.normal(key, (batch, actions + 3))
    output = mctx.RecurrentFnOutput(
        reward=0.2 * noise[:, 0],
        discount=jnp.where(noise[:, 1] > 1.5, 0.0, jnp.sign(noise[:, 1]) * 0.95),
        prior_logits=spread * noise[:, 3:],
        value=jnp.tanh(noise[:, 2] + memory[:, 0]),
    )
    return output, {"memory": memory, "depth": embedding["depth"] + 1}


def make_root(rng, batch, actions, spread):
    logits, memory = rng.normal(size=(2, batch, actions)).astype(np.float32)
    return mctx.RootFnOutput(
        prior_logits=np.float32(spread) * logits,
        value=rng.uniform(-1, 1, batch).astype(np.float32),
        embedding={"memory": memory, "depth": np.zeros(batch, np.int32)},
    )


@cache
def both(policy, case):
    *_, simulations, options = CASES[case]
    options = {"recurrent_fn": recurrent, "num_simulations": simulations, **options}
    return [jax.jit(partial(getattr(side, policy), **options)) for side in (mctx, zerojax.search)]


def assert_same(theirs, ours):
    chex.assert_trees_all_equal_shapes_and_dtypes(theirs, ours)
    chex.assert_trees_all_close(theirs, ours, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("policy", POLICIES)
@given(seed=st.integers(0, 2**31 - 1), spread=st.sampled_from([0.5, 2.0]), masked=st.floats(0, 0.9))
def test_builds_the_same_tree_as_mctx(policy, case, seed, spread, masked):
    batch, actions, *_ = CASES[case]
    rng = np.random.default_rng(seed)
    root, invalid = make_root(rng, batch, actions, spread), rng.random((batch, actions)) < masked
    invalid[np.arange(batch), rng.integers(actions, size=batch)] = False
    key = jax.random.key(seed)
    assert_same(*(f(spread, key, root, invalid_actions=invalid) for f in both(policy, case)))


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("gumbel_muzero_policy", {"max_num_considered_actions": 2, "gumbel_scale": 0.0}),
        ("muzero_policy", {"temperature": 0.0, "dirichlet_fraction": 0.5, "pb_c_init": 3.0}),
    ],
)
def test_options_and_old_style_keys_without_a_mask(policy, options):
    root, loops = make_root(np.random.default_rng(0), 4, 6, 1.0), []

    def loop_fn(*arguments):
        loops.append(arguments[:2])
        return jax.lax.fori_loop(*arguments)

    def run(side, key):
        return getattr(side, policy)(1.0, key, root, recurrent, 12, None, None, loop_fn, **options)

    key = jax.random.PRNGKey(3)
    assert_same(*(jax.jit(partial(run, side))(key) for side in (mctx, zerojax.search)))
    assert loops == [(0, 12), (0, 12)]


@pytest.mark.parametrize("policy", POLICIES)
def test_takes_mctx_arguments(policy):
    theirs, ours = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(side, policy)).parameters.values()
        ]
        for side in (mctx, zerojax.search)
    )
    assert ours == theirs


@pytest.mark.parametrize("policy", POLICIES)
def test_three_legal_actions_of_82(policy):
    root, invalid = make_root(np.random.default_rng(0), 16, 82, 0.5), np.ones((16, 82), bool)
    invalid[:, [3, 17, 40]] = False
    theirs, ours = both(policy, "wide enough to narrow")
    first, second = (ours(0.5, jax.random.key(i), root, invalid_actions=invalid) for i in (1, 2))
    assert_same(theirs(0.5, jax.random.key(1), root, invalid_actions=invalid), first)
    assert set(first.action.tolist()) <= {3, 17, 40}
    assert (first.action != second.action).any()
