"""The built-in value targets."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents.steps import Step
from zerojax.config.schema import TrainConfig


def lambda_returns(config: TrainConfig, steps: Step, bootstrap: Array, count: int) -> Array:
    """λ-returns `[count, B]` for the movers of the first `[T, B]` steps, each as far-sighted.

    A step's own value is the search's, and later ones are `bootstrap [T, B]`. A return
    bootstraps where a game was cut off and at its horizon, and reads nothing past a game's end.
    Under `value_target=mix` it is also cut at exploratory actions, as in Watkins's Q(λ).
    """
    if config.value_target == "search":
        return steps.value[:count]
    is_mix = config.value_target == "mix"
    lambda_ = config.value_lambda * ~steps.explored[:-1] if is_mix else 1.0
    lambda_ = jnp.where(steps.truncated[:-1], 0.0, lambda_)
    sign = jnp.where(steps.mover[1:] == steps.mover[:-1], 1.0, -1.0)
    discount = lambda_ * jnp.where(steps.terminated[:-1], 0.0, config.discount * sign)
    reward = lambda_ * steps.reward[:-1]
    now = (1 - lambda_) * bootstrap[:-1] + reward

    # Each later step adds its part, times all the discounts on the way to it.
    ahead = np.arange(1, len(bootstrap) - count)[:, None] + np.arange(count)
    parts = jnp.concatenate([now[ahead], bootstrap[None, -count:]])
    weights = jnp.cumprod(jnp.concatenate([jnp.ones_like(parts[:1]), discount[ahead]]), 0)
    later = (weights * parts).sum(0)
    return (1 - lambda_[:count]) * steps.value[:count] + reward[:count] + discount[:count] * later
