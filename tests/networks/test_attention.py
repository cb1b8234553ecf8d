"""Attention over a set, and inputs that are standardised."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.helpers import MUZERO, tiny
from tests.toys import Coin
from zerojax.agents.registry import make_agent
from zerojax.networks import DEVICE_AXIS
from zerojax.networks.encoders import Standardised
from zerojax.training.iteration import trace_iteration


class Shop(Coin):
    num_actions = 9

    def observe(self, state, player):
        return {"price": jnp.ones(9), "weight": jnp.ones(9)}


SHOP = "env.name=tests.networks.test_attention:Shop", "network.name=attention", "network.blocks=1"


def test_the_policy_points_at_items_whatever_their_order():
    agent, rng = make_agent(tiny(*SHOP, "network.channels=32")), np.random.default_rng(0)
    variables, predict = jax.jit(agent.init)(jax.random.key(0)), jax.jit(agent.predict)
    variables["params"]["Dense_1"] = jax.tree.map(jnp.zeros_like, variables["params"]["Dense_1"])
    items, order = rng.normal(size=(2, 9, 1, 2)), rng.permutation(9)
    (logits, value), shuffled = predict(variables, items), predict(variables, items[:, order])
    np.testing.assert_allclose(shuffled[0], logits[:, order], atol=1e-5)
    np.testing.assert_allclose(shuffled[1], value, atol=1e-5)
    items[:, 0] += 3  # which the other items must notice
    assert np.abs(predict(variables, items)[0] - logits)[:, 1:].max() > 1e-4


@pytest.mark.parametrize("settings", [(*MUZERO, "network.standardise=true"), ("env.name=hex",)])
def test_it_serves_muzero_and_boards(settings):
    agent = make_agent(tiny(*SHOP, *settings, "train.horizon=3"))
    assert "value_loss" in trace_iteration(agent)


def test_inputs_of_any_size_are_standardised_over_all_devices_and_batches():
    rng, layer = np.random.default_rng(0), Standardised()
    x = np.float32(rng.normal([3e-5, -2e4, 7, 0], [1e-5, 1e3, 0, 0], (5, 2, 16, 4)))

    def train(variables, batch):
        return layer.apply(variables, batch, True, mutable="batch_stats")[1]

    on_two = jax.jit(jax.vmap(train, (None, 0), None, axis_name=DEVICE_AXIS))
    variables = layer.init(jax.random.key(0), x[0, 0], False)
    for batch in x:
        variables = on_two(variables, batch)
    rows = x.reshape(-1, 4)
    found, varied = layer.apply(variables, rows, False), np.float64(rows[:, :2])
    expected = np.arcsinh((varied - varied.mean(0)) / varied.std(0))
    np.testing.assert_allclose(found[:, :2], expected, atol=2e-3)
    np.testing.assert_allclose(found[:, 2:], 0, atol=1e-3)
