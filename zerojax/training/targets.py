"""What to learn from windows `[time, B]` of steps that start at the sampled ones."""

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents import Batch
from zerojax.agents.base import Target
from zerojax.config.schema import TrainConfig
from zerojax.networks.model import GAME_OVER, OTHER_MOVER, SAME_MOVER
from zerojax.training.replay import Step


def value_targets(config: TrainConfig, window: Step, bootstrap: Array, count: int) -> Array:
    """λ-returns `[count, B]` for the movers of the first steps. Each looks equally far ahead.

    A step's own value is the search's, and later ones are `bootstrap [time, B]`. A return
    bootstraps where a game was cut off and at its horizon, and reads nothing past a game's end.
    A mix also stops at an exploring move, since what follows one says little about best play.
    """
    if config.value_target == "search":
        return window.value[:count]
    trust = 1.0 if config.value_target == "outcome" else config.value_lambda * ~window.explored[:-1]
    trust = jnp.where(window.truncated[:-1], 0.0, trust)
    sign = jnp.where(window.mover[1:] == window.mover[:-1], 1.0, -1.0)
    discount = trust * jnp.where(window.terminated[:-1], 0.0, config.discount * sign)
    reward = trust * window.reward[:-1]
    now = (1 - trust) * bootstrap[:-1] + reward

    def back(later: Array, offset: Array) -> tuple[Array, None]:
        add, times = (jax.lax.dynamic_slice_in_dim(x, offset, count) for x in (now, discount))
        return add + times * later, None

    offsets = jnp.arange(1, len(bootstrap) - count)
    later, _ = jax.lax.scan(back, bootstrap[-count:], offsets, reverse=True)
    return (1 - trust[:count]) * window.value[:count] + reward[:count] + discount[:count] * later


def unroll(steps: Step, value: Array, next_mover: Array, any_action: Array, weight: Array) -> Batch:
    """The targets along `[K + 1, B]` steps, for rows of the given weight.

    A finished game is absorbing: `any_action` leads to a reward and a value of 0, and there is
    no policy. Of a game that was cut off, nothing more is known.
    """
    ends = steps.terminated | steps.truncated
    in_game = jnp.cumsum(ends, 0) - ends == 0
    absorbed = ~in_game & (steps.terminated & in_game).any(0)
    played = in_game & ~steps.truncated
    sequel = jnp.where(next_mover == steps.mover, SAME_MOVER, OTHER_MOVER)
    known = weight * steps.has_outcome[0] * (played | absorbed)

    def own(x: Array) -> Array:
        return jnp.where(jnp.expand_dims(in_game, range(2, x.ndim)), x, jnp.zeros_like(x))

    return Batch(
        observation=own(steps.observation),
        legal=own(steps.legal),
        policy=own(steps.policy),
        value=own(value),
        action=jnp.where(played, steps.action, any_action),
        reward=own(steps.reward),
        sequel=jnp.where(played & ~steps.terminated, sequel, GAME_OVER),
        policy_weight=weight * played * steps.has_policy,
        value_weight=known,
        move_weight=known,
    )


def auxiliary(first: Step, reply: Step, last: Step, weight: Array) -> dict[str, Target]:
    """From the sampled steps `[B]`, the next ones, and the last of their games within sight."""
    answered = ~(first.terminated | first.truncated | reply.truncated) & reply.has_policy
    found = {
        "opponent_policy": Target(reply.policy, weight * answered * (reply.mover != first.mover))
    }
    if last.ending is not None:
        sign, known = jnp.where(first.mover == 0, 1.0, -1.0), weight * last.ending.counted
        found["ownership"] = Target(sign[:, None] * last.ending.ownership, known)
        found["score"] = Target(sign * last.ending.margin, known)
    return found


def first_player_wins(steps: Step) -> Array:
    """Whether each step ends its game with a win for player 0."""
    return steps.terminated & (jnp.where(steps.mover == 0, steps.reward, -steps.reward) > 0)
