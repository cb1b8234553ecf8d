"""`evaluate`: an agent's returns, or its errors against perfect play."""

import os
from pathlib import Path
from typing import Any

from zerojax.agents.remembering import require_no_memory
from zerojax.envs.registry import require_listed_actions, require_result
from zerojax.errors import InputError, check_range, check_seed
from zerojax.evaluation.episodes import MAX_EPISODES, play_episodes
from zerojax.evaluation.host_episodes import connect_and_play
from zerojax.evaluation.players import agent_player
from zerojax.evaluation.positions import SolvedSet, bundled_positions
from zerojax.evaluation.video import Film
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent
from zerojax.runtime.search_budget import simulations_of


def evaluate(
    agent: AgentSource,
    positions: str | os.PathLike[str] | None = None,
    *,
    episodes: int | None = None,
    simulations: int | None = None,
    seed: int = 0,
    video: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Plays episodes of a game for one player, or else judges moves in solved positions.

    Args:
        agent: as for `load_agent`.
        positions: a CSV file. Connect Four and tic-tac-toe have a bundled one.
        episodes: how many to play; by default 100.
        simulations: by default the agent's `play.simulations`. 0 is the network alone.
        seed: decides the episodes' starts and chance.
        video: a `.gif` or `.mp4` file, which gets the first episodes.

    Returns:
        The `returns`, `lengths` and `mean_return`, with the number of episodes that seemed endless
        and were left `unfinished`. Or else the `error_rate` and each `chosen` move.
    """
    if positions is not None and episodes is not None:
        raise InputError("Give --positions or --episodes, not both.")
    check_seed(seed)
    use_compile_cache()
    trained = load_agent(agent)
    config, env = trained.agent.config, trained.agent.env
    require_result(env)
    simulations = simulations_of(trained.agent, simulations)
    player = agent_player(trained, simulations)
    used = {"iteration": trained.spent.iteration, "simulations": simulations}

    if env.num_players == 1 and positions is None:
        episodes = 100 if episodes is None else episodes
        check_range("The number of episodes", episodes, 1, MAX_EPISODES)
        film = None if video is None else Film(Path(video).expanduser(), episodes)
        if config.hosted:
            found = connect_and_play(trained.agent, player, episodes=episodes, seed=seed, film=film)
        else:
            found = play_episodes(env, player, episodes=episodes, seed=seed, film=film)
        if film:
            film.write()
        return used | {
            "episodes": episodes,
            "mean_return": float(found.score.mean(dtype=float)),
            "returns": found.score.tolist(),
            "lengths": found.moves.tolist(),
            "unfinished": int(found.unfinished.sum()),
        }

    if video is not None:
        raise InputError(
            "--video films episodes, so it needs a game for one player and no --positions."
        )
    if episodes is not None:
        raise InputError(
            f"{config.env.name} has {env.num_players} players, so a return depends on the "
            "opponent. Use `zerojax match AGENT OPPONENT`."
        )
    require_listed_actions(env, "Judging positions")
    require_no_memory(trained.agent, "Judging positions")
    positions = bundled_positions(config.env.name) if positions is None else positions
    return used | SolvedSet(env, Path(positions)).judge(player)
