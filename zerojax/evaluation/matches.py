"""`match` and `rate`: games between players, reported with Elo."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from zerojax.config import load_config, presets
from zerojax.config.schema import EnvConfig
from zerojax.errors import InputError
from zerojax.evaluation import elo
from zerojax.evaluation.arena import Score, play_games, varied_opening
from zerojax.evaluation.players import check_range, check_seed, make_players
from zerojax.runs.agent_files import TrainedAgent
from zerojax.runs.folder import RunFolder
from zerojax.runs.loading import AgentSource, is_run
from zerojax.runs.machine import use_compile_cache

MAX_GAMES = 1_000_000
MAX_PLAYERS = 64


def match(
    a: AgentSource,
    b: AgentSource,
    *,
    games: int = 100,
    simulations: int | None = None,
    opening_moves: int | None = None,
    game: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Plays A against B, who take turns to start, and reports for A.

    A player is an agent, `"random"` or `"rollout:N"`. If neither is an agent, `game` names a
    preset, a config file or a game. Agents search with `simulations`, by default their own
    `play.simulations`. By default, games open with random moves only if two agents meet.
    """
    (score,), (_, rating) = _tournament([b, a], games, simulations, opening_moves, game, seed)
    return {"games": games, **score._asdict(), "score": score.points / games, **rating}


def rate(
    *players: AgentSource,
    games: int = 40,
    simulations: int | None = None,
    snapshots: int = 6,
    opening_moves: int | None = None,
    game: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Plays every pair of players, and fits Elo ratings with the first at 0.

    One run folder alone stands for that many of its `snapshots`, spread from first to last.
    """
    check_range("The number of snapshots", snapshots, 2, MAX_PLAYERS)
    if len(players) == 1 and not isinstance(run := players[0], TrainedAgent) and is_run(run):
        saved = RunFolder(run).snapshots()
        spread = np.linspace(0, len(saved) - 1, min(snapshots, len(saved))).round().astype(int)
        players = tuple(f"{os.fspath(run)}@{saved[index]}" for index in spread)
    if not 2 <= len(players) <= MAX_PLAYERS:
        raise InputError(f"Give 2 to {MAX_PLAYERS} players, or a run with two snapshots or more.")
    names = [
        f"player {i}" if isinstance(x, TrainedAgent) else os.fspath(x)
        for i, x in enumerate(players)
    ]
    scores, ratings = _tournament(players, games, simulations, opening_moves, game, seed)
    pairs = itertools.combinations(names, 2)
    return {
        "ratings": [
            {"player": name, **rating} for name, rating in zip(names, ratings, strict=True)
        ],
        "matches": [
            {"a": a, "b": b, **s._asdict()} for (b, a), s in zip(pairs, scores, strict=True)
        ],
    }


def _tournament(
    sources: Sequence[AgentSource],
    games: int,
    simulations: int | None,
    opening: int | None,
    game: str | None,
    seed: int,
) -> tuple[list[Score], list[dict[str, Any]]]:
    """The score of each player against each earlier one, and the ratings."""
    check_range("The number of games", games, 1, MAX_GAMES)
    check_seed(seed)
    use_compile_cache()
    env, players = make_players(sources, None if game is None else _find_game(game), simulations)
    if opening is None:
        opening = varied_opening(env, games) if sum(p.deterministic for p in players) > 1 else 0
    check_range("The number of opening moves", opening, 0, env.max_steps - 1)

    scores, pairings = [], []
    for b, a in itertools.combinations(range(len(players)), 2):
        score = Score.of(
            play_games(env, players[a], players[b], games=games, opening=opening, seed=seed)
        )
        repeatable = env.solvable and players[a].deterministic and players[b].deterministic
        scores.append(score)
        pairings.append(
            elo.Pairing(a, b, score.points, games, score.distinct_games if repeatable else games)
        )
    ratings, margins = (x.round(1).tolist() for x in elo.fit(len(players), pairings))
    return scores, [
        {"elo": rating, "elo_interval": [round(rating - margin, 1), round(rating + margin, 1)]}
        for rating, margin in zip(ratings, margins, strict=True)
    ]


def _find_game(name: str) -> EnvConfig:
    return load_config(name).env if name in presets() or os.path.isfile(name) else EnvConfig(name)
