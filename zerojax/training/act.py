"""Self-play. Games carry on from one call to the next, and restart as they end."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.agents import Agent, Mean
from zerojax.agents.base import Variables
from zerojax.envs.episodes import Game, advance, open_at_random, random_action, select
from zerojax.search.planner import Decision
from zerojax.search.tree import ROOT
from zerojax.training import parallel
from zerojax.training.replay import Step


def new_game(agent: Agent, key: Array) -> Game:
    """One game, after its random opening."""
    return open_at_random(agent.env, key, 0, agent.config.selfplay.random_opening)[0]


def keeps_states(agent: Agent) -> bool:
    """Whether the replay must hold whole states, to evaluate old positions again."""
    train = agent.config.train
    return agent.knows_rules and bool(train.reanalyse or train.target_period)


def act(
    agent: Agent, variables: Variables, games: Game, key: Array
) -> tuple[Game, Step, dict[str, Mean]]:
    """Plays `selfplay.steps` moves in each lane. The steps come back as `[lanes, time]`."""
    config = agent.config

    def move(games: Game, key: Array) -> tuple[Game, Any]:
        lane_keys = parallel.global_keys(key, len(games.moves))
        search_keys, move_keys = jax.vmap(jax.random.split, out_axes=1)(lane_keys)
        decision = agent.search(variables, games.state, search_keys, config.search, config.selfplay)
        games, step, totals = jax.vmap(partial(_play, agent))(games, decision, move_keys)
        return games, (step, totals)

    games, (steps, (lengths, scores)) = jax.lax.scan(
        move, games, jax.random.split(key, config.selfplay.steps)
    )
    ended = steps.terminated | steps.truncated
    metrics = {"game_length": Mean.of(lengths, ended)}
    if agent.env.num_players == 1:
        metrics["return"] = Mean.of(scores, ended)
    else:
        metrics["first_player_wins"] = Mean.of(scores > 0, ended)
        metrics["draws"] = Mean.of(scores == 0, ended)
    return games, jax.tree.map(lambda x: x.swapaxes(0, 1), steps), metrics


def _play(agent: Agent, game: Game, decision: Decision, key: Array) -> tuple[Game, Step, Any]:
    """One move of one lane: the next game, the step to store, and the game's length and score."""
    env, state = agent.env, game.state
    explore_key, step_key, reset_key = jax.random.split(key, 3)
    action = _explore(agent, game, decision, explore_key)
    after = advance(env, game, action, step_key)

    # A game that was cut off spends one more step, to store its last position and value.
    cut = state.truncated
    terminated = after.state.terminated & ~cut
    step = Step(
        observation=env.observe(state, state.player).ravel(),
        legal=state.legal,
        mover=state.player,
        action=action,
        reward=jnp.where(cut, 0.0, after.state.rewards[state.player]),
        terminated=terminated,
        truncated=cut,
        explored=action != decision.action,
        has_outcome=jnp.bool(True),
        policy=decision.policy,
        value=jnp.where(cut, decision.tree.raw_values[ROOT], decision.value),
        state=state if keeps_states(agent) else None,
    )
    totals = select(cut, (game.moves, game.score), (after.moves, after.score))
    return select(terminated | cut, new_game(agent, reset_key), after), step, totals


def _explore(agent: Agent, game: Game, decision: Decision, key: Array) -> Array:
    config, action = agent.config.selfplay, decision.action
    by_visits, coin, at_random = jax.random.uniform(key, (3,))
    if agent.config.search.policy == "puct":  # Gumbel's choice is a sample already
        sampled = random_action(decision.policy, by_visits)
        action = jnp.where(game.moves < config.sampled_moves, sampled, action)
    return jnp.where(coin < config.random_moves, random_action(game.state.legal, at_random), action)
