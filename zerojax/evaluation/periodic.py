"""The fixed test by which a run measures its strength: a match, or episodes of one player."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from zerojax.agents import Agent
from zerojax.evaluation.arena import Score, default_opening, play_games, play_in_batches
from zerojax.evaluation.episodes import play_episodes
from zerojax.evaluation.external import ExternalPlayer
from zerojax.evaluation.host_episodes import play_on_host
from zerojax.evaluation.loops import CompiledLoop
from zerojax.evaluation.players import AnyPlayer, Player, agent_player, make_players, running
from zerojax.runtime import hosts
from zerojax.runtime.hosted.host import HostEnv
from zerojax.runtime.machine import require_memory
from zerojax.runtime.search_budget import search_bytes
from zerojax.runtime.trained_agent import TrainedAgent


class PeriodicEvaluation:
    """Every test has the same seed, so that two differ only by the learner.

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
        require_memory({"a match's search: lower eval.simulations": tree}, jax.local_devices()[:1])

    def measure(self, trained: TrainedAgent) -> dict[str, float]:
        """The learner's mean return, or its share of the points in the games played out."""
        learner = agent_player(trained, self._config.simulations)
        if isinstance(self._opponent, ExternalPlayer):
            return self._against_engine(learner, self._opponent)
        games = self._config.games
        share = -(-games // jax.process_count())  # the same for all, and so is their program
        first = jax.process_index() * share
        results = hosts.shared(lambda: self._results(learner, range(first, first + share)))
        mean = float(np.concatenate(results)[:games].mean())
        return {"eval_return" if self._opponent is None else "eval_score": mean}

    def _results(self, learner: Player, numbers: range) -> list[float]:
        """The learner's return, or its points, in each of these games."""
        env, opponent, loop = self._env, self._opponent, self._loop
        if not isinstance(opponent, Player):
            count, first = len(numbers), numbers.start
            games = play_episodes(env, learner, episodes=count, seed=0, first=first, loop=loop)
            return games.score.tolist()
        opening = default_opening(env, [learner, opponent], self._config.games)
        played = play_in_batches(
            env, [learner, opponent], numbers, opening=opening, seed=0, loop=loop
        )
        return [game.points for game in played]

    def _against_engine(self, learner: Player, engine: ExternalPlayer) -> dict[str, float]:
        games = self._config.games
        opening = default_opening(self._env, [learner, engine], games)
        with running([engine]):
            played = play_games(self._env, learner, engine, games=games, opening=opening, seed=0)
            score = Score.of(played)
        row = {"eval_score": score.points / score.games} if score.games else {}
        return row | {"eval_games": score.games, "eval_forfeits": games - score.games}


def measure_on_host(trained: TrainedAgent, host: HostEnv) -> dict[str, float]:
    """The learner's mean return in an environment outside JAX."""
    config = trained.agent.config.eval
    player = agent_player(trained, config.simulations)
    returns = play_on_host(trained.agent, host, player, episodes=config.games, seed=0)
    row = {"eval_return": float(returns.score.mean())}
    unfinished = int(returns.unfinished.sum())
    return row | {"eval_unfinished": unfinished} if unfinished else row
