"""MuZero's presets from nothing, with learning curves: `python -m benchmarks.muzero --out DIR`.

It takes an hour and a half, and a second call goes on where the first stopped.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import zerojax
from benchmarks.every_line import lines_lost
from zerojax.runtime.trained_agent import TrainedAgent

# The seeds of each preset, its measure, and the level to reach.
PRESETS = {
    "cartpole": (3, "mean return", 475),
    "tic_tac_toe_muzero": (1, "lines lost", 0),
    "connect_four_muzero": (1, "% errors", 1.5),
    "minatar_breakout": (1, "mean return", 50),
}
SHARES = (0, 0.1, 0.25, 0.5, 0.75, 1)  # of the budget, at which snapshots are judged


def judge(trained: TrainedAgent, measure: str, positions: str | None) -> float:
    if measure == "lines lost":
        return lines_lost(trained, simulations=50)[0]
    if measure == "% errors":
        return 100 * zerojax.evaluate(trained, positions, simulations=600)["error_rate"]
    return zerojax.evaluate(trained, episodes=100, simulations=50)["mean_return"]


def curve(run: Path, measure: str, positions: str | None) -> list[dict]:
    saved, points = zerojax.info(run)["snapshots"], []
    agent = zerojax.load_agent(run).agent  # shared, so that its search compiles once
    for iteration in sorted({saved[round(share * (len(saved) - 1))] for share in SHARES}):
        trained = replace(zerojax.load_agent(f"{run}@{iteration}"), agent=agent)
        points.append({**trained.spent._asdict(), measure: judge(trained, measure, positions)})
        print(run.name, points[-1], flush=True)
    return points


def draw(curves: dict[str, list[list[dict]]], file: Path) -> None:
    figure = Figure(figsize=(3 * len(curves), 2.8), layout="constrained")
    for ax, (preset, seeds) in zip(
        np.ravel(figure.subplots(1, len(curves))), curves.items(), strict=True
    ):
        _, measure, level = PRESETS[preset]
        for points in seeds:
            ax.plot([p["seconds"] / 60 for p in points], [p[measure] for p in points], marker=".")
        ax.axhline(level, color="grey", linestyle=":")
        ax.set(title=preset, xlabel="minutes", ylabel=measure)
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=list(PRESETS))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--positions", help="solved Connect Four positions; else the bundled ones")
    options, curves = parser.parse_args(), {}
    for preset in options.presets:
        seeds, measure, _ = PRESETS[preset]
        for seed in range(seeds):
            run = options.out / f"{preset}-{seed}"
            numbers = run.with_suffix(".json")
            if not numbers.exists():
                # In a process of its own, so that it gets a device for each core.
                train = ["-m", "zerojax", "train", preset, f"seed={seed}", "--out", run]
                subprocess.run([sys.executable, *train], check=True)
                numbers.write_text(json.dumps(curve(run, measure, options.positions)))
            curves.setdefault(preset, []).append(json.loads(numbers.read_text()))
    draw(curves, options.out / "curves.png")


if __name__ == "__main__":
    main()
