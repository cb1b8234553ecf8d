"""Anything that can choose a move in each of a batch of positions."""

import math
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.agents import Agent, Variables
from zerojax.agents.remembering import memory_after, with_memory
from zerojax.envs import Env, State
from zerojax.envs.episodes import playouts, random_move
from zerojax.envs.hosted import require_rules
from zerojax.envs.registry import env_from_config, require_fair_search, require_result, rules_of
from zerojax.envs.settings import EnvConfig
from zerojax.errors import InputError, check_range
from zerojax.evaluation.external import TIMEOUT, ExternalPlayer
from zerojax.guests import load, registry
from zerojax.players import value_shape
from zerojax.runtime import machine
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent
from zerojax.runtime.search_budget import search_bytes, simulations_of
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.search import PUCT, is_legal, root_actions
from zerojax.search.in_rules import chance_in, evaluated, step_in_rules
from zerojax.search.planner import plan, tree_bytes
from zerojax.search.settings import MAX_SIMULATIONS
from zerojax.training import parallel

MoveFn = Callable[[State, Array], Array]
"""A function from positions `[B]`, and a key for each, to actions."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bound:
    """A `partial` that is a pytree. It calls `function(*static, *traced, *arguments)`.

    Two that differ only in the arrays of `traced`, such as weights, share a compiled program.
    """

    function: Callable = field(metadata={"static": True})
    static: tuple[Hashable, ...] = field(default=(), metadata={"static": True})
    traced: tuple[Any, ...] = ()

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*self.static, *self.traced, *arguments)


class Player(NamedTuple):
    """A player whose moves are computed on the device."""

    move: MoveFn
    deterministic: bool
    bytes_a_game: int = 0
    iteration: int | None = None  # of an agent's weights
    devices: int = 1  # a batch's size must be a multiple of this
    env: Env | None = None  # the game as it sees it, whose `env.bins` may be its own
    memory_size: int = 0
    remember: Bound | None = None  # `memory_after`, of positions and actions, if it has a memory


AnyPlayer = Player | ExternalPlayer


def agent_player(trained: TrainedAgent, simulations: int | None = None) -> Player:
    """Returns a player that searches as its `play` config says. 0 simulations is the network."""
    agent, simulations = trained.agent, simulations_of(trained.agent, simulations)
    weights = (jax.device_put(trained.variables),)
    return Player(
        move=Bound(_agent_move, (agent, simulations), weights),
        deterministic=True,
        bytes_a_game=search_bytes(agent, simulations),
        iteration=trained.spent.iteration,
        env=agent.env,
        memory_size=agent.memory_size,
        remember=Bound(_memory_after, (agent,), weights) if agent.memory_size else None,
    )


def move_and_remember(
    env: Env, move: MoveFn, remember: Bound | None, states: State, memory: Any, keys: Array
) -> tuple[Array, Array | None]:
    """Returns a player's moves in these positions, and any memory after them."""
    if remember is None:
        return move(states, keys), None
    actions = move(shown := _with_memory(env, states, memory), keys)
    return actions, remember(shown, actions)


def random_player(env: Env) -> Player:
    return Player(Bound(_random_move, (env,)), deterministic=False, env=env)


def spread_player(trained: TrainedAgent, devices: Sequence[Any]) -> Player:
    """Returns an `agent_player` that shares each batch out between devices."""
    player = agent_player(trained)
    if len(devices) == 1:
        return player
    search = partial(_move_in_shares, tuple(devices), parallel.whole_on_each(player.move, devices))
    return player._replace(move=lambda *rows: search(rows), devices=len(devices))


def make_players(
    sources: Sequence[AgentSource],
    game: EnvConfig | None,
    simulations: int | None,
    timeout: float = TIMEOUT,
) -> tuple[Env, list[AnyPlayer]]:
    """Returns a game and its players: agents, `random`, `rollout:N` or other programs."""
    loaded = [source if is_baseline(source) else load_agent(source) for source in sources]
    agents = [x.agent for x in loaded if isinstance(x, TrainedAgent)]
    for agent in agents:
        require_rules(agent.env, "A match")
    games = [agent.config.env for agent in agents] + ([game] if game else [])
    if not games:
        raise InputError("None of these players is an agent, so name the game with --game.")
    for other in games:
        if rules_of(other) != (rules := rules_of(games[0])):
            raise InputError(f"The players' games differ: {rules} and {rules_of(other)}.")
    env = agents[0].env if agents else env_from_config(games[0])
    require_result(env)
    if env.num_players == 1:
        raise InputError(
            f"A match needs a game of two players or more, and {games[0].name} has one. "
            "Judge it with `zerojax eval AGENT --episodes N`."
        )

    def player(source: AgentSource) -> AnyPlayer:
        if isinstance(source, TrainedAgent):
            return agent_player(source, simulations)
        kind, colon, command = os.fspath(source).partition(":")
        if colon and kind in _engines():
            return load(_engines()[kind])(command, env, timeout)
        return _baseline(os.fspath(source), env)

    return env, [player(source) for source in loaded]


