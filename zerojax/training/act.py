"""Self-play. Games carry on from one call to the next, and restart as they end."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax import players
from zerojax.agents import Agent, Mean, Move, Step, Variables, keeping, passing
from zerojax.agents.keeping import Kept
from zerojax.agents.precision import narrowed
from zerojax.agents.remembering import MEMORY, blank_memories, memory_after, with_memory
from zerojax.contracts import breach, check_shapes
from zerojax.envs import State
from zerojax.envs.contract import blank_action
from zerojax.envs.episodes import Game, advance, open_at_random, random_action, select
from zerojax.search.planner import Decision
from zerojax.search.policy import SearchPolicy
from zerojax.search.tree import put
from zerojax.training import parallel, resignation, storing

Record = Callable[[Variables, Move], dict[str, Any]]

MOVES = "moves"  # the loop's name in a compiled program and in a profile
_OPENED_AT_ONCE = 1 / 8  # of the lanes; seldom do more games end on one move
_TAKEN = (*Step._fields, "game", "outcome", "zerojax", MEMORY)


def new_game(agent: Agent, key: Array) -> Game:
    """Returns one game, after its random opening."""
    config = agent.config.selfplay
    game, _ = open_at_random(agent.env, key, 0, config.random_opening)
    game = game._replace(state=agent.env.for_self_play(game.state, jax.random.fold_in(key, 2**21)))
    game = game._replace(memory=blank_memories(agent))
    if config.resign_below is None:
        return game
    return game._replace(watch=resignation.new_watch(config, jax.random.fold_in(key, 2**20)))


def keeps_states(agent: Agent) -> bool:
    """Returns whether the replay must hold whole states, to evaluate old positions again."""
    train, has_states = agent.config.train, agent.knows_rules and not agent.config.hosted
    return has_states and bool(train.reanalyse or train.target_period)


def act(
    agent: Agent, variables: Variables, games: Game, key: Array, record: Record | None = None
) -> tuple[Game, Step, dict[str, Mean]]:
    """Plays `selfplay.steps` moves in each lane. The steps come back as `[lanes, time]`.

    `record` stands in for the agent's.
    """
    selfplay, searching = agent.config.selfplay, narrowed(agent, variables, games.state)

    def move(carry: tuple[Game, Kept | None], key: Array) -> tuple[Any, Any]:
        games, kept = carry
        step, decision, keys, kept, memory = choose(agent, searching, games, key, kept)
        following, step, after, metrics = jax.vmap(partial(_play, agent))(
            games._replace(memory=memory), step, decision, keys[:, 0]
        )
        made = Move(games.state, decision, step.action, after, games.memory)
        extras = recorded(record or agent.record, variables, made)
        ended = step.terminated | step.truncated
        following = _restarted(agent, following, ended, keys[:, 1])
        if kept is not None:
            kept = keeping.after(kept, step.action, ~ended)
        return (following, kept), (step._replace(extras=extras), metrics)

    # New weights would give other answers, so nothing is kept from one call to the next.
    keeps = keeping.pays(agent, len(games.moves), on_cpu=parallel.on_cpu())
    kept = keeping.nothing(agent, variables, games.state) if keeps else None
    keys = jax.random.split(key, selfplay.steps)
    with jax.named_scope(MOVES):
        (games, _), (steps, metrics) = jax.lax.scan(move, (games, kept), keys)
    steps = jax.tree.map(lambda x: x.swapaxes(0, 1), steps)
    return games, steps, jax.tree.map(jnp.sum, metrics)


def recorded(record: Record, variables: Variables, move: Move) -> dict[str, Any]:
    """Returns a step's extra fields, once they are checked."""
    extras, lanes = record(variables, move), len(move.action)
    for name, field in extras.items():
        if name in _TAKEN or not name.isidentifier():  # files store them beside the step's own
            raise breach(record, f"'{name}' must be an identifier, and none of {_TAKEN}")
        for x in jax.tree.leaves(field):
            check_shapes(record, **{name: (x, (lanes, *jnp.shape(x)[1:]))})
    return extras if move.memory is None else extras | {MEMORY: move.memory}


