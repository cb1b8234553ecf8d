"""Builds a training batch from the replay: draw, refresh, make the targets, augment."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Agent, Batch, Mean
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
    keys = parallel.global_keys(key, size)
    rows = draw(agent, replay, pool, keys)
    dice = jax.vmap(lambda k: jax.random.bits(jax.random.fold_in(k, 1), (count + 1,)), out_axes=1)
    chance = (dice(keys) >> 1).astype(jnp.int32)

    # Two reads, so that nothing large is gathered from the far end of the window.
    steps = _window(replay, rows, count)
    window = _window(replay, rows, count + horizon(agent))
    bootstrap = window.value
    if config.train.target_period:
        bootstrap = reanalyse.network_values(agent, teacher, window)

    if config.train.reanalyse:
        share_key = jax.random.fold_in(key, config.train.batch_size)  # no row has this number
        chosen = reanalyse.chosen_rows(config.train.reanalyse, size, share_key)
        some, some_keys = jax.tree.map(lambda x: x.at[chosen].get(mode="clip"), (rows, keys))
        search_keys = jax.vmap(jax.random.fold_in, (0, None))(some_keys, 2)
        policy, value = reanalyse.search_again(
            agent, teacher, _window(replay, some, count), search_keys
        )
        steps = steps._replace(policy=steps.policy.at[:, chosen].set(policy, mode="drop"))
        window = window._replace(value=window.value.at[:count, chosen].set(value, mode="drop"))
        if not config.train.target_period:
            fresh = reanalyse.network_values(agent, teacher, _window(replay, some, len(bootstrap)))
            bootstrap = bootstrap.at[:, chosen].set(fresh, mode="drop")

    batch = targets.unroll(
        steps._replace(
            observation=steps.observation.reshape(count, size, *observation_spec(env).shape)
        ),
        targets.value_targets(config.train, window, bootstrap, count),
        next_mover=window.mover[1 : count + 1],
        any_action=chance[1:] % env.num_actions,
        weight=rows.weight,
    )
    if env.symmetries is not None and config.train.augment:
        batch = _turned(env.symmetries, batch, chance[0] % len(env.symmetries.cells))
    return batch, rows, _metrics(agent, replay, rows, window, batch.first)


def _window(replay: Replay, rows: Rows, length: int) -> Step:
    return read(replay, rows.lane, rows.number + jnp.arange(length)[:, None])


def _turned(symmetries: Symmetries, batch: Batch, turn: Array) -> Batch:
    """Each row under its own symmetry, which holds for all the steps of its unroll."""

    def each(function: Any, x: Array) -> Array:
        return jax.vmap(jax.vmap(function), (0, None))(x, turn)

    return batch._replace(
        observation=each(symmetries.turn_board, batch.observation),
        legal=each(symmetries.turn_actions, batch.legal),
        policy=each(symmetries.turn_actions, batch.policy),
        action=jnp.asarray(np.argsort(symmetries.actions))[turn, batch.action],
    )


def _metrics(
    agent: Agent, replay: Replay, rows: Rows, window: Step, first: Batch
) -> dict[str, Mean]:
    age = (replay.written[rows.lane] - 1 - rows.number) / agent.config.selfplay.steps
    metrics = {"replay_age": Mean.of(age, first.policy_weight)}
    if agent.env.num_players == 2:
        ends = (window.terminated | window.truncated)[: horizon(agent)]
        last = read(replay, rows.lane, rows.number + jnp.argmax(ends, 0))
        metrics["batch_first_player_wins"] = Mean.of(
            targets.first_player_wins(last), first.value_weight * ends.any(0)
        )
    return metrics
