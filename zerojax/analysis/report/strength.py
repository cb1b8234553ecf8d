"""Finds which run is stronger, by what each one logged and by games that the report plays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from etils import epy

from zerojax.analysis.studies.statistics import estimate
from zerojax.analysis.text import with_interval
from zerojax.config import Config
from zerojax.envs.registry import env_from_config, rules_of
from zerojax.evaluation.judge import evaluate
from zerojax.evaluation.matches import rate
from zerojax.guests import registry
from zerojax.runtime.runs.metrics import Row


class Run(NamedTuple):
    """A run folder, as far as it has come."""

    name: str
    config: Config
    rows: list[Row]
    snapshots: list[int]

    @property
    def saved(self) -> int:
        """The iteration of its newest weights."""
        return max(self.snapshots, default=0)

    @property
    def lags(self) -> bool:
        """Whether it has trained past those weights."""
        return bool(self.rows) and self.saved < self.rows[-1]["iteration"]

    @property
    def player(self) -> str:
        """The name of its weights, which is the run's own only if they are its latest."""
        return f"{self.name}@{self.saved}" if self.lags else self.name


class Contest(NamedTuple):
    """The games between one game's runs. Some choose a leader, and others then test it."""

    leader: str
    figures: dict[str, str]  # by run
    close: list[str]  # the runs that are not shown to be weaker than the leader
    games: int  # for each pair, or a lone player's episodes
    seats: int
    simulations: int
    lagging: list[str]  # the game's runs that have trained past their saved weights


def last_evaluation(config: Config, rows: Sequence[Row]) -> str:
    for row in reversed(rows):
        if (score := row.get("eval_score")) is not None:
            games = int(row.get("eval_games", config.eval.games))
            test = scipy.stats.binomtest(round(score * games), games)
            share = with_interval(score, test.proportion_ci(method="wilson"), ".0%")
            return f"{share} against {config.eval.opponent}, in {games} games"
        for name in ("eval_return", *registry().strengths):
            if row.get(name) is not None:
                count = row.get("eval_unfinished")
                unfinished = f", with {count:g} episodes unfinished" if count else ""
                random = row.get("eval_random_return")
                beside = "" if random is None else f" (random play {_figure(random)})"
                return f"{name} {_figure(row[name])}{beside}{unfinished}"
    return "none yet" if config.eval.every else "turned off"


def contests(runs: Sequence[Run], games: int) -> list[Contest]:
    """Returns a contest for each game in which two runs or more have saved trained weights.

    Each run plays about `games` in each round.
    """
    can_play = (run for run in runs if not run.config.hosted and not run.config.recorded_only)
    found = []
    for group in epy.groupby(can_play, key=lambda run: repr(rules_of(run.config.env))).values():
        trained = {run.player: run.config for run in group if run.saved}
        if len(trained) > 1 and games:
            found.append(_contest(trained, games, [run.name for run in group if run.lags]))
    return found


def _contest(players: dict[str, Config], games: int, lagging: list[str]) -> Contest:
    names = list(players)
    simulations = min(config.eval.simulations for config in players.values())
    seats = env_from_config(players[names[0]].env).num_players
    play = _by_returns if seats == 1 else _by_matches
    each = max(2, games) if seats == 1 else seats * max(2, games // (len(names) - 1) // seats)
    return Contest(*play(names, each, simulations), each, seats, simulations, lagging)


def _by_matches(
    names: list[str], games: int, simulations: int
) -> tuple[str, dict[str, str], list[str]]:
    def rated(players: list[str], seed: int) -> list[dict[str, Any]]:
        return rate(*players, games=games, simulations=simulations, seed=seed)["ratings"]

    leader = max(rated(names, 0), key=lambda x: x["elo"])["player"]
    _, *others = rated([leader, *(name for name in names if name != leader)], 1)
    others.sort(key=lambda x: -x["elo"])
    figures = {
        x["player"]: "{:+.0f} Elo ({:+.0f} to {:+.0f})".format(x["elo"], *x["elo_interval"])
        for x in others
    }
    close = [x["player"] for x in others if x["elo_interval"][1] >= 0]
    return leader, {leader: "0 Elo"} | figures, close


def _by_returns(
    names: list[str], episodes: int, simulations: int
) -> tuple[str, dict[str, str], list[str]]:
    def played(seed: int) -> dict[str, list[float]]:
        options: dict[str, Any] = {"episodes": episodes, "simulations": simulations, "seed": seed}
        return {name: evaluate(name, **options)["returns"] for name in names}

    first, returns = played(0), played(1)
    leader, figures, close = max(names, key=lambda name: np.mean(first[name])), {}, []
    for name in sorted(names, key=lambda name: -np.mean(returns[name])):
        mean, interval = estimate(returns[name])
        ends = f" ({_figure(interval[0])} to {_figure(interval[1])})" if interval else ""
        figures[name] = f"return {_figure(mean)}{ends}"
        gap, interval = estimate(np.subtract(returns[name], returns[leader]).tolist())
        if name != leader and (interval[1] if interval else gap) >= 0:
            close.append(name)
    return leader, figures, close


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"
