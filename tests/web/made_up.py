import jax
import numpy as np

from zerojax.agents.registry import make_agent
from zerojax.runtime.trained_agent import Spent, TrainedAgent


def with_any_weights(config):
    """Small random ones, which take no compiling."""
    agent, rng = make_agent(config), np.random.default_rng(0)
    shapes = jax.eval_shape(agent.init, jax.random.key(0))
    variables = jax.tree.map(lambda x: np.ones(x.shape, x.dtype), shapes)
    params = jax.tree.map(lambda x: np.float32(rng.normal(0, 0.1, x.shape)), shapes["params"])
    return TrainedAgent(agent, variables | {"params": params}, Spent())
