"""Metrics of several runs, as pictures that hold no user's text."""

import base64
import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from zerojax.runtime.runs.metrics import Row

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999933")
_DASHES = ("-", "--", ":")
MAX_RUNS = len(COLOURS) * len(_DASHES)
_MOST_POINTS = 250


def style(number: int) -> tuple[str, str]:
    """A run's colour and dashes."""
    return COLOURS[number % len(COLOURS)], _DASHES[number // len(COLOURS)]


def points(rows: Sequence[Row], metric: str, axis: str) -> np.ndarray:
    """`[N, 2]`, against `frames` or `minutes`. A long run's rows are averaged in groups."""
    key, unit = ("frames", 1) if axis == "frames" else ("seconds", 60)
    if metric.startswith("validation_"):
        rows = [row for row in rows if not row.get("validation_trained_on")]
    known = [(row[key] / unit, row[metric]) for row in rows if row.get(metric) is not None]
    if len(known) <= _MOST_POINTS:
        return np.array(known, float).reshape(-1, 2)
    return np.stack([x.mean(0) for x in np.array_split(np.array(known, float), _MOST_POINTS)])


def picture(runs: Sequence[Sequence[Row]], metric: str, axis: str) -> str:
    """An SVG, as a data URL."""
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none"}):
        figure, file = Figure(figsize=(3.8, 2.4)), io.BytesIO()
        axes = figure.add_axes((0.15, 0.18, 0.81, 0.78), xlabel=axis)
        for number, rows in enumerate(runs):
            (x, y), (colour, dashes) = points(rows, metric, axis).T, style(number)
            axes.plot(x, y, dashes, color=colour, lw=1.4, marker="." if len(x) < 20 else "")
        if axis == "frames":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if metric.endswith("per_second"):
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
            axes.set_ylim(bottom=0, top=1.1 * axes.get_ylim()[1])
        if metric == "eval_score":
            axes.set_ylim(-0.03, 1.03)
        axes.set_xlim(left=0)
        axes.locator_params(nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
