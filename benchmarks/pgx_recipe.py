"""The recipe of pgx's AlphaZero example, on stock mctx, with our network and loss.

Gumbel search with 32 simulations and mctx's defaults. The agent's config gives the number of games
and the size of a batch. Each round plays a fixed number of steps, and then trains once on each new
frame, shuffled on the host, with Adam at 1e-3 in a Python loop. It runs on every device, as the
original does.

The original starts new games for each round of 256 steps. So that rounds can be as short as ours,
games here go on into the next round, and a frame waits until its game has a result.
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
from zerojax.analysis.bench.timing import seconds
from zerojax.envs.episodes import select
from zerojax.training import parallel

SIMULATIONS = 32
OPTIMIZER = optax.adam(1e-3)


def self_play(
    agent: Agent, steps: int, simulations: int, variables: Any, states: Any, key: jax.Array
) -> tuple:
    env, games = agent.env, parallel.local_size(agent.config.selfplay.games)

    def recurrent(variables: Any, key: jax.Array, action: jax.Array, states: Any) -> tuple:
        return agent.recurrent(variables, jax.random.split(key, games), action, states)

    def move(states: Any, key: jax.Array) -> tuple:
        root, keys = agent.root(variables, states), jax.random.split(key, games + 1)
        output = mctx.gumbel_muzero_policy(
            variables, keys[0], root, recurrent, simulations, invalid_actions=~states.legal
        )
        after = jax.vmap(env.step)(states, output.action, keys[1:])
        frame = jax.vmap(env.observe)(states, states.player), states.legal, output.action_weights
        result = jax.vmap(jnp.take)(after.rewards, states.player), after.terminated
        return select(after.terminated, jax.vmap(env.init)(keys[1:]), after), (*frame, *result)

    return jax.lax.scan(move, states, jax.random.split(key, steps))


class Waiting:
    """Each lane's frames, until their game ends."""

    def __init__(self, games: int) -> None:
        self._lanes: list[list[tuple]] = [[] for _ in range(games)]

    def finished(self, played: tuple) -> Iterator[tuple]:
        """From `[steps, games]`, the frames whose result is now known, each with its value."""
        for step in zip(*played, strict=True):
            for frames, *frame, reward, ended in zip(self._lanes, *step, strict=True):
                frames.append(tuple(frame))
                if ended:
                    for back, earlier in enumerate(reversed(frames)):
                        yield *earlier, reward * (-1) ** back
                    frames.clear()


def update(agent: Agent, variables: Any, optimizer: Any, data: list) -> tuple:
    observation, legal, policy, value = (x[None] for x in data)
    unused, known = jnp.zeros_like(value), jnp.ones_like(value)
    batch = Batch(observation, legal, policy, value, unused, unused, unused, known, known, unused)
    grads, _ = jax.grad(agent.loss, has_aux=True)(variables, batch)
    steps, optimizer = OPTIMIZER.update(parallel.mean(grads), optimizer)
    return optax.apply_updates(variables, steps), optimizer


def start(agent: Agent, devices: list, seed: int) -> tuple[Any, Any, Any]:
    """Returns new weights, their optimiser's state and new games, all on the devices."""
    variables = jax.jit(agent.init)(jax.random.key(seed))
    keys = jax.random.split(jax.random.key(seed), agent.config.selfplay.games)
    states = parallel.shard(jax.device_get(jax.vmap(agent.env.init)(keys)), devices)
    return *parallel.replicate((variables, OPTIMIZER.init(variables)), devices), states


def trainer(agent: Agent, devices: list, steps: int) -> Callable[[int], Iterator[Any]]:
    """A function of the seed, which yields the weights after each iteration, for ever."""
    play = parallel.pmap(partial(self_play, agent, steps, SIMULATIONS), devices)
    step = parallel.pmap(partial(update, agent), devices)
    size = agent.config.train.batch_size

    def train(seed: int) -> Iterator[Any]:
        rng = np.random.default_rng(seed)
        variables, optimizer, states = start(agent, devices, seed)
        waiting, ready = Waiting(agent.config.selfplay.games), list[tuple]()
        while True:
            keys = jax.random.split(jax.random.key(rng.integers(2**31)), len(devices))
            states, played = play(variables, states, keys)
            ready += waiting.finished(tuple(np.concatenate(x, 1) for x in jax.device_get(played)))
            rng.shuffle(ready)
            while len(ready) >= size:
                rows, ready = ready[:size], ready[size:]
                batch = parallel.shard([np.stack(x) for x in zip(*rows, strict=True)], devices)
                # The original waits here too, to read the loss.
                variables, optimizer = jax.block_until_ready(step(variables, optimizer, batch))
            yield parallel.unreplicate(variables)

    return train


def frames_per_second(agent: Agent, devices: list) -> float:
    """Times whole rounds of `selfplay.steps` moves, with `search.simulations` for each.

    As in the original, a round trains on all of its own frames, and none waits. Each frame's reward
    stands in for its game's result, since an update costs the same on any targets.
    """
    config, rng = agent.config, np.random.default_rng(0)
    frames, size = config.frames_per_iteration, config.train.batch_size
    steps, simulations = config.selfplay.steps, config.search.simulations
    play = parallel.pmap(partial(self_play, agent, steps, simulations), devices)
    step = parallel.pmap(partial(update, agent), devices)
    variables, optimizer, states = start(agent, devices, seed=0)

    def one_round() -> None:
        nonlocal variables, optimizer, states
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), len(devices))
        states, (*played, _ended) = play(variables, states, keys)
        fields = [x.reshape(frames, *x.shape[3:]) for x in jax.device_get(played)]
        for rows in rng.permutation(frames).reshape(-1, size):
            batch = parallel.shard([field[rows] for field in fields], devices)
            variables, optimizer = jax.block_until_ready(step(variables, optimizer, batch))

    for _ in range(2):  # the second is the first whose arguments are a program's own results
        one_round()
    return frames / seconds(one_round)[0]
