"""The fixed opponent against which a run measures its strength."""

import jax

from zerojax.agents import Agent
from zerojax.evaluation.arena import play_games, varied_opening
from zerojax.evaluation.players import agent_player, make_players, search_bytes
from zerojax.runs.agent_files import TrainedAgent
from zerojax.runs.machine import require_memory


class Yardstick:
    """Every match has the same seed, so that two differ only by the learner."""

    def __init__(self, agent: Agent) -> None:
        self._config = agent.config.eval
        self._env, (self._opponent,) = make_players([self._config.opponent], agent.config.env, None)
        trees = search_bytes(agent.env, self._config.simulations), self._opponent.bytes_a_game
        require_memory(
            {"a match's search: lower eval.simulations": max(trees)}, jax.local_devices()[:1]
        )

    def score(self, trained: TrainedAgent) -> float:
        """The learner's share of the points."""
        env, games = self._env, self._config.games
        opening = varied_opening(env, games) if self._opponent.deterministic else 0
        learner = agent_player(trained, self._config.simulations)
        return (
            play_games(env, learner, self._opponent, games=games, opening=opening, seed=0).points
            / games
        )
