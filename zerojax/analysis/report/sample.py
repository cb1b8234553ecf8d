"""Plays one game of an agent against itself, and keeps its searches."""

from collections.abc import Sequence

from zerojax.analysis.report.strength import Run
from zerojax.evaluation.timed_search import TimedSearch
from zerojax.runtime.runs.saved_agents import load_agent
from zerojax.runtime.search_budget import simulations_of
from zerojax.web.boards import Boards, Json

_MOST_SIMULATIONS, _MOST_MOVES, _MOVES_SHOWN = 64, 400, 24


def sample_game(runs: Sequence[Run]) -> Json | None:
    """Returns a game of the first run that has weights, if it can be shown move by move.

    Each of its steps has a position, and but for the last, the search that chose its move.
    """
    run = next((run for run in runs if run.snapshots and not run.config.hosted), None)
    if run is None:
        return None
    trained = load_agent(run.name)
    if trained.env.action_vectors or trained.agent.memory_size:
        return None
    boards = Boards(trained.agent)
    simulations = min(simulations_of(trained.agent, None), _MOST_SIMULATIONS)
    searcher, position = TimedSearch(trained, simulations, keep=False), trained.new_game()
    steps: list[Json] = []
    while not position.over and len(steps) < _MOST_MOVES:
        thought = boards.thought(position, searcher.choose(position.state))
        del thought["moves"][_MOVES_SHOWN:]
        steps.append({"position": boards.position(position) | {"legal": []}, "thought": thought})
        position = position.step(thought["action"])
    steps.append({"position": boards.position(position) | {"legal": []}, "thought": None})
    return {
        "run": run.name,
        "iteration": trained.spent.iteration,
        "layout": boards.layout(),
        "simulations": simulations,
        "steps": steps,
    }
