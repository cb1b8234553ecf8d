"""Draws a training batch from the replay."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents import Agent, Batch, Mean
from zerojax.envs.registry import observation_spec
from zerojax.training import parallel, targets
from zerojax.training.replay import Replay, read, ready


def horizon(agent: Agent) -> int:
    """How many steps a target looks ahead."""
    return min(agent.config.train.horizon or agent.env.max_steps, agent.env.max_steps)


def can_sample(agent: Agent, replay: Replay) -> Array:
    """Whether every device has something to learn from, and there is a frame for each lane."""
    _, counts = ready(replay, horizon=horizon(agent), window=1.0)
    frames, starved = parallel.total((counts.sum(dtype=jnp.float32), jnp.float32(~counts.any())))
    return (frames >= agent.config.selfplay.games) & (starved == 0)


def sample(agent: Agent, replay: Replay, key: Array) -> tuple[Batch, dict[str, Mean]]:
    """This device's rows of a batch, with their targets, and metrics of the data."""
    config, symmetries = agent.config, agent.env.symmetries
    rows = parallel.local_size(config.train.batch_size)
    draws = jax.vmap(lambda k: jax.random.bits(k, (3,)), out_axes=1)(
        parallel.global_keys(key, rows)
    )
    lane_draw, step_draw, turn_draw = (draws >> 1).astype(jnp.int32)

    # Each row draws from a fixed group of lanes. Any valid number of devices divides the
    # number of groups, so the batch is the same however the lanes are shared out.
    groups = math.gcd(rows, len(replay.written))
    group_size = len(replay.written) // groups
    lane = jnp.arange(rows) // (rows // groups) * group_size + lane_draw % group_size

    # A lane in its first game has nothing ready. Its rows show real data, at no weight.
    start, count = ready(replay, horizon=horizon(agent), window=config.replay.window)
    usable = count[lane] > 0
    lane = jnp.where(usable, lane, jnp.argmax(count))
    number = start[lane] + step_draw % jnp.maximum(count[lane], 1)

    step = read(replay, lane, number)
    window = read(replay, lane, number + jnp.arange(horizon(agent) + 1)[:, None])
    weight = (usable & ~step.truncated).astype(jnp.float32)
    batch = Batch(
        observation=step.observation.reshape(rows, *observation_spec(agent.env).shape),
        legal=step.legal,
        policy=step.policy,
        value=targets.value_target(config.train, window),
        policy_weight=weight,
        value_weight=weight * step.has_outcome,
    )
    if symmetries is not None and config.train.augment:
        turn = turn_draw % len(symmetries.cells)
        batch = batch._replace(
            observation=jax.vmap(symmetries.turn_board)(batch.observation, turn),
            legal=jax.vmap(symmetries.turn_actions)(batch.legal, turn),
            policy=jax.vmap(symmetries.turn_actions)(batch.policy, turn),
        )

    ends = (window.terminated | window.truncated)[:-1]
    last = read(replay, lane, number + jnp.argmax(ends, 0))
    age = (replay.written[lane] - 1 - number) / config.selfplay.steps
    return batch, {
        "batch_first_player_wins": Mean.of(
            targets.first_player_wins(last), batch.value_weight * ends.any(0)
        ),
        "replay_age": Mean.of(age, weight),
    }
