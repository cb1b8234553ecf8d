"""Trains `go9_gpu` from nothing, exports its agent, and judges that file."""

from pathlib import Path

import zerojax
from benchmarks.gpu_check.checks.configs import PRESET, go9_gpu
from benchmarks.gpu_check.context import Context, require
from benchmarks.gpu_check.step import Figures
from zerojax.runtime.runs.metrics import Row

MINUTES = 7  # of the preset's eight, since the match must fit into the stage too
MOST_BYTES = 16_000_000
OPPONENT = "go9_small"
LEAST_SCORE = 0.1  # enough to tell an agent that has learned from one that has not
_SECONDS_BETWEEN_ROWS = 15
_CURVE = "seconds", "frames", "updates", "frames_per_second", "policy_loss", "value_loss"


def train(context: Context) -> Figures:
    """Trains the preset, and prints its learning curve as it goes."""
    _agent_file(context).unlink(missing_ok=True)  # or an earlier check's could be judged
    budget = context.sized(f"run.minutes={MINUTES}", tiny="run.iterations=6")
    curve: list[Row] = []

    def follow(row: Row) -> None:
        is_due = not curve or row["seconds"] >= curve[-1]["seconds"] + _SECONDS_BETWEEN_ROWS
        if is_due or row["progress"] == 1:
            curve.append({name: row.get(name) for name in (*_CURVE, "game_length")})
            print(", ".join(f"{name} {x:.4g}" for name, x in curve[-1].items() if x is not None))

    run = zerojax.train(go9_gpu(context, budget), context.run_folder(), on_metrics=follow)
    return {"parameters": run["parameters"], **curve[-1], "curve": curve}


def export(context: Context, trained_by: str) -> Figures:
    """Exports the newest weights, even of a run that was cut short."""
    file = _agent_file(context)
    size = zerojax.export(context.run_folder(trained_by), file)
    require(size < MOST_BYTES, f"{file.name} has {size:,} bytes, and must have under 16 MB.")
    return {"file": file.name, "bytes": size, "iteration": zerojax.info(file)["iteration"]}


def judge(context: Context) -> Figures:
    """Plays the exported agent against the bundled one, at equal simulations."""
    games, simulations, least = context.sized((256, 64, LEAST_SCORE), tiny=(2, 0, 0))
    match = zerojax.match(_agent_file(context), OPPONENT, games=games, simulations=simulations)
    score = match["score"]
    require(score >= least, f"It scored only {score:.1%} in {games} games against {OPPONENT}.")
    results = {name: match[name] for name in ("games", "score", "elo")}
    interval = "{} to {}".format(*match["elo_interval"])
    return {"opponent": OPPONENT, "simulations": simulations, **results, "elo_interval": interval}


def _agent_file(context: Context) -> Path:
    return Path(context.out, f"{PRESET}.agent")