@lru_cache(maxsize=8)
def extra_fields(agent: Agent) -> dict[str, Any]:
    """Returns the shapes of what the agent records of one step."""
    config = agent.config

    def of_one_step(*, searched: bool) -> dict[str, Any]:
        keys = jax.random.split(jax.random.key(0))
        states, unread = jax.vmap(agent.env.init)(keys), cast(Any, object())
        variables, decision = unread, unread
        if searched:
            variables = agent.init(keys[0])
            decision = agent.search(variables, states, keys, config.search, config.selfplay)
        after = None if config.hosted else states
        move = Move(states, decision, blank_action(agent.env, 2), after, blank_memories(agent, 2))
        return jax.tree.map(lambda x: x[0], recorded(agent.record, variables, move))

    # Few agents record anything of their weights or their search, which take long to trace.
    with suppress(Exception):
        return jax.eval_shape(partial(of_one_step, searched=False))
    return jax.eval_shape(partial(of_one_step, searched=True))


class Choice(NamedTuple):
    """A move for each lane."""

    step: Step  # but for its result
    decision: Decision
    keys: Array  # [B, 2] to play it, and to start another game
    kept: Kept | None
    memory: Array | None  # after the move


def choose(
    agent: Agent, variables: Variables, games: Game, key: Array, kept: Kept | None = None
) -> Choice:
    """Searches in each lane, and then explores."""
    config, selfplay, state = agent.config, agent.config.selfplay, games.state
    lane_keys = parallel.global_keys(key, lanes := len(games.moves))
    search_keys, move_keys = jax.vmap(jax.random.split, out_axes=1)(lane_keys)
    # One draw for all lanes, since a batch of searches lasts as long as its longest.
    fast = jax.random.uniform(key) < selfplay.fast_share if selfplay.fast_share else None
    shown = with_memory(agent.env, state, games.memory)
    if kept is None:
        decision = agent.search(variables, shown, search_keys, config.search, selfplay, fast)
    else:
        decision, kept = keeping.search(agent, variables, kept, state, search_keys, fast)
    if agent.searches and not isinstance(decision.tree, mctx.Tree):
        raise breach(agent.search, "its tree must be an mctx.Tree")
    by_player = players.value_shape(agent.env.num_players)
    if by_player and decision.values is None:
        raise breach(agent.search, "three players or more also need the Decision's `values [B, P]`")
    has_slots = decision.tree is not None or not agent.env.action_vectors
    check_shapes(
        agent.search,
        action=(decision.action, (lanes,) if has_slots else blank_action(agent.env, lanes).shape),
        policy=(target := agent.policy_target(decision), state.legal.shape),
        value=(decision.value, (lanes,)),
        values=(value := storing.stored_value(decision), (lanes, *by_player)),
    )
    keys = jax.vmap(partial(jax.random.split, num=3))(move_keys)
    policy = agent.search_policy(variables, config.search, selfplay, fast)
    slot = decision.action
    if has_slots:
        slot = jax.vmap(partial(_explore, agent, policy))(games, decision, keys[:, 0])
    # With no state to ask, Reanalyse could not tell which moves this search was denied.
    forgets = config.train.reanalyse and not keeps_states(agent)
    observation = jax.vmap(agent.env.observe)(state, state.player)
    step = Step(
        observation=storing.stored(agent.env, observation).reshape(lanes, -1),
        legal=agent.candidates(config.search, state) if forgets else state.legal,
        mover=state.player,
        action=agent.action_of(decision, slot),
        reward=jnp.zeros(value.shape),
        terminated=jnp.zeros(lanes, bool),
        truncated=state.truncated,
        explored=(slot != decision.action).reshape(lanes, -1).any(1),
        has_policy=jnp.full(lanes, True if fast is None else ~fast),
        has_outcome=jnp.ones(lanes, bool),
        policy=target,
        value=select(state.truncated, decision.raw_value, value),
    )
    memory = memory_after(agent, variables, shown, step.action)
    return Choice(step, decision, keys[:, 1:], kept, memory)


