"""Updates from the replay. Every device takes the same step, so the replicas stay equal."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from zerojax.agents import Agent, Batch, Mean
from zerojax.agents.base import Variables
from zerojax.training import parallel
from zerojax.training.optimizer import learning_rate, make_optimizer
from zerojax.training.replay import Replay
from zerojax.training.sampling import can_sample, sample

Metrics = dict[str, Mean]


class Learner(NamedTuple):
    """The weights, and what their optimiser remembers."""

    variables: Variables
    optimizer: Any
    updates: Array


def new_learner(agent: Agent, variables: Variables) -> Learner:
    optimizer = make_optimizer(agent.config.train, 0.0).init(variables["params"])
    return Learner(variables, optimizer, jnp.int32(0))


def gradients(
    agent: Agent, variables: Variables, batch: Batch
) -> tuple[Any, tuple[Metrics, Variables]]:
    """The gradient on this device's rows, and what else `Agent.loss` returns."""
    loss = lambda params: agent.loss(variables | {"params": params}, batch)  # noqa: E731
    return jax.grad(loss, has_aux=True)(variables["params"])


def update(
    agent: Agent, learner: Learner, batch: Batch, progress: Array
) -> tuple[Learner, Metrics]:
    config, params = agent.config.train, learner.variables["params"]
    grads, (metrics, statistics) = gradients(agent, learner.variables, batch)
    grads = parallel.mean(grads)
    rate, one = learning_rate(config, progress, learner.updates), jnp.float32(1)
    metrics |= {
        "gradient_norm": Mean(optax.tree.norm(grads), one),
        "learning_rate": Mean(rate, one),
    }
    if not config.backprop:
        return learner, metrics
    steps, optimizer = make_optimizer(config, rate).update(grads, learner.optimizer, params)
    variables = learner.variables | statistics | {"params": optax.apply_updates(params, steps)}
    return Learner(variables, optimizer, learner.updates + 1), metrics


def learn(
    agent: Agent, learner: Learner, replay: Replay, key: Array, progress: Array
) -> tuple[Learner, Metrics]:
    """One iteration's updates; none until the replay has something to teach."""

    @jax.jit  # traced once, for its shapes and for the loop
    def step(learner: Learner, index: Array) -> tuple[Learner, Metrics]:
        batch, of_data = sample(agent, replay, jax.random.fold_in(key, index))
        learner, of_update = update(agent, learner, batch, progress)
        return learner, of_data | of_update

    def accumulate(index: Array, carry: tuple[Learner, Metrics]) -> tuple[Learner, Metrics]:
        learner, metrics = step(carry[0], index)
        return learner, jax.tree.map(jnp.add, carry[1], metrics)

    count = agent.config.updates_per_iteration * can_sample(agent, replay).astype(jnp.int32)
    zeros = optax.tree.zeros_like(jax.eval_shape(step, learner, count)[1])
    return jax.lax.fori_loop(jnp.int32(0), count, accumulate, (learner, zeros))


def cool_down(agent: Agent, variables: Variables, replay: Replay, key: Array) -> Variables:
    """Replaces the batch-norm statistics, which lag the weights, by a mean over fresh batches."""
    batches = agent.config.train.cooldown_batches
    if not batches or "batch_stats" not in variables:
        return variables

    def running_average_from(start: float, batch: Batch) -> Any:
        old = jax.tree.map(partial(jnp.full_like, fill_value=start), variables["batch_stats"])
        return agent.loss(variables | {"batch_stats": old}, batch)[1][1]["batch_stats"]

    def add_batch(index: Array, mean: Any) -> Any:
        # A layer returns m * old + (1 - m) * new. Two values of `old` give its momentum m,
        # and so `new`; the compiler merges the two forward passes.
        batch, _ = sample(agent, replay, jax.random.fold_in(key, index))
        from_0, from_1 = running_average_from(0, batch), running_average_from(1, batch)
        new = jax.tree.map(lambda a, b: a / (1 - (b - a)), from_0, from_1)
        return optax.incremental_update(new, mean, 1 / (index + 1))

    count = batches * can_sample(agent, replay).astype(jnp.int32)
    return variables | {
        "batch_stats": jax.lax.fori_loop(0, count, add_batch, variables["batch_stats"])
    }
