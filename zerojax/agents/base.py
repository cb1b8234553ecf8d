"""What differs between algorithms: networks, a loss, and the two functions that search needs."""

import abc
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.agents import passing
from zerojax.config.schema import (
    Config,
    DataConfig,
    EnvConfig,
    EvalConfig,
    RunConfig,
    SearchConfig,
    SelfPlayConfig,
)
from zerojax.config.validation import with_defaults
from zerojax.envs import Env, State
from zerojax.errors import InputError
from zerojax.guests import registry
from zerojax.search.masks import mask
from zerojax.search.planner import Decision, LaneRecurrent, Planner

Variables = dict[str, Any]
"""Flax's collections: `params`, and any `batch_stats`. MuZero adds its supports' `scales`."""


class Seen(NamedTuple):
    """The `State.data` of a replayed position, for an agent that does not know the rules.

    The state's `legal` then holds the moves that self-play's search had as candidates.
    """

    observation: Array


class Target(NamedTuple):
    """An auxiliary target of the sampled positions, `[B, ...]`, for the player to move."""

    value: Array
    weight: Array


class Batch(NamedTuple):
    """Sampled positions, each with the `K = Agent.unroll` that followed it.

    Every array starts with the axes `[K + 1, B]`. A weight of 0 says that a target is lacking.
    """

    observation: Array
    legal: Array  # [..., A]
    policy: Array  # [..., A]
    value: Array  # for the player to move
    action: Array  # the move made from the position
    reward: Array  # for that move and its mover
    sequel: Array  # of that move: SAME_MOVER, OTHER_MOVER or GAME_OVER
    policy_weight: Array
    value_weight: Array
    move_weight: Array  # of the reward and the sequel
    auxiliary: dict[str, Target] = {}  # noqa: RUF012

    @property
    def first(self) -> "Batch":
        """The sampled positions alone, `[B, ...]`."""
        return Batch._make([*(x[0] for x in self[:-1]), self.auxiliary])

    @property
    def weight(self) -> Array:
        return jnp.maximum(self.policy_weight, self.value_weight)


class Mean(NamedTuple):
    """A metric as a sum and a count, so that it adds up over updates and devices."""

    total: Array
    weight: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Mean":
        return cls((values * weights).sum(dtype="float32"), weights.sum(dtype="float32"))


class Lesson(NamedTuple):
    """What a loss finds besides its total."""

    metrics: dict[str, Mean]
    statistics: Variables  # the collections that the forward pass updated
    error: Array  # [B] of each sampled position's value; it sets the priority


class Agent(abc.ABC):
    """An algorithm. It holds no arrays: weights are passed in, and every method is pure.

    Its methods must not read `seed`, `run.*`, `eval.*` or the text of `data.path` from the config.

    Attributes:
        knows_rules: its search steps the real game. If not, it has `root_from_observation`.
        unroll: how many later positions its loss needs with each sampled one.
    """

    knows_rules: bool = True
    unroll: int = 0

    def __init__(self, config: Config, env: Env) -> None:
        self.config, self.env = config, env
        if config.hosted and self.knows_rules:
            raise InputError(
                f"{config.agent.name} searches by stepping copies of the game on the device, and a "
                f"{config.env.name} environment can neither be copied nor run there. "
                "Set agent.name=muzero, which searches in a model that it learns."
            )
        if config.selfplay.resign_below is not None and env.num_players == 1:
            raise InputError("A lone player cannot resign: set selfplay.resign_below=null.")
        for name, search in (("search", config.search), ("play", config.play)):
            if search.pass_playouts and (env.pass_action is None or not self.knows_rules):
                raise InputError(
                    f"{name}.pass_playouts needs a game with a pass, and an agent that knows its "
                    "rules. Set it to false."
                )

    def __eq__(self, other: object) -> bool:
        """Equal agents share their compiled programs, so a new seed compiles nothing."""
        return isinstance(other, Agent) and self._program == other._program

    def __hash__(self) -> int:
        return hash(self._program)

    @cached_property
    def _program(self) -> tuple[type, Env, str]:
        """All that may reach the device: not the seed, the budget or a path."""
        config = self.config
        if config.hosted:  # the device knows only the shapes of such an environment
            config = replace(config, env=EnvConfig(config.env.name))
            config = with_defaults(config, registry().connection_keys)
        data = DataConfig(None if config.plays else "")
        config = replace(config, seed=0, run=RunConfig(), eval=EvalConfig(), data=data)
        return type(self), self.env, repr(config)

    @abc.abstractmethod
    def init(self, key: Array) -> Variables:
        """Fresh weights."""

    @abc.abstractmethod
    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """Evaluates a batch of real positions. The logits of illegal actions are masked."""

    def root_from_observation(
        self, variables: Variables, observation: Array, legal: Array
    ) -> mctx.RootFnOutput:
        """`root`, for an agent that needs no more of a position than it sees."""
        raise NotImplementedError

    @abc.abstractmethod
    def recurrent(
        self, variables: Variables, keys: Array, actions: Array, embedding: Any
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Takes one step inside the search. A discount of 0 says that the game is over."""

    @abc.abstractmethod
    def loss(self, variables: Variables, batch: Batch) -> tuple[Array, Lesson]:
        """The mean loss of the batch's rows."""

    def adapt(self, variables: Variables, batch: Batch) -> Variables:
        """Called on every device before each update, to fit what no gradient trains."""
        return variables

    def value_unit(self, variables: Variables) -> Array | float:
        """The value that search's constants, such as `c_puct`, take for 1."""
        return 1.0

    def search(
        self,
        variables: Variables,
        states: State,
        keys: Array,
        config: SearchConfig,
        exploration: SelfPlayConfig | None = None,
        fast: Array | None = None,
    ) -> Decision:
        """Chooses a move in each position, with one key for each. See `Planner` for the rest.

        Self-play, Reanalyse, evaluation and play all search through it, so it is the one to
        override.
        """
        planner = self.planner(variables, config, exploration, fast)
        root = self.evaluate(variables, states)
        root = root.replace(prior_logits=mask(root.prior_logits, self.candidates(config, states)))
        return planner.plan(keys, root, self.choices(config, states))

    def evaluate(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """`root`, for positions that may be replayed ones."""
        if isinstance(states.data, Seen):
            return self.root_from_observation(variables, states.data.observation, states.legal)
        return self.root(variables, states)

    def candidates(self, config: SearchConfig, states: State) -> Array:
        """The moves that the root searches. One that is never played would be learned untested."""
        return self.choices(config, states) if config.passing == "settled" else states.legal

    def choices(self, config: SearchConfig, states: State) -> Array:
        """The moves that the agent allows itself."""
        if isinstance(states.data, Seen) and config.passing == "settled":
            return states.legal
        return jax.vmap(partial(passing.choices, self.env, config))(states)

    def planner(
        self,
        variables: Variables,
        config: SearchConfig,
        exploration: SelfPlayConfig | None = None,
        fast: Array | None = None,
    ) -> Planner:
        """The agent's search, for roots that are evaluated already and need not be real."""
        solvable = self.knows_rules and self.env.solvable and self.config.train.discount == 1
        solvable &= config.passing == "free"  # or a proof could rest on a pass that is held back
        recurrent: LaneRecurrent = partial(self.recurrent, variables)
        if config.pass_playouts:
            recurrent = passing.with_playouts(self.env, recurrent)
        return Planner(config, recurrent, solvable, exploration, fast, self.value_unit(variables))
