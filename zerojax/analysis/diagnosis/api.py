"""Compares what an agent's model imagines with the real game."""

import logging
import os
from pathlib import Path

import jax
import numpy as np
from jax.typing import ArrayLike

from zerojax.agents.remembering import require_no_memory
from zerojax.analysis.diagnosis import page, trajectories
from zerojax.analysis.diagnosis.chance import measure_frequencies
from zerojax.analysis.diagnosis.drift import measure_drift
from zerojax.analysis.diagnosis.moves import Moves, column_names, move_names, play_moves
from zerojax.analysis.diagnosis.planning import measure_planning
from zerojax.analysis.diagnosis.report import Diagnosis, Imagination
from zerojax.analysis.diagnosis.trajectories import (
    Searcher,
    main_actions,
    open_root,
    real_root,
    real_start,
)
from zerojax.analysis.diagnosis.tree_picture import draw_tree
from zerojax.envs.chance import has_chance
from zerojax.envs.hosted import require_rules
from zerojax.envs.registry import observation_spec, require_listed_actions, require_result
from zerojax.errors import InputError, check_known, check_range, check_seed
from zerojax.evaluation.players import agent_player, batch_size
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent
from zerojax.runtime.search_budget import simulations_of

MAX_HORIZON = 1000
MAX_STARTS = 16_384
MAX_TREE_NODES = 1000
log = logging.getLogger("zerojax")


