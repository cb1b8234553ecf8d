"""The fixed test by which a run measures its strength: a match, or episodes of one player."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import jax
import numpy as np

from zerojax.agents import Agent
from zerojax.evaluation.arena import Played, Score, default_opening, play_games
from zerojax.evaluation.episodes import RANDOM_MOVES, play_episodes, random_returns
from zerojax.evaluation.external import ExternalPlayer
from zerojax.evaluation.host_episodes import play_on_host
from zerojax.evaluation.loops import CompiledLoop
from zerojax.evaluation.players import (
    AnyPlayer,
    Player,
    agent_player,
    make_players,
    random_player,
    running,
)
from zerojax.runtime import hosts
from zerojax.runtime.hosted.host import HostEnv
from zerojax.runtime.machine import require_memory
from zerojax.runtime.search_budget import search_bytes
from zerojax.runtime.trained_agent import TrainedAgent


class PeriodicEvaluation:
    """A run's test. It always has the same seed, so that two results differ only by the learner.

    Each of the run's `devices` plays a share of the games, unless the opponent is another program.
    """

    def __init__(self, agent: Agent, devices: Sequence[Any]) -> None:
        self._config, self._env = agent.config.eval, agent.env
        self._loop = CompiledLoop(devices)
        self._opponent: AnyPlayer | None = None
        tree = search_bytes(agent, self._config.simulations)
        if agent.env.num_players > 1:
            _, (self._opponent,) = make_players([self._config.opponent], agent.config.env, None)
            tree = max(tree, self._opponent.bytes_a_game)
        require_memory({"a match's search: lower eval.simulations": tree})

    def measure(self, trained: TrainedAgent) -> dict[str, float]:
        """Returns the learner's mean return, or its share of the points in the games played out."""
        learner, games = agent_player(trained, self._config.simulations), self._config.games
        if isinstance(self._opponent, ExternalPlayer):
            with running([self._opponent]):
                score = Score.of(self._match(learner, games=games))
            row = {"eval_score": score.points / score.games} if score.games else {}
            return row | {"eval_games": score.games, "eval_forfeits": games - score.games}
        share = math.ceil(games / jax.process_count())  # the same for all, and so is their program
        results = hosts.shared(lambda: self._results(learner, share, jax.process_index() * share))
        mean = float(np.concatenate(results)[:games].mean())
        return {"eval_score": mean} if self._opponent else {"eval_return": mean} | self._of_random

    @cached_property
    def _of_random(self) -> dict[str, float]:
        return _random_row(random_returns(self._env, self._config.games))

    def _results(self, learner: Player, games: int, first: int) -> list[float]:
        """Returns the learner's points, or a lone player's return, in each game from `first` on."""
        if self._opponent is not None:
            return [game.points for game in self._match(learner, games=games, first=first)]
        episodes = play_episodes(
            self._env, learner, episodes=games, seed=0, first=first, loop=self._loop
        )
        return episodes.score.tolist()

    def _match(self, learner: Player, *, games: int, first: int = 0) -> Iterator[Played]:
        assert self._opponent is not None
        players = learner, self._opponent
        opening = default_opening(self._env, players, self._config.games)
        return play_games(
            self._env, *players, games=games, opening=opening, seed=0, first=first, loop=self._loop
        )


def measure_on_host(trained: TrainedAgent, host: HostEnv) -> dict[str, float]:
    """Returns the learner's mean return in an environment outside JAX."""
    config = trained.agent.config.eval
    player = agent_player(trained, config.simulations)
    returns = play_on_host(trained.agent, host, player, episodes=config.games, seed=0)
    row = {"eval_return": float(returns.score.mean())}
    unfinished = int(returns.unfinished.sum())
    return row | {"eval_unfinished": unfinished} if unfinished else row


def random_play_on_host(agent: Agent, host: HostEnv) -> dict[str, float]:
    """Returns what random play earns in an environment outside JAX."""
    player, episodes = random_player(agent.env), agent.config.eval.games
    returns = play_on_host(agent, host, player, episodes=episodes, seed=0, limit=RANDOM_MOVES)
    return _random_row(returns.score)


def _random_row(returns: np.ndarray) -> dict[str, float]:
    error = returns.std() / math.sqrt(len(returns))
    return {"eval_random_return": float(returns.mean()), "eval_random_error": float(error)}
