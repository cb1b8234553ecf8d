"""One game of an agent against itself, with its thoughts."""

from zerojax.evaluation.timed_search import TimedSearch
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.web.boards import Boards, Json

_MOST_SIMULATIONS, _MOST_MOVES, _MOVES_SHOWN = 64, 400, 24


def sample_game(trained: TrainedAgent) -> Json:
    """Each step has a position, and but for the last, the search that chose its move."""
    boards = Boards(trained.agent)
    simulations = min(trained.agent.config.play.simulations, _MOST_SIMULATIONS)
    searcher, game = TimedSearch(trained, simulations, keep=False), boards.start(0)
    steps: list[Json] = []
    while True:
        position: Json = boards.position(game) | {"legal": []}
        if position["result"] or len(steps) == _MOST_MOVES:
            steps.append({"position": position, "thought": None})
            return {"layout": boards.layout(), "simulations": simulations, "steps": steps}
        thought = boards.thought(game, searcher.choose(game.state), 0)
        del thought["moves"][_MOVES_SHOWN:]
        steps.append({"position": position, "thought": thought})
        game = boards.after(game, thought["action"], 0)
