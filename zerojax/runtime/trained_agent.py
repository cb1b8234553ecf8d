"""An agent with its weights: what `load_agent` returns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from zerojax import players
from zerojax.agents import Agent, Variables
from zerojax.agents.policies import probabilities
from zerojax.agents.remembering import blank_memories, memory_after, with_memory
from zerojax.agents.searching import state_data
from zerojax.config import Config
from zerojax.envs import Env, State
from zerojax.envs.contract import blank_action
from zerojax.envs.episodes import is_over
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError, check_seed
from zerojax.runtime.machine import programs, require_memory
from zerojax.runtime.position import Position
from zerojax.runtime.search_budget import search_bytes, simulations_of
from zerojax.runtime.storage import by_name, sha256
from zerojax.search import mask

_APART_FROM_THE_GAME = 2**31 + 1  # a game with the same seed draws from smaller numbers


class Spent(NamedTuple):
    """How far a run has come. It is counted on the host, where nothing overflows."""

    iteration: int = 0
    frames: int = 0
    seconds: float = 0.0

    def share_of(self, config: Config) -> float:
        """Returns the share of a config's budget that this is, up to 1."""
        run = config.run
        if run.iterations:
            return min(1.0, self.iteration / run.iterations)
        if run.frames:
            return min(1.0, self.frames / run.frames)
        assert run.minutes
        return min(1.0, self.seconds / (60 * run.minutes)) if self.iteration else 0.0


class Choice(NamedTuple):
    """The result of one search, for the player to move."""

    action: int | np.ndarray  # a vector, for a `ControlEnv`
    policy: np.ndarray  # [A] probabilities; 0 for an illegal action
    value: float  # the Q of `action`


