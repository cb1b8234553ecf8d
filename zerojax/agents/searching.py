"""How an agent chooses moves: what it evaluates, how it steps, and the search over both."""

import abc
import inspect
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax import players
from zerojax.agents import passing, policies
from zerojax.agents.learning import Variables
from zerojax.agents.remembering import Seen
from zerojax.config.schema import Config
from zerojax.contracts import breach, check_alike, check_shapes
from zerojax.envs import Env, State
from zerojax.errors import InputError
from zerojax.search import SearchPolicy, StepOutput, sampled
from zerojax.search.chance import Chance
from zerojax.search.in_rules import chance_in
from zerojax.search.masks import mask
from zerojax.search.planner import Decision, LaneRecurrent, Planner, make_policy, policy_class
from zerojax.search.settings import Exploration, SearchConfig

NO_EQUILIBRIUM = (
    "zerojax finds no equilibrium of a game in which players hide things from each other, so its "
    "agents do not learn to bluff, and a good opponent can exploit them."
)
_TO_REMEMBER = "With model.memory=64 it also remembers them."


def state_data(config: Config, observation: Any) -> Any:
    """Returns the `State.data` of positions of which only the observation is known."""
    return observation if config.hosted else Seen(observation)


class Searching(abc.ABC):
    """The half of an `Agent` that chooses moves.

    Shapes use `B` for the rows of a batch, `A` for actions and `P` for players. A value or a reward
    is `[B]`, or with three players or more `[B, P]`, starting with the player to move.

    Attributes:
        searches: it grows a tree. If not, it needs no `recurrent`, and plays its root's policy.
        knows_rules: its search steps the real game. If not, it has `root_from_observation`.
        values_previews: it learns what a move is worth before chance acts, so search may ask.
        keeps_subtree: a node's evaluation is `evaluate` of its position, and a step is the game's.
            So self-play need not evaluate again what its last search found. A subclass loses this
            by changing what its search computes, unless it sets the attribute again.
        memory_size: it carries so many numbers through an episode, which start at 0. If any, it
            has `remember`, and its `root_from_observation` takes them as `memory`.
    """

    searches: bool = True
    knows_rules: bool = True
    values_previews: bool = False
    keeps_subtree: bool = False
    memory_size: int = 0

    def __init__(self, config: Config, env: Env) -> None:
        self.config, self.env = config, env
        if self.searches:
            _check_search(config, env, knows_rules=self.knows_rules)
        elif env.action_vectors and config.selfplay.random_moves:
            raise InputError(
                "A random move among vectors is one of a search's samples, and "
                f"{config.agent.name} does not search. Set selfplay.random_moves=0."
            )

    @abc.abstractmethod
    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """Evaluates real positions.

        Args:
            variables: the weights.
            states: `[B]` positions.

        Returns:
            Logits `[B, A]`, with illegal actions masked; values `[B]` or `[B, P]`; and the
            embedding, any pytree of `[B, ...]`, that `recurrent` goes on from.
        """

    def root_from_observation(
        self, variables: Variables, observation: Array, legal: Array, memory: Array | None = None
    ) -> mctx.RootFnOutput:
        """Returns `root` from only `observation [B, ...]`, `legal [B, A]` and any memory."""
        raise InputError(
            f"{type(self).__name__} cannot evaluate a bare observation. Define its `predict`, or "
            "for a learned model, `root_from_observation`."
        )

    def remember(
        self, variables: Variables, memory: Array, observation: Array, action: Array
    ) -> Array:
        """Takes the memory one move further, for an agent with a `memory_size`.

        Args:
            variables: the weights.
            memory: `[B, memory_size]`, of the episode before this observation.
            observation: `[B, ...]`.
            action: `[B]`, or vectors `[B, parts]`, which were made there.

        Returns:
            The memory with which the next observation is evaluated.
        """
        raise InputError(f"{type(self).__name__} has a memory_size, so it must define `remember`.")

    def recurrent(
        self,
        variables: Variables,
        keys: Array,
        actions: Array,
        embedding: Any,
        outcomes: Array | None = None,
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Takes one step inside the search.

        Args:
            variables: the weights.
            keys: `[B]` random keys. Pass them to the game's `step` as they are.
            actions: `[B]`, or vectors `[B, parts]`.
            embedding: `[B, ...]`, from `root` or from this method.
            outcomes: `[B]`, which of chance's outcomes follows each action. It is passed only
                where `chance` lists them. Without it, they are drawn from the keys.

        Returns:
            The step, and the next node's embedding. The step holds the mover's rewards,
            discounts `[B]`, and the next node's logits `[B, A]` and values. A discount is 0 if the
            game is over, and negative if the other of two players moves next. With three players
            or more, the step is a `zerojax.search.StepOutput`, whose `turn` says who moves next.
        """
        raise InputError(
            f"{type(self).__name__} has no step to search with. Define its `recurrent`, or set "
            "`searches = False` on the class."
        )

    def predict(self, variables: Variables, observation: Array) -> tuple[Array, Array]:
        """Runs the bare network.

        Args:
            variables: the weights.
            observation: `[B, ...]`, as the player to move sees each position.

        Returns:
            Logits `[B, A]`, with no action masked, and values `[B]` or `[B, P]`.
        """
        legal = jnp.ones((len(observation), self.env.num_actions), bool)
        root = self.root_from_observation(variables, observation, legal)
        return root.prior_logits, root.value

    def value_unit(self, variables: Variables) -> Array | float:
        """Returns the value that search's constants, such as `c_puct`, take for 1."""
        return 1.0

    def search(
        self,
        variables: Variables,
        states: State,
        keys: Array,
        config: SearchConfig,
        exploration: Exploration | None = None,
        fast: Array | None = None,
    ) -> Decision:
        """Chooses moves. Self-play, Reanalyse, evaluation and play all search through it.

        To change the rules inside the tree, write a `SearchPolicy` instead.

        Args:
            variables: the weights.
            states: `[B]` positions. Evaluate them with `evaluate`.
            keys: `[B]` random keys.
            config: the `search` or `play` section.
            exploration: the `selfplay` section, if the search is to explore.
            fast: `[]`, under `selfplay.fast_share`: whether these searches are short.

        Returns:
            Each search's `action [B]`, `policy [B, A]`, `value [B]` and `tree`. An agent that
            does not search draws from its policy if it explores, and otherwise plays the mode.
        """
        root, choices = self.evaluate(variables, states), self.choices(config, states)
        if not self.searches:
            return policies.follow(self.env, keys, root, choices, explores=exploration is not None)
        root = root.replace(prior_logits=mask(root.prior_logits, self.candidates(config, states)))
        planner = self.planner(variables, config, exploration, fast)
        return planner.plan(keys, root, None if self.env.action_vectors else choices)

    def goes_by_rounds(self, config: SearchConfig) -> bool:
        """Returns whether its search under this section evaluates a whole round at once."""
        slots = policies.slots(self.env, config)
        return self.searches and make_policy(config).goes_by_rounds(slots)

    def action_of(self, decision: Decision, slots: Array) -> Array:
        """Returns the game's actions in `slots [B]` of the roots: those numbers, or vectors."""
        if self.env.action_vectors and decision.tree is not None:
            return sampled.root_actions(decision.tree, slots)
        return slots

    def policy_target(self, decision: Decision) -> Array:
        """Returns the target `[B, A]` that the policy learns from a search."""
        if (space := self.env.action_vectors) and decision.tree is not None:
            return policies.statistics(space, sampled.root_actions(decision.tree), decision.policy)
        return decision.policy

    def evaluate(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        """Returns `root`, checked, for positions that may be replayed ones."""
        if isinstance(seen := states.data, Seen):
            root_of = partial(self.root_from_observation, variables, seen.observation, states.legal)
            if seen.memory is None:
                return root_of()
            if not _takes(self.root_from_observation, "memory"):
                raise breach(
                    self.root_from_observation,
                    "the agent has a memory, so add the argument `memory=None`, and pass it on",
                )
            return root_of(memory=seen.memory)
        root, shape = self.root(variables, states), states.legal.shape
        of_value = len(states.legal), *players.value_shape(self.env.num_players)
        check_shapes(self.root, logits=(root.prior_logits, shape), value=(root.value, of_value))
        return root

    def candidates(self, config: SearchConfig, states: State) -> Array:
        """Returns the moves `[B, A]` that the root searches, which may leave out a pass."""
        return self.choices(config, states) if config.passing == "settled" else states.legal

    def choices(self, config: SearchConfig, states: State) -> Array:
        """Returns the moves `[B, A]` that the agent allows itself."""
        if isinstance(states.data, Seen) and config.passing == "settled":
            return states.legal
        return jax.vmap(partial(passing.choices, self.env, config))(states)

    def planner(
        self,
        variables: Variables,
        config: SearchConfig,
        exploration: Exploration | None = None,
        fast: Array | None = None,
    ) -> Planner:
        """Returns the agent's search, for roots that are evaluated already and need not be real."""
        solvable = self.knows_rules and self.env.solvable and self.config.train.discount == 1
        solvable &= config.passing == "free"  # or a proof could rest on a pass that is held back
        recurrent: LaneRecurrent = partial(self.checked_recurrent, variables)
        if config.pass_playouts:
            recurrent = passing.with_playouts(self.env, recurrent)
        draw = None
        if space := self.env.action_vectors:
            draw = partial(policies.draw, space, config, explores=exploration is not None)
        policy = make_policy(
            config, exploration=exploration, fast=fast, unit=self.value_unit(variables)
        )
        return Planner(policy, recurrent, chance=self.chance(variables), prove=solvable, draw=draw)

    def search_policy(
        self,
        variables: Variables,
        config: SearchConfig,
        exploration: Exploration | None = None,
        fast: Array | None = None,
    ) -> SearchPolicy | None:
        """Returns the rules that `config.policy` names, or None if the agent does not search."""
        return self.planner(variables, config, exploration, fast).policy if self.searches else None

    def chance(self, variables: Variables) -> Chance | None:
        """Returns how search meets the outcomes of a move, if `recurrent` can give several."""
        return chance_in(self.env, previews=self.values_previews) if self.knows_rules else None

    def outcome_of(
        self, variables: Variables, before: State, action: Array, after: State
    ) -> Array | None:
        """Returns the `outcomes [B]` with which `recurrent` follows these real moves.

        None means that the keys which made the moves are enough.
        """
        return None

    def checked_recurrent(
        self,
        variables: Variables,
        keys: Array,
        actions: Array,
        embedding: Any,
        outcomes: Array | None = None,
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Calls `recurrent`, with `outcomes` only if there are any, and checks what it returns."""
        recurrent = partial(self.recurrent, variables, keys, actions, embedding)
        if outcomes is not None and not _takes(self.recurrent, "outcomes"):
            raise breach(
                self.recurrent,
                "chance's outcomes are listed here, so add the argument `outcomes=None`, and pass "
                "it on to `super().recurrent`",
            )
        step, after = recurrent() if outcomes is None else recurrent(outcomes=outcomes)
        by_player = players.value_shape(self.env.num_players)
        if by_player and not isinstance(step, StepOutput):
            raise breach(self.recurrent, "three players or more need a zerojax.search.StepOutput")
        check_shapes(
            self.recurrent,
            logits=(step.prior_logits, (len(keys), self.env.num_actions)),
            reward=(step.reward, (len(keys), *by_player)),
            discount=(step.discount, (len(keys),)),
            value=(step.value, (len(keys), *by_player)),
        )
        check_alike(self.recurrent, "embedding", after, embedding, dtypes=False)
        return step, after


def _takes(function: Any, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(x.name == keyword or x.kind is x.VAR_KEYWORD for x in parameters)


def _check_search(config: Config, env: Env, *, knows_rules: bool) -> None:
    if config.hosted and knows_rules:
        raise InputError(
            f"{config.agent.name} searches by stepping copies of the game on the device, and a "
            f"{config.env.name} environment can neither be copied nor run there. "
            "Set agent.name=muzero, which searches in a model that it learns."
        )
    if env.hidden_information and knows_rules:
        raise InputError(
            f"This game has hidden information, which {config.agent.name}'s search would see "
            "when it steps the rules. Set agent.name=muzero, which sees only observations. "
            + (_TO_REMEMBER if env.num_players == 1 else NO_EQUILIBRIUM)
        )
    for name, search in (("search", config.search), ("play", config.play)):
        policy_class(search)
        if search.pass_playouts and (env.pass_action is None or not knows_rules):
            raise InputError(
                f"{name}.pass_playouts needs a game with a pass, and an agent that knows its "
                "rules. Set it to false."
            )
