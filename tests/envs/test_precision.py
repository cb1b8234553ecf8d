"""A game's products have full precision on every device, and a network's keep the default."""

from functools import partial

import jax
import jax.numpy as jnp
import pytest

from tests.helpers import tiny
from zerojax.agents.registry import make_agent
from zerojax.envs import ChanceEnv, Env
from zerojax.envs.cartpole import CartPole
from zerojax.envs.chance import has_previews
from zerojax.envs.pig import Pig


def turned(state):
    return state._replace(rewards=state.rewards @ jnp.eye(len(state.rewards)))


class Plain(CartPole):
    def step(self, state, action, key):
        return turned(super().step(state, action, key))


class Jitted(CartPole):
    @partial(jax.jit, static_argnums=0)
    def step(self, state, action, key):
        return turned(state)


class Physics:
    @staticmethod
    def step(state, action, key):
        return turned(state)


class MixedIn(Physics, CartPole):
    pass


class Dice(Pig):
    def resolve(self, afterstate, outcome):
        return turned(super().resolve(afterstate, outcome))


def products(function, *arguments):
    text = jax.jit(function).trace(*arguments).lower(lowering_platforms=("tpu",)).as_text()
    return ["HIGHEST" in line for line in text.splitlines() if "dot_general" in line]


@pytest.mark.parametrize("game", [Plain, Jitted, MixedIn, Dice])
def test_a_users_rules_have_full_precision(game):
    env, key = game(), jax.random.key(0)
    assert products(env.step, jax.eval_shape(env.init, key), jnp.int32(0), key) == [True]


def test_a_network_keeps_the_default_inside_a_search():
    agent = make_agent(tiny(f"env.name={__name__}:Plain"))
    keys = jax.random.split(jax.random.key(0), 2)
    variables = jax.eval_shape(agent.init, keys[0])
    states = jax.eval_shape(jax.vmap(agent.env.init), keys)
    of_rules, *of_network = products(agent.recurrent, variables, keys, jnp.zeros(2, int), states)
    assert of_rules
    assert set(of_network) == {False}


def test_an_inherited_rule_is_not_taken_for_an_override():
    class Blank(ChanceEnv):
        pass

    assert Blank.preview is ChanceEnv.preview
    assert Blank.tally is Env.tally
    assert has_previews(Dice()) == has_previews(Pig())
