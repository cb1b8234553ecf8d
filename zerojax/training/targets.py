"""Value targets, from windows `[time, B]` of steps that start at the sampled ones."""

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.config.schema import TrainConfig
from zerojax.training.replay import Step


def value_target(config: TrainConfig, window: Step) -> Array:
    """The λ-return over the search's values, for the mover of the window's first step.

    It bootstraps where a game was cut off and at the window's end, and reads nothing past
    a game's end. A mix also stops at an exploring move, since what follows one says little
    about best play.
    """
    if config.value_target == "search":
        return window.value[0]
    trust = 1.0 if config.value_target == "outcome" else config.value_lambda * ~window.explored[:-1]
    trust = jnp.where(window.truncated[:-1], 0.0, trust)
    sign = jnp.where(window.mover[1:] == window.mover[:-1], 1.0, -1.0)
    discount = jnp.where(window.terminated[:-1], 0.0, config.discount * sign)
    now = (1 - trust) * window.value[:-1] + trust * window.reward[:-1]

    def back(later: Array, terms: tuple[Array, Array]) -> tuple[Array, None]:
        return terms[0] + terms[1] * later, None

    return jax.lax.scan(back, window.value[-1], (now, trust * discount), reverse=True)[0]


def first_player_wins(steps: Step) -> Array:
    """Whether each step ends its game with a win for player 0."""
    return steps.terminated & (jnp.where(steps.mover == 0, steps.reward, -steps.reward) > 0)