def diagnose(
    agent: AgentSource,
    *,
    horizon: int = 10,
    moves: Moves = (),
    simulations: int | None = None,
    noise: bool = False,
    keep_playing: bool = False,
    starts: int = 256,
    games: int = 32,
    tree_nodes: int = 30,
    tree_format: str = "svg",
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> Diagnosis:
    """Imagines moves in an agent's model, and makes the same moves in the real game.

    Args:
        agent: anything that `load_agent` takes.
        horizon: how many moves to imagine.
        moves: those that lead to the start: names, in a list or one string, or action indices.
        simulations: for each move. By default the agent's `play.simulations`; 0 is the network
            alone.
        noise: adds self-play's root noise to each search.
        keep_playing: the real search's choice stands in for an illegal imagined move.
        starts: the positions over which the error at each depth is averaged.
        games: how many measure each gain from search. 0 leaves that out.
        tree_nodes: the most nodes in the tree's picture.
        tree_format: `svg` or `pdf`.
        seed: the seed of every random draw.
        out: a folder in which to write a page.

    Returns:
        Both trajectories, where they part, and the model's error at each depth.
    """
    check_range("The number of starts", starts, 1, MAX_STARTS)
    if games:
        check_range("The number of games", games, 2, MAX_STARTS)
    check_range("The number of tree nodes", tree_nodes, 1, MAX_TREE_NODES)
    check_known("tree format", tree_format, among=page.TREE_FORMATS)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        page.check_folder(folder)
    searcher = _searcher(agent, horizon, simulations, noise, seed)
    trained, (moves_key, drift_key) = searcher.trained, searcher.keys(MAX_HORIZON)
    algorithm, env = trained.agent, trained.agent.env

    game = play_moves(env, moves, moves_key)
    state = game.state
    if algorithm.knows_rules:
        root = real_root(algorithm, trained.variables, state)
    else:
        root = open_root(algorithm, trained.variables, env.observe(state, state.player))
    imagined = trajectories.imagined(searcher, root, int(state.player), horizon)
    real = trajectories.follow(searcher, game, imagined.actions, keep_playing)

    log.info(f"Measuring the model's error from {starts:,} starts; --starts sets how many.")
    errors = measure_drift(trained, horizon, starts, drift_key)

    planning = None
    if games and searcher.simulations and not algorithm.knows_rules:
        log.info(f"Measuring the gain from search in {games:,} games; --games 0 leaves it out.")
        planning = measure_planning(trained, searcher.simulations, games, seed)

    chance = measure_frequencies(
        algorithm, trained.variables, state, real.first_choice, starts, drift_key
    )

    columns = main_actions([imagined, real.trajectory])
    diagnosis = Diagnosis(
        imagined=imagined,
        real=real.trajectory,
        end_reason=real.end_reason,
        divergence_index=real.divergence_index,
        was_cut_off=real.was_cut_off,
        differs_by_chance=has_chance(env) and not algorithm.knows_rules,
        move_names={
            "imagined": move_names(env, real.states, imagined),
            "real": move_names(env, real.states, real.trajectory),
        },
        columns=columns,
        column_names=column_names(env, state, columns),
        errors=errors,
        planning=planning,
        chance=chance,
        tree=draw_tree(env, game, real.first_tree, real.first_choice, tree_nodes),
        start=env.render(state),
        settings={
            "agent": algorithm.config.agent.name,
            "game": algorithm.config.env.name,
            "unroll": algorithm.unroll,
            "horizon": horizon,
            "moves_before": int(game.moves),
            "simulations": searcher.simulations,
            "noise": noise,
            "keep_playing": keep_playing,
            "seed": seed,
        },
    )
    if folder:
        page.write_page(diagnosis, folder, tree_format)
    return diagnosis


def imagine(
    agent: AgentSource,
    observation: ArrayLike,
    *,
    player: int = 0,
    horizon: int = 10,
    simulations: int | None = None,
    noise: bool = False,
    seed: int = 0,
) -> Imagination:
    """Plans moves in MuZero's model, from one observation. No game is played.

    Args:
        agent: one with a learned model, in any form that `load_agent` takes.
        observation: in the shape that `Env.observe` gives, with no batch axis.
        player: who sees it, and is to move.
        horizon: how many moves to imagine.
        simulations: for each move. By default the agent's `play.simulations`; 0 is the network
            alone.
        noise: adds self-play's root noise to each search.
        seed: the seed of every random draw.

    Returns:
        The imagined trajectory.
    """
    searcher = _searcher(agent, horizon, simulations, noise, seed)
    trained, env = searcher.trained, searcher.trained.agent.env
    if trained.agent.knows_rules:
        raise InputError("This agent has no learned model, so it needs a real game: use diagnose.")
    check_range("The player", player, 0, env.num_players - 1)
    spec, seen = observation_spec(env), np.asarray(observation)
    if seen.shape != spec.shape or seen.dtype.kind not in "biuf" or not np.isfinite(seen).all():
        raise InputError(
            f"The observation must be finite numbers in the shape {list(spec.shape)}, "
            f"and this one is {seen.dtype}{list(seen.shape)}."
        )
    root = open_root(trained.agent, trained.variables, seen.astype(spec.dtype))
    imagined = trajectories.imagined(searcher, root, player, horizon)
    columns, for_names = main_actions([imagined]), real_start(env, searcher.key).state
    names = {"imagined": move_names(env, [for_names], imagined)}
    return Imagination(imagined, names, columns, column_names(env, for_names, columns))


def _searcher(
    source: AgentSource, horizon: int, simulations: int | None, noise: bool, seed: int
) -> Searcher:
    check_range("The horizon", horizon, 1, MAX_HORIZON)
    check_seed(seed)
    use_compile_cache()
    trained = load_agent(source)
    require_result(trained.agent.env)
    require_rules(trained.agent.env, "Diagnosis")
    require_listed_actions(trained.agent.env, "Diagnosis")
    require_no_memory(trained.agent, "Diagnosis")
    if not trained.agent.searches:
        raise InputError(
            "Diagnosis examines the steps and the tree of a search, and this agent does not "
            "search. To see its policy and its value, use `predict` or `zerojax serve`."
        )
    batch_size([agent_player(trained, simulations)], 1)  # refuses a tree that cannot fit
    return Searcher(
        trained, simulations_of(trained.agent, simulations), noise, jax.random.key(seed)
    )
