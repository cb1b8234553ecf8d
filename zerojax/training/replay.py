"""The replay: a ring `[lanes, time]` of raw steps. A lane is one stream of games."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents.steps import Step
from zerojax.training.packing import packed, unpacked

_MOST_STEPS = 2**30


class Replay(NamedTuple):
    """Steps are numbered from a lane's start, and step `t` lies at `t % time`.

    Long before its numbers would overflow, a lane counts back by whole turns of the ring.
    """

    steps: Step  # [lanes, time, ...], packed
    written: Array  # [lanes] steps so far
    finished: Array  # [lanes] steps up to the end of the latest finished game
    priority: Array | None = None  # [lanes, time], under prioritised replay


def empty(
    lanes: int,
    time: int,
    observation: jax.ShapeDtypeStruct,
    actions: int,
    *,
    action: Any = None,
    state: Any = None,
    extras: Mapping[str, Any] = {},
    prioritised: bool = False,
) -> Replay:
    """`state` and `extras` have the shapes of one step's optional fields, `action` of a vector."""

    def zeros(dtype: jax.typing.DTypeLike, *shape: int) -> Array:
        return jnp.zeros((lanes, time, *shape), dtype)

    state, extras = jax.tree.map(lambda x: zeros(x.dtype, *x.shape), (state, dict(extras)))
    steps = Step(
        observation=zeros(observation.dtype, math.prod(observation.shape)),
        legal=zeros(bool, actions),
        mover=zeros(jnp.int32),
        action=zeros(jnp.int32) if action is None else zeros(action.dtype, *action.shape),
        reward=zeros(jnp.float32),
        terminated=zeros(bool),
        truncated=zeros(bool),
        explored=zeros(bool),
        has_policy=zeros(bool),
        has_outcome=zeros(bool),
        policy=zeros(jnp.float32, actions),
        value=zeros(jnp.float32),
        state=state,
        extras=dict(extras),
    )
    none_yet = jnp.zeros(lanes, jnp.int32)
    return Replay(packed(steps), none_yet, none_yet, zeros(jnp.float32) if prioritised else None)


def emptied(replay: Replay) -> Replay:
    """Returns a replay of the same shapes that holds no steps."""
    return jax.tree.map(jnp.zeros_like, replay)


def insert(replay: Replay, steps: Step, valid: Array | None = None) -> Replay:
    """Appends `[lanes, n]` steps, or those of them that are `valid`. `n` must fit the ring."""
    lanes, time = replay.steps.reward.shape
    steps = packed(steps.like(replay.steps))
    valid = jnp.ones(steps.reward.shape, bool) if valid is None else valid
    count = replay.written[:, None] + jnp.cumsum(valid, 1)
    slots = jnp.arange(lanes)[:, None], jnp.where(valid, (count - 1) % time, time)
    ends = jnp.where(valid & (steps.terminated | steps.truncated), count, 0)
    priority = replay.priority
    if priority is not None:  # a new step gets its lane's highest, so that it is soon seen
        highest = priority.max(1, keepdims=True)
        priority = priority.at[slots].set(jnp.where(highest > 0, highest, 1), mode="drop")
    back = jnp.where(count[:, -1] >= _MOST_STEPS, _MOST_STEPS // 4 // time * time, 0)
    return Replay(
        steps=jax.tree.map(lambda ring, x: ring.at[slots].set(x, mode="drop"), replay.steps, steps),
        written=count[:, -1] - back,
        finished=jnp.maximum(jnp.maximum(replay.finished, ends.max(1)) - back, 0),
        priority=priority,
    )


def cut_off(replay: Replay) -> Replay:
    """Ends the games in progress at their latest positions, for lanes that must start anew."""
    steps, (lanes, time) = replay.steps, replay.steps.reward.shape
    is_open = replay.finished < replay.written
    last = jnp.arange(lanes), jnp.where(is_open, (replay.written - 1) % time, time)
    steps = steps._replace(
        truncated=steps.truncated.at[last].set(True, mode="drop"),
        reward=steps.reward.at[last].set(0, mode="drop"),
    )
    return replay._replace(steps=steps, finished=replay.written)


def ready(replay: Replay, *, horizon: int, window: float) -> tuple[Array, Array]:
    """For each lane, the first step that may be sampled, and how many may.

    A step is ready once its game has ended, or `horizon` more steps follow it.
    """
    end = jnp.maximum(replay.finished, replay.written - horizon)
    overwritten = replay.written - replay.steps.reward.shape[1]
    start = jnp.maximum(overwritten, end - jnp.ceil(window * end).astype(jnp.int32))
    return start, end - start


def read(replay: Replay, lane: Array, step: Array) -> Step:
    """The steps with these numbers. Fields that go unused cost nothing once compiled."""
    slot = step % replay.steps.reward.shape[1]
    return unpacked(jax.tree.map(lambda ring: ring[lane, slot], replay.steps))


def stored_range(steps: Step, first: Array, width: int) -> Step:
    """`[lanes, width]` of a ring's steps as they are stored, from each lane's `first`."""
    slots = (first[:, None] + jnp.arange(width)) % steps.reward.shape[1]
    return jax.tree.map(lambda ring: ring[jnp.arange(len(first))[:, None], slots], steps)


def with_range(steps: Step, part: Step, first: Array, end: Array) -> Step:
    """Puts back what `stored_range` gave, up to each lane's `end`."""
    numbers, time = first[:, None] + jnp.arange(part.reward.shape[1]), steps.reward.shape[1]
    slots = jnp.arange(len(first))[:, None], jnp.where(numbers < end[:, None], numbers % time, time)
    return jax.tree.map(lambda ring, x: ring.at[slots].set(x, mode="drop"), steps, part)
