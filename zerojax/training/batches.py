"""Builds a training batch from the replay: draw, refresh, make the targets, augment."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax import players
from zerojax.agents import Agent, Batch, Mean, Step, Target, Variables, Window
from zerojax.agents.learning import Past
from zerojax.agents.remembering import MEMORY, recollect
from zerojax.contracts import breach, check_alike, check_shapes
from zerojax.envs import Env
from zerojax.envs.episodes import select
from zerojax.envs.registry import observation_spec
from zerojax.envs.symmetries import Symmetries
from zerojax.replay import Pool, Replay, Rows, draw
from zerojax.training import parallel, reanalyse
from zerojax.training.sampling import horizon
from zerojax.training.storing import read_whole


def sample(
    agent: Agent, target_variables: Variables, replay: Replay, pool: Pool, key: Array
) -> tuple[Batch, Rows, dict[str, Mean]]:
    """Returns this device's rows of a batch, where they came from, and metrics of the data.

    `target_variables` make any fresh targets: the target network's, or else the newest weights.
    """
    config, env, count = agent.config, agent.env, agent.unroll + 1
    size = parallel.local_size(config.train.batch_size)
    rows_key, share_key = jax.random.split(key)
    split = jax.vmap(partial(jax.random.split, num=3), out_axes=1)
    draw_keys, chance_keys, search_keys = split(parallel.global_keys(rows_key, size))
    rows = draw(replay, pool, draw_keys, importance_exponent=config.replay.importance_exponent)
    age = replay.written[rows.lane] - 1 - rows.number

    # Two reads, so that nothing large is gathered from the far end of the window.
    steps = _steps(env, replay, rows, count)
    ahead = _steps(env, replay, rows, count + horizon(agent))
    is_stale = jnp.zeros(size, bool)
    bootstrap = ahead.value
    if config.train.target_period:
        fresh = _as_remembered(agent, target_variables, replay, rows, ahead)
        bootstrap = reanalyse.network_values(agent, target_variables, fresh)
    if config.train.reanalyse:
        chosen = reanalyse.chosen_rows(config.train.reanalyse, size, share_key)
        policy, value, later = _reanalysed(
            agent, target_variables, replay, rows, search_keys, chosen
        )
        steps = steps._replace(
            policy=steps.policy.at[:, chosen].set(policy, mode="drop"),
            has_policy=steps.has_policy.at[:, chosen].set(True, mode="drop"),
        )
        ahead = ahead._replace(value=ahead.value.at[:count, chosen].set(value, mode="drop"))
        if not config.train.target_period:  # or every row's are new already
            bootstrap = bootstrap.at[:, chosen].set(later, mode="drop")
        if (frames := config.train.stale_frames) is not None:
            is_stale = is_stale.at[chosen].set(True, mode="drop")
            is_stale &= age >= frames / config.selfplay.games

    ends = (ahead.terminated | ahead.truncated)[: horizon(agent)]
    at = partial(_at, env, replay, rows)
    window = Window(ahead, bootstrap, weight=rows.weight, end=jnp.argmax(ends, 0), at=at)
    value, auxiliary = _targets(agent, window)
    value = jnp.where(players.for_each(is_stale[None], value), ahead.value[:count], value)

    # One draw for the row's symmetry, and one for each action past the game's end.
    chance = jax.vmap(partial(jax.random.bits, shape=(1 + count,)), out_axes=1)(chance_keys)
    observation = steps.observation.reshape(count, size, *observation_spec(env).shape)
    batch = unroll(
        steps._replace(observation=observation),
        value=value,
        num_players=env.num_players,
        next_mover=ahead.mover[1 : count + 1],
        # Vectors past a game's end are the next game's, which are as good as any.
        any_action=steps.action if env.action_vectors else jnp.int32(chance[1:] % env.num_actions),
        weight=rows.weight,
    )
    batch = batch._replace(auxiliary=auxiliary)
    if agent.memory_size:
        batch = batch._replace(past=_past(agent, replay, rows, 1))
    elif env.symmetries is not None and config.train.augment:
        batch = _augmented(agent, env.symmetries, batch, chance[0] % len(env.symmetries.cells))

    metrics = {"replay_age": Mean.of(age / config.selfplay.steps, batch.weight[0])}
    if env.num_players == 2:
        wins, known = _first_player_wins(window.at(window.end)), batch.value_weight[0] * ends.any(0)
        metrics["batch_first_player_wins"] = Mean.of(wins, known)
    return batch, rows, metrics


def unroll(
    steps: Step,
    *,
    value: Array,
    next_mover: Array,
    any_action: Array,
    weight: Array,
    num_players: int,
) -> Batch:
    """Returns the targets along `[K + 1, B]` steps, for rows of the given weight.

    A finished game is absorbing: `any_action` leads to a reward and a value of 0, and there is
    no policy. Of a game that was cut off, nothing more is known.
    """
    ends = steps.terminated | steps.truncated
    in_game = jnp.cumsum(ends, 0) - ends == 0
    absorbed = ~in_game & (steps.terminated & in_game).any(0)
    played = in_game & ~steps.truncated
    turn = (next_mover - steps.mover) % num_players
    known = weight * steps.has_outcome[0] * (played | absorbed)

    def own(x: Array) -> Array:
        return jnp.where(jnp.expand_dims(in_game, range(2, x.ndim)), x, jnp.zeros_like(x))

    return Batch(
        observation=own(steps.observation),
        legal=own(steps.legal),
        policy=own(steps.policy),
        value=own(value),
        action=select(played, steps.action, any_action),
        reward=own(steps.reward),
        sequel=jnp.where(played & ~steps.terminated, turn, max(num_players, 2)),
        policy_weight=weight * played * steps.has_policy,
        value_weight=known,
        move_weight=known,
    )


def _at(env: Env, replay: Replay, rows: Rows, offset: Array | int) -> Step:
    return read_whole(env, replay, rows.lane, rows.number + offset)


def _steps(env: Env, replay: Replay, rows: Rows, length: int) -> Step:
    return _at(env, replay, rows, jnp.arange(length)[:, None])


def _past(agent: Agent, replay: Replay, rows: Rows, length: int) -> Past:
    """Returns the `model.memory_steps` before the sampled steps, and so many from those on."""
    offsets = jnp.arange(-agent.config.model.memory_steps, length)[:, None]
    steps = _at(agent.env, replay, rows, offsets)
    is_kept = rows.number + offsets >= jnp.maximum(replay.written[rows.lane] - replay.length, 0)
    leads_on = is_kept & ~(steps.terminated | steps.truncated)
    observation = steps.observation.reshape(*leads_on.shape, *observation_spec(agent.env).shape)
    follows = jnp.pad(leads_on[:-1], ((1, 0), (0, 0)))
    return Past(observation, steps.action, steps.extras[MEMORY], follows)


def _as_remembered(
    agent: Agent, variables: Variables, replay: Replay, rows: Rows, steps: Step
) -> Step:
    """Returns the steps from `rows` on, with any memory as these weights would have had it."""
    if not agent.memory_size:
        return steps
    length = len(steps.mover)
    memory = recollect(agent, variables, _past(agent, replay, rows, length))[-length:]
    return steps._replace(extras=steps.extras | {MEMORY: memory})


def _targets(agent: Agent, window: Window) -> tuple[Array, dict[str, Target]]:
    value, auxiliary, rows = agent.value_targets(window), agent.targets(window), len(window.weight)
    count, by_player = agent.unroll + 1, players.value_shape(agent.env.num_players)
    if by_player and jnp.shape(value) == (count, rows):  # the mover's alone
        value = players.with_mover(Agent.value_targets(agent, window), value)
    check_shapes(agent.value_targets, result=(value, (count, rows, *by_player)))
    for name, target in auxiliary.items():
        if not isinstance(target, Target):
            raise breach(agent.targets, f"'{name}' must be a zerojax.agents.Target")
        of_value = target.value, (rows, *jnp.shape(target.value)[1:])
        check_shapes(agent.targets, **{name: of_value, f"{name}.weight": (target.weight, (rows,))})
    return value, auxiliary


def _reanalysed(
    agent: Agent,
    target_variables: Variables,
    replay: Replay,
    rows: Rows,
    keys: Array,
    chosen: Array,
) -> tuple[Array, Array, Array]:
    """Returns the chosen rows' new policies and values, and the values to bootstrap from."""
    rows, keys = jax.tree.map(lambda x: x.at[chosen].get(mode="clip"), (rows, keys))
    env, count = agent.env, agent.unroll + 1
    steps, ahead = (
        _as_remembered(agent, target_variables, replay, rows, _steps(env, replay, rows, length))
        for length in (count, count + horizon(agent))
    )
    policy, value = reanalyse.search_again(agent, target_variables, steps, keys)
    return policy, value, reanalyse.network_values(agent, target_variables, ahead)


def _augmented(agent: Agent, symmetries: Symmetries, batch: Batch, symmetry: Array) -> Batch:
    """Transforms each row by its own symmetry, which holds for all the steps of its unroll."""

    def each(function: Any, x: Array) -> Array:
        return jax.vmap(jax.vmap(function), (0, None))(x, symmetry)

    auxiliary = {
        name: target._replace(value=jax.vmap(partial(agent.turn, name))(target.value, symmetry))
        for name, target in batch.auxiliary.items()
    }
    check_alike(agent.turn, "targets", auxiliary, batch.auxiliary, dtypes=False)
    return batch._replace(
        auxiliary=auxiliary,
        observation=each(symmetries.turn_board, batch.observation),
        legal=each(symmetries.turn_actions, batch.legal),
        policy=each(symmetries.turn_actions, batch.policy),
        action=jnp.asarray(np.argsort(symmetries.actions))[symmetry, batch.action],
    )


def _first_player_wins(steps: Step) -> Array:
    """Returns whether each step ends its game with a win for player 0."""
    return steps.terminated & (jnp.where(steps.mover == 0, steps.reward, -steps.reward) > 0)
