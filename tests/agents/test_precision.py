import chex
import jax
import pytest

from tests.helpers import MUZERO, tiny, untrained
from zerojax.agents.precision import narrowed


@pytest.mark.parametrize("settings", [("network.name=resnet", "network.norm=batch"), MUZERO])
def test_weights_are_converted_once_only_where_that_changes_nothing(settings):
    trained = untrained(tiny("network.dtype=bfloat16", *settings))
    agent, keys = trained.agent, jax.random.split(jax.random.key(0))
    weights = jax.tree.map(lambda x: x + 0.123456, trained.variables)
    states = jax.vmap(agent.env.init)(keys)
    converted = narrowed(agent, weights, states)
    assert {x.dtype.name for x in jax.tree.leaves(converted)} == {"bfloat16", "float32"}

    @jax.jit(compiler_options={"xla_allow_excess_precision": False})
    def outputs(weights):
        root = agent.root(weights, states)
        return root, agent.recurrent(weights, keys, states.player, root.embedding)

    chex.assert_trees_all_equal(outputs(converted), outputs(weights))