@contextmanager
def running(players: Sequence[AnyPlayer]) -> Iterator[None]:
    """Ends the players that are other programs, whatever happens."""
    with ExitStack() as stack:
        for player in players:
            if isinstance(player, ExternalPlayer):
                stack.callback(player.close)
        yield


def batch_size(players: Sequence[Player], games: int) -> int:
    """Returns how many of `games` to search at once: about a gigabyte of trees, in even batches."""
    each = max([1, *(player.bytes_a_game for player in players)])
    machine.require_memory({"the search tree: use fewer simulations": each})
    most = max(1, min(2**30 // each, 256 if jax.default_backend() == "cpu" else 4096))
    return math.ceil(games / math.ceil(games / most))


def is_baseline(source: object) -> bool:
    kinds = ("random", "rollout", *_engines())
    return isinstance(source, str) and source.partition(":")[0] in kinds


def _engines() -> dict[str, str]:
    return {form.partition(":")[0]: name for form, name in registry().players.items()}


def _baseline(name: str, env: Env) -> Player:
    if name == "random":
        return random_player(env)
    count = name.removeprefix("rollout:")
    if not count.isdecimal():
        forms = ["random", "rollout:N", *registry().players]
        raise InputError(f"'{name}' is no player. Write one of: {', '.join(forms)}.")
    if env.hidden_information:
        raise InputError("rollout:N would see this game's hidden information. Play against random.")
    check_range("The N of rollout:N", simulations := int(count), 1, MAX_SIMULATIONS)
    require_fair_search(env)
    node_bytes = machine.size_in_bytes(jax.eval_shape(env.init, jax.random.key(0)))
    slots = env.num_actions
    if env.action_vectors:
        slots = _rollout_samples(simulations)
        node_bytes += 4 * slots * env.action_vectors.parts
    return Player(
        move=Bound(_rollout_move, (env, simulations)),
        deterministic=False,
        bytes_a_game=tree_bytes(simulations, slots, node_bytes),
        env=env,
    )


@partial(jax.jit, static_argnums=(0, 1))
def _agent_move(
    agent: Agent, simulations: int, variables: Variables, states: State, keys: Array
) -> Array:
    config = replace(agent.config.play, simulations=simulations)
    decision = agent.search(variables, states, keys, config)
    return agent.action_of(decision, decision.action)


_with_memory = jax.jit(with_memory, static_argnums=0)
_memory_after = jax.jit(memory_after, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def _move_in_shares(devices: tuple[Any, ...], move: MoveFn, rows: tuple[State, Array]) -> Array:
    return parallel.on_shares(lambda move, rows: move(*rows), devices)(move, rows)


@partial(jax.jit, static_argnums=0)
def _random_move(env: Env, states: State, keys: Array) -> Array:
    return jax.vmap(partial(random_move, env))(states.legal, keys)


@partial(jax.jit, static_argnums=(0, 1))
def _rollout_move(env: Env, simulations: int, states: State, keys: Array) -> Array:
    """Searches by PUCT with a flat prior and one random playout a leaf.

    Like UCT, it tries every move once. Where actions are vectors, a node has a sample of them.
    """

    def recurrent(
        keys: Array, actions: Array, states: State, outcomes: Array | None = None
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        _, playout_keys = jax.vmap(jax.random.split, out_axes=1)(keys)

        def evaluate(leaves: State) -> mctx.RootFnOutput:
            values = playouts(env, leaves, playout_keys)
            return evaluated(leaves, jnp.zeros(leaves.legal.shape), values)

        return step_in_rules(env, evaluate, keys, actions, states, outcomes)

    def draw(key: Array, logits: Array, *, at_root: bool) -> tuple[Array, Array]:
        keys = jax.random.split(key, _rollout_samples(simulations))
        return jax.vmap(partial(random_move, env, is_legal(logits)))(keys), jnp.zeros(len(keys))

    policy = PUCT(
        simulations=simulations,
        c_puct=2.0,
        unvisited_value=1.0,
        unvisited_from_parent=False,
    )
    values = jnp.zeros((len(keys), *value_shape(env.num_players)))
    root = evaluated(states, jnp.zeros(states.legal.shape), values)
    search = partial(plan, policy, keys, root, recurrent, chance=chance_in(env))
    if not env.action_vectors:
        return search(prove=env.solvable).action
    decision = search(draw=draw)
    return root_actions(decision.tree, decision.action)


def _rollout_samples(simulations: int) -> int:
    """Returns how many vectors `rollout:N` draws at a node, which is about 2√N."""
    return math.isqrt(4 * simulations)
