"""An observation may be a stack of the latest pictures. The replay keeps each just once."""

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents import Step
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
from zerojax.training.replay import Replay, read


def stored(env: Env, observation: Array) -> Array:
    """What the replay keeps of observations: all, or the newest picture as bytes."""
    if not env.stacked_pictures:
        return observation
    return stored_newest(env, jnp.split(observation, env.stacked_pictures, -1)[-1])


def stored_newest(env: Env, newest: Array) -> Array:
    """The same, from observations that have not been stacked."""
    return jnp.uint8(jnp.round(255 * newest)) if env.stacked_pictures else newest


def stored_spec(env: Env) -> jax.ShapeDtypeStruct:
    return jax.eval_shape(lambda x: stored(env, x), observation_spec(env))


def read_whole(env: Env, replay: Replay, lane: Array, number: Array) -> Step:
    """`read`, with whole observations. A picture from before its episode, or the ring, is black."""
    step = read(replay, lane, number)
    if not env.stacked_pictures:
        return step
    oldest = jnp.maximum(replay.written[lane] - replay.steps.reward.shape[1], 0)
    pictures, is_shown = [step.observation], jnp.bool(True)
    for back in range(1, env.stacked_pictures):
        earlier = read(replay, lane, number - back)
        is_shown &= ~(earlier.terminated | earlier.truncated) & (number - back >= oldest)
        pictures.insert(0, earlier.observation * is_shown[..., None])
    by_cell = [x.reshape(*number.shape, -1, stored_spec(env).shape[-1]) for x in pictures]
    return step._replace(observation=jnp.concatenate(by_cell, -1).reshape(*number.shape, -1) / 255)
