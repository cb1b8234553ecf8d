"""The recipe of pgx's AlphaZero example, on stock mctx, with our network and loss.

Gumbel search with 32 simulations and mctx's defaults. Each iteration starts new games, plays a
fixed number of steps, and then trains once on each frame, shuffled on the host, with Adam at
1e-3 in a Python loop. Frames of unfinished games have no value target. It runs on every
device, as the original does.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax

from zerojax.agents import Agent, Batch
from zerojax.envs.episodes import select
from zerojax.training import parallel

GAMES, BATCH, SIMULATIONS = 256, 256, 32
OPTIMIZER = optax.adam(1e-3)


def self_play(agent: Agent, steps: int, variables: Any, key: jax.Array) -> tuple:
    env, games = agent.env, parallel.local_size(GAMES)

    def recurrent(variables: Any, key: jax.Array, action: jax.Array, states: Any) -> tuple:
        return agent.recurrent(variables, jax.random.split(key, games), action, states)

    def move(states: Any, key: jax.Array) -> tuple:
        root, keys = agent.root(variables, states), jax.random.split(key, games + 1)
        output = mctx.gumbel_muzero_policy(
            variables, keys[0], root, recurrent, SIMULATIONS, invalid_actions=~states.legal
        )
        after = jax.vmap(env.step)(states, output.action, keys[1:])
        frame = jax.vmap(env.observe)(states, states.player), states.legal, output.action_weights
        result = jax.vmap(jnp.take)(after.rewards, states.player), after.terminated
        return select(after.terminated, jax.vmap(env.init)(keys[1:]), after), (frame, result)

    def back(later: tuple, result: tuple) -> tuple:
        (value, known), (reward, ended) = later, result
        now = jnp.where(ended, reward, -value), jnp.where(ended, 1.0, known)
        return now, now

    start = jax.vmap(env.init)(jax.random.split(key, games))
    _, (frames, results) = jax.lax.scan(move, start, jax.random.split(key, steps))
    _, (value, known) = jax.lax.scan(back, (jnp.zeros(games),) * 2, results, reverse=True)
    return *frames, value, known


def update(agent: Agent, variables: Any, optimizer: Any, data: list) -> tuple:
    *targets, known = (x[None] for x in data)
    unused = jnp.zeros_like(known)  # of the moves, which only MuZero learns
    batch = Batch(*targets, unused, unused, unused, jnp.ones_like(known), known, unused)
    grads, _ = jax.grad(agent.loss, has_aux=True)(variables, batch)
    steps, optimizer = OPTIMIZER.update(parallel.mean(grads), optimizer)
    return optax.apply_updates(variables, steps), optimizer


def trainer(agent: Agent, devices: list, steps: int) -> Callable[[int], Iterator[Any]]:
    """A function of the seed, which yields the weights after each iteration, for ever."""
    init, play = jax.jit(agent.init), parallel.pmap(partial(self_play, agent, steps), devices)
    step = parallel.pmap(partial(update, agent), devices)

    def train(seed: int) -> Iterator[Any]:
        rng, variables = np.random.default_rng(seed), init(jax.random.key(seed))
        variables, optimizer = parallel.replicate((variables, OPTIMIZER.init(variables)), devices)
        while True:
            keys = jax.random.split(jax.random.key(rng.integers(2**31)), len(devices))
            data = [x.reshape(-1, *x.shape[3:]) for x in jax.device_get(play(variables, keys))]
            for rows in rng.permutation(GAMES * steps).reshape(-1, BATCH):
                batch = parallel.shard([x[rows] for x in data], devices)
                # The original waits here too, to read the loss.
                variables, optimizer = jax.block_until_ready(step(variables, optimizer, batch))
            yield parallel.unreplicate(variables)

    return train