@dataclass(frozen=True)
class TrainedAgent:
    """An agent with its weights.

    Shapes use `B` for a batch and `A` for actions. Values are for the player to move.

    Attributes:
        agent: the algorithm, whose methods are pure.
        variables: the weights, a pytree.
        spent: how far the run had come.
        notes: arrays about the data that it was trained on.
    """

    agent: Agent
    variables: Variables
    spent: Spent
    notes: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def config(self) -> Config:
        return self.agent.config

    @property
    def env(self) -> Env:
        return self.agent.env

    @property
    def params_sha256(self) -> str:
        return sha256(by_name(self.variables["params"]))

    def predict(
        self,
        observations: ArrayLike,
        legal: ArrayLike | None = None,
        memory: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Runs the network, with no search.

        Args:
            observations: `[B, ...]`, as the player to move sees each position.
            legal: `[B, A]`. Without it, illegal actions get some of the probability too.
            memory: `[B, M]`, for an agent that has one, as in `search`.

        Returns:
            The policy's probabilities `[B, A]`, and the values `[B]`.
        """
        given = (None if x is None else np.asarray(x) for x in (observations, legal, memory))
        return jax.device_get(_predict(self.agent, self.variables, *given))

    def apply(
        self,
        variables: Variables,
        observations: Array,
        legal: Array | None = None,
        memory: Array | None = None,
    ) -> tuple[Array, Array]:
        """Returns what `predict` does, as a pure function for your own `jit`, `vmap` or `grad`."""
        return _predict(self.agent, variables, observations, legal, memory)

    def blank_memory(self) -> np.ndarray | None:
        """Returns the memory `[M]` with which an episode starts, or None if the agent has none."""
        return jax.device_get(blank_memories(self.agent))

    def remember(
        self, memory: ArrayLike | None, position: Position | State | ArrayLike, action: ArrayLike
    ) -> np.ndarray | None:
        """Takes the memory one move further. An agent that has none returns None.

        Args:
            memory: from `blank_memory`, or from this method after the move before.
            position: as for `search`.
            action: the one that was made there, whoever chose it.

        Returns:
            The memory with which to search the next position.
        """
        state, like = self._state(position), blank_action(self.env)
        _check_shape("action", action := np.asarray(action, like.dtype), like.shape)
        return jax.device_get(_remember(self.agent, self.variables, state, _floats(memory), action))

    def new_game(self, seed: int = 0) -> Position:
        """Returns the start of the agent's game. The seed decides any chance in it."""
        return Position.start(self.env, seed)

    def search(
        self,
        position: Position | State | ArrayLike,
        *,
        legal: ArrayLike | None = None,
        memory: ArrayLike | None = None,
        simulations: int | None = None,
        seed: int = 0,
    ) -> Choice:
        """Searches one position, as the agent's `play.*` keys say.

        Args:
            position: a `Position` or a `State`, with no batch axis. For an agent with a learned
                model, or an environment outside JAX, an observation will do.
            legal: `[A]`, the actions to choose among. By default all that the position allows.
            memory: for an agent with `model.memory`, what `remember` made of the episode so far.
            simulations: by default `play.simulations`. 0 is the network alone.
            seed: breaks ties, and decides the chance inside the search.

        Returns:
            The `action`, the search's `policy [A]`, and the `value`.
        """
        check_seed(seed)
        simulations, state = simulations_of(self.agent, simulations), self._state(position)
        tree = {"the search tree: use fewer simulations": search_bytes(self.agent, simulations)}
        require_memory(tree)
        if legal is not None:
            _check_shape("legal", np.asarray(legal), np.shape(state.legal))
            state = state._replace(legal=state.legal & np.asarray(legal, bool))
        if is_over(state) or not state.legal.any():
            raise InputError("There is no move to choose: the game is over, or none is legal.")
        programs.free_if_many()
        action, policy, value = _search(
            self.agent, simulations, self.variables, state, _floats(memory), seed
        )
        return Choice(
            np.asarray(action) if action.ndim else int(action), np.asarray(policy), float(value)
        )

    def _state(self, position: Any) -> State:
        env, no = self.env, np.bool_(False)
        state = position.state if isinstance(position, Position) else position
        if isinstance(state, State):
            _check_shape("position's legal", state.legal, (env.num_actions,))
            return state
        if self.agent.knows_rules and not self.config.hosted:
            raise InputError(
                "This agent searches in the game's rules, so it needs more than an observation. "
                "Give it a position from `new_game`, or a State."
            )
        spec, legal = observation_spec(env), np.ones(env.num_actions, bool)
        _check_shape("observation", observation := np.asarray(position), spec.shape)
        data = state_data(self.config, observation.astype(spec.dtype))
        rewards = np.zeros(env.num_players, np.float32)
        return State._make([data, np.int32(0), legal, rewards, no, no])


@jax.jit(static_argnums=0)
def _predict(
    agent: Agent,
    variables: Variables,
    observations: Array,
    legal: Array | None,
    memory: Array | None,
) -> tuple[Array, Array]:
    spec = observation_spec(agent.env)
    _check_shape("observations", observations, (None, *spec.shape))
    if not jnp.issubdtype(observations.dtype, jnp.floating):  # a float may be for its gradient
        observations = observations.astype(spec.dtype)
    _check_memory(agent, memory, len(observations))
    if memory is None:
        logits, values = agent.predict(variables, observations)
    else:
        every = jnp.ones((len(observations), agent.env.num_actions), bool)
        root = agent.root_from_observation(variables, observations, every, memory=memory)
        logits, values = root.prior_logits, root.value
    value = players.of_mover(values, logits[:, 0])
    if legal is not None:
        _check_shape("legal", legal, logits.shape)
        logits = mask(logits, legal)
    return probabilities(agent.env, logits), value


@jax.jit(static_argnums=(0, 1))
def _search(
    agent: Agent, simulations: int, variables: Variables, state: State, memory: Any, seed: int
) -> tuple[Array, Array, Array]:
    states = _as_batch(agent, state, memory)
    keys = jax.random.fold_in(jax.random.key(seed), _APART_FROM_THE_GAME)[None]
    config = replace(agent.config.play, simulations=simulations)
    decision = agent.search(variables, states, keys, config)
    action, policy = agent.action_of(decision, decision.action), agent.policy_target(decision)
    return action[0], policy[0], decision.value[0]


@jax.jit(static_argnums=0)
def _remember(agent: Agent, variables: Variables, state: State, memory: Any, action: Array) -> Any:
    after = memory_after(agent, variables, _as_batch(agent, state, memory), action[None])
    return None if after is None else after[0]


def _as_batch(agent: Agent, state: State, memory: Array | None) -> State:
    _check_memory(agent, memory)
    return with_memory(agent.env, *jax.tree.map(lambda x: x[None], (state, memory)))


def _floats(memory: ArrayLike | None) -> np.ndarray | None:
    return None if memory is None else np.asarray(memory, np.float32)


def _check_memory(agent: Agent, memory: Array | None, *batch: int) -> None:
    if memory is None and agent.memory_size:
        raise InputError(
            "This agent remembers its episode, so give it `memory`. Start from `blank_memory()`, "
            "and call `remember` after each move."
        )
    if memory is not None:
        _check_shape("memory", memory, (*batch, agent.memory_size))


def _check_shape(name: str, given: Any, shape: tuple[int | None, ...]) -> None:
    try:
        chex.assert_shape(given, shape)
    except AssertionError:
        wanted = ", ".join("B" if size is None else str(size) for size in shape)
        raise InputError(f"The {name} must be [{wanted}], not {list(given.shape)}.") from None
