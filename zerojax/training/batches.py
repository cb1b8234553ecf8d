"""Builds a training batch from the replay: draw, refresh, make the targets, augment."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Agent, Batch, Mean, auxiliary
from zerojax.agents.base import Variables
from zerojax.envs.registry import observation_spec
from zerojax.envs.symmetries import Symmetries
from zerojax.training import parallel, reanalyse, targets
from zerojax.training.replay import Replay, Step, read
from zerojax.training.sampling import Pool, Rows, draw, horizon


def sample(
    agent: Agent, teacher: Variables, replay: Replay, pool: Pool, key: Array
) -> tuple[Batch, Rows, dict[str, Mean]]:
    """This device's rows of a batch, where they came from, and metrics of the data.

    `teacher` makes any fresh targets: it is the target network, or else the newest weights.
    """
    config, env, count = agent.config, agent.env, agent.unroll + 1
    size = parallel.local_size(config.train.batch_size)
    rows_key, share_key = jax.random.split(key)
    draw_keys, chance_keys, search_keys = jax.vmap(partial(jax.random.split, num=3), out_axes=1)(
        parallel.global_keys(rows_key, size)
    )
    rows = draw(agent, replay, pool, draw_keys)

    # Two reads, so that nothing large is gathered from the far end of the window.
    steps, window = _window(replay, rows, count), _window(replay, rows, count + horizon(agent))
    bootstrap = window.value
    if config.train.target_period:
        bootstrap = reanalyse.network_values(agent, teacher, window)
    if config.train.reanalyse:
        chosen = reanalyse.chosen_rows(config.train.reanalyse, size, share_key)
        policy, value, later = _reanalysed(agent, teacher, replay, rows, search_keys, chosen)
        steps = steps._replace(
            policy=steps.policy.at[:, chosen].set(policy, mode="drop"),
            has_policy=steps.has_policy.at[:, chosen].set(True, mode="drop"),
        )
        window = window._replace(value=window.value.at[:count, chosen].set(value, mode="drop"))
        if not config.train.target_period:  # or every row's are new already
            bootstrap = bootstrap.at[:, chosen].set(later, mode="drop")

    # One draw for the row's symmetry, and one for each action past the game's end.
    chance = jax.vmap(partial(jax.random.bits, shape=(1 + count,)), out_axes=1)(chance_keys)
    observation = steps.observation.reshape(count, size, *observation_spec(env).shape)
    batch = targets.unroll(
        steps._replace(observation=observation),
        targets.value_targets(config.train, window, bootstrap, count),
        next_mover=window.mover[1 : count + 1],
        any_action=(chance[1:] % env.num_actions).astype(jnp.int32),
        weight=rows.weight,
    )
    ends = (window.terminated | window.truncated)[: horizon(agent)]
    first, reply, last = (
        read(replay, rows.lane, rows.number + offset) for offset in (0, 1, jnp.argmax(ends, 0))
    )
    found = targets.auxiliary(first, reply, last, rows.weight)
    batch = batch._replace(auxiliary={name: found[name] for name in auxiliary.weights(config)})
    if env.symmetries is not None and config.train.augment:
        batch = _turned(env.symmetries, batch, chance[0] % len(env.symmetries.cells))

    age = (replay.written[rows.lane] - 1 - rows.number) / config.selfplay.steps
    metrics = {"replay_age": Mean.of(age, batch.first.weight)}
    if env.num_players == 2:
        wins, known = targets.first_player_wins(last), batch.value_weight[0] * ends.any(0)
        metrics["batch_first_player_wins"] = Mean.of(wins, known)
    return batch, rows, metrics


def _window(replay: Replay, rows: Rows, length: int) -> Step:
    return read(replay, rows.lane, rows.number + jnp.arange(length)[:, None])


def _reanalysed(
    agent: Agent, teacher: Variables, replay: Replay, rows: Rows, keys: Array, chosen: Array
) -> tuple[Array, Array, Array]:
    """For some rows: new policies and values along the unroll, and values to bootstrap from."""
    rows, keys = jax.tree.map(lambda x: x.at[chosen].get(mode="clip"), (rows, keys))
    count = agent.unroll + 1
    policy, value = reanalyse.search_again(agent, teacher, _window(replay, rows, count), keys)
    later = reanalyse.network_values(agent, teacher, _window(replay, rows, count + horizon(agent)))
    return policy, value, later


def _turned(symmetries: Symmetries, batch: Batch, turn: Array) -> Batch:
    """Each row under its own symmetry, which holds for all the steps of its unroll."""

    def each(function: Any, x: Array) -> Array:
        return jax.vmap(jax.vmap(function), (0, None))(x, turn)

    ways = {"ownership": symmetries.turn_board, "opponent_policy": symmetries.turn_actions}
    turned = {
        name: target._replace(value=jax.vmap(ways[name])(target.value, turn))
        for name, target in batch.auxiliary.items()
        if name in ways
    }
    return batch._replace(
        auxiliary=batch.auxiliary | turned,
        observation=each(symmetries.turn_board, batch.observation),
        legal=each(symmetries.turn_actions, batch.legal),
        policy=each(symmetries.turn_actions, batch.policy),
        action=jnp.asarray(np.argsort(symmetries.actions))[turn, batch.action],
    )
