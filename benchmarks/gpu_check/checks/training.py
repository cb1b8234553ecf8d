"""Short runs of `zerojax.train`: each kind of agent, the speed of a real run, and a resume."""

import os
import signal
import time
from itertools import pairwise
from statistics import median

import zerojax
from benchmarks.gpu_check.checks.configs import configured, go9_gpu
from benchmarks.gpu_check.checks.speed import throughput
from benchmarks.gpu_check.context import Context, require
from benchmarks.gpu_check.step import Figures
from zerojax.agents.registry import make_agent
from zerojax.config import Config
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.runs.metrics import Row


def trains(context: Context, preset: str, *overrides: str) -> Figures:
    """Trains a preset briefly. Its weights must move; a loss that is not finite stops the run."""
    budget = f"run.iterations={context.sized(8, tiny=4)}"
    run = context.run_folder()
    trained = zerojax.train(configured(context, preset, budget, *overrides), run)
    untrained = zerojax.info(f"{run}@0")
    require(trained["params_sha256"] != untrained["params_sha256"], "No weight has changed.")
    last = zerojax.load_metrics(run)[-1]
    return {name: last[name] for name in ("frames", "updates", "loss")}


def short_run(context: Context, *overrides: str) -> Figures:
    """Times a run of `go9_gpu` by its own clock, which includes the host's work."""
    config, run = _short(context, *overrides), context.run_folder()
    zerojax.train(config, run)
    rows = zerojax.load_metrics(run)
    times = [now["seconds"] - last["seconds"] for last, now in pairwise(rows) if last["updates"]]
    require(times, "The run ended before it had updates to time.")
    speed = throughput(make_agent(config), config.frames_per_iteration / median(times))
    return speed | {"seconds_to_start": rows[0]["seconds"]}


def killed_run(context: Context) -> Figures:
    """Starts the same run, and kills its own process one iteration after a checkpoint."""
    config, run = _short(context), context.run_folder()

    def die_after_a_checkpoint(row: Row) -> None:
        if row["iteration"] > config.run.checkpoint_every:
            while config.run.checkpoint_every not in RunFolder(run).saved():
                time.sleep(0.1)  # it is written in the background
            os.kill(os.getpid(), signal.SIGKILL)

    return zerojax.train(config, run, on_metrics=die_after_a_checkpoint)


def resumed_run(context: Context, killed: str, unbroken: str) -> Figures:
    """Resumes the run of the step `killed`, which must end with the weights of `unbroken`."""
    config, began = _short(context), time.monotonic()
    seconds: dict[int, float] = {}

    def note(row: Row) -> None:
        seconds[row["iteration"]] = time.monotonic() - began

    resumed = zerojax.train(config, context.run_folder(killed), on_metrics=note)
    first = config.run.checkpoint_every + 1
    require(min(seconds, default=None) == first, f"The run did not go on at iteration {first}.")
    expected = zerojax.info(context.run_folder(unbroken))
    require(
        resumed["params_sha256"] == expected["params_sha256"],
        "The resumed run's weights differ from those of the run that was never killed.",
    )
    return {"resumed_at": first, "of": resumed["iteration"], "seconds_to_resume": seconds[first]}


def _short(context: Context, *overrides: str) -> Config:
    """Returns the preset with a small replay, and a horizon that lets updates start at once."""
    iterations = context.sized(12, tiny=6)
    budget = f"run.iterations={iterations}", f"run.checkpoint_every={iterations // 2}"
    games = go9_gpu(context, *overrides).selfplay.games
    return go9_gpu(
        context, *overrides, *budget, f"replay.capacity={256 * games}", "train.horizon=8"
    )