def _play(
    agent: Agent, game: Game, step: Step, decision: Decision, key: Array
) -> tuple[Game, Step, State, dict[str, Mean]]:
    """Makes one lane's move. Returns the game after it, the step, its result and metrics."""
    env, state, threshold = agent.env, game.state, agent.config.selfplay.resign_below
    after, resigns = advance(env, game, step.action, key), jnp.bool(False)
    result = after.state
    if threshold is not None:
        watch, resigns = resignation.consider(threshold, game.watch, state.player, decision)
        resigns &= ~result.terminated
        after = select(resigns, _resigned(game), after)._replace(watch=watch)

    # A game that was cut off spends one more step, to store its last position and value.
    cut = state.truncated
    terminated = after.state.terminated & ~cut
    step = step._replace(
        reward=jnp.where(cut, 0.0, players.from_seats(after.state.rewards, state.player)),
        terminated=terminated,
        state=state,
    )
    ended = terminated | cut
    metrics = _metrics(agent, select(cut, game, after), ended, resigns & ~cut)
    if env.num_players == 1:
        metrics["reward_per_frame"] = Mean.of(step.reward, ~cut)
    return after, step, result, metrics


def _restarted(agent: Agent, games: Game, ended: Array, keys: Array) -> Game:
    """Returns the games, with a new one in each lane whose game has ended.

    On a CPU only those play a random opening. An accelerator would wait for the host to count them.
    """
    start, lanes = jax.vmap(partial(new_game, agent)), len(ended)
    if not (agent.config.selfplay.random_opening and parallel.on_cpu()):
        return select(ended, start(keys), games)

    def start_some(carry: tuple[Game, Array]) -> tuple[Game, Array]:
        (lane,) = jnp.nonzero(carry[1], size=math.ceil(_OPENED_AT_ONCE * lanes), fill_value=lanes)
        new = start(keys.at[lane].get(mode="clip")), False
        return jax.tree.map(lambda x, value: put(x, value, lane), carry, new)

    return jax.lax.while_loop(lambda carry: carry[1].any(), start_some, (games, ended))[0]


def _explore(
    agent: Agent, policy: SearchPolicy | None, game: Game, decision: Decision, key: Array
) -> Array:
    by_policy, coin, at_random = jax.random.uniform(key, (3,))
    choices = passing.choices(agent.env, agent.config.search, game.state)
    if agent.env.action_vectors:
        assert decision.tree is not None
        choices = ~decision.tree.root_invalid_actions
    chances = jnp.zeros(choices.shape)
    if policy:
        chances = policy.explore(decision.action, decision.policy, choices, game.moves)
        check_shapes(policy.explore, result=(chances, choices.shape))
    chances = jnp.where(choices, chances, 0)
    chances = jnp.where(chances.any(), chances, jax.nn.one_hot(decision.action, len(chances)))
    is_random = coin < agent.config.selfplay.random_moves
    return random_action(
        jnp.where(is_random, choices, chances), jnp.where(is_random, at_random, by_policy)
    )


def _resigned(game: Game) -> Game:
    rewards = jnp.where(jnp.arange(2) == game.state.player, -1.0, 1.0)
    state = game.state._replace(rewards=rewards, terminated=jnp.bool(True))
    return game._replace(state=state, score=game.score + rewards[0])


def _metrics(agent: Agent, game: Game, ended: Array, resigned: Array) -> dict[str, Mean]:
    values = {"game_length": game.moves}
    if agent.env.num_players == 1:
        values["return"] = game.score
    elif agent.env.num_players > 2:
        values["first_player_return"] = game.score[0]
    else:
        values |= {"first_player_wins": game.score > 0, "draws": game.score == 0}
    metrics = {name: Mean.of(x, ended) for name, x in values.items()}
    if game.watch is not None:
        wrong, tested = resignation.verdict(game.watch, game.score)
        metrics["resigned"] = Mean.of(resigned, ended)
        metrics["false_resignations"] = Mean.of(wrong, ended & tested)
    return metrics
