"""What self-play stores of a move, and how an agent reads it back to make targets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from zerojax import targets
from zerojax.config.schema import TrainConfig
from zerojax.envs import State
from zerojax.errors import InputError
from zerojax.search.planner import Decision


class Move(NamedTuple):
    """All that self-play knows of one move in each of `B` games."""

    state: State  # [B] in which the move was made
    decision: Decision  # [B] of its search
    action: Array  # [B] the move, which may differ from the search's choice
    next_state: State | None  # [B] after it; None if the environment steps on the host
    memory: Array | None = None  # [B, M] with which it was searched, if the agent has one


class Step(NamedTuple):
    """A position and the move made in it. Rewards and values are for the mover.

    With three players or more they are `[P]`, from the mover on. A replay keeps only those of the
    optional fields that it was made with.
    """

    observation: Array  # flattened, so that an accelerator pads no small last axis
    legal: Array  # [A]
    mover: Array
    action: Array
    reward: Array
    terminated: Array  # this move ended the game
    truncated: Array  # no move: the last position of a game cut off, kept to bootstrap from
    explored: Array  # the move was not the search's choice
    has_policy: Array  # false after a short search
    has_outcome: Array  # false for data that can teach only the policy
    policy: Array  # [A] the search's
    value: Array  # the search's
    state: Any = None  # the game's own, for fresh targets that need the rules
    extras: dict[str, Any] = {}  # noqa: RUF012

    @classmethod
    def only(cls, **fields: Any) -> "Step":
        """Returns a step that has None for the fields that are not given."""
        return cls._make([None] * len(cls._fields))._replace(extras={}, **fields)

    def like(self, other: "Step") -> "Step":
        """Returns this step without the optional fields that `other` lacks."""
        if lacking := [name for name in other.extras if name not in self.extras]:
            raise InputError(f"The agent records '{lacking[0]}', which these games do not have.")
        kept = Step._make(None if x is None else own for own, x in zip(self, other, strict=True))
        return kept._replace(extras={name: self.extras[name] for name in other.extras})


class Window(NamedTuple):
    """`B` sampled steps, and those that followed in their lanes, as far as a target may look.

    It is `T = K + 1 + horizon` steps long. Steps after a game's end belong to another game.
    """

    steps: Step  # [T, B]; a field that goes unread costs nothing
    bootstrap: Array  # [T, B] the stored searches' values, or fresh ones if the config asks
    weight: Array  # [B] the importance weight; 0 for a row that only fills the batch
    end: Array  # [B] the offset of the game's last step, or 0 if that is beyond the horizon
    at: Callable[[Array | int], Step]  # from offsets [B], steps [B]; cheaper for a large field


def lambda_returns(config: TrainConfig, steps: Step, bootstrap: Array, count: int) -> Array:
    """Returns λ-returns `[count, B]` for the movers of the first of `[T, B]` steps.

    A step's own value is the search's, and later ones are `bootstrap [T, B]`. A return
    bootstraps where a game was cut off and at its horizon, and reads nothing past a game's end.
    Under `value_target=mix` it is also cut at exploratory actions, as in Watkins's Q(λ).
    """
    if config.value_target == "search":
        return steps.value[:count]
    lambda_ = config.value_lambda * ~steps.explored if config.value_target == "mix" else 1.0
    return targets.lambda_returns(
        rewards=steps.reward,
        discounts=config.discount * ~steps.terminated,
        values=steps.value,
        lambda_=jnp.where(steps.truncated, 0.0, lambda_),
        movers=steps.mover,
        horizon=len(bootstrap) - count,
        bootstrap=bootstrap,
    )
