"""The fixed opponent against which a run measures its strength."""

from zerojax.agents import Agent
from zerojax.evaluation.arena import play_games, varied_opening
from zerojax.evaluation.players import agent_player, batch_size, make_players
from zerojax.runs.agent_files import TrainedAgent


class Yardstick:
    """Every match has the same seed, so that two differ only by the learner."""

    def __init__(self, agent: Agent) -> None:
        self._config = agent.config.eval
        self._env, (self._opponent,) = make_players([self._config.opponent], agent.config.env, None)
        batch_size([self._opponent], self._config.games)  # refuses a tree that cannot fit

    def score(self, trained: TrainedAgent) -> float:
        """The learner's share of the points."""
        env, games = self._env, self._config.games
        opening = varied_opening(env, games) if self._opponent.deterministic else 0
        learner = agent_player(trained, self._config.simulations)
        return (
            play_games(env, learner, self._opponent, games=games, opening=opening, seed=0).points
            / games
        )
