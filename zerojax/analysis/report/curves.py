"""Metrics of several runs, as numbers for the page to draw."""

from collections.abc import Sequence

import numpy as np

from zerojax.analysis.palette import COLOURS
from zerojax.runtime.runs.metrics import Row, seconds_of_training

AXES = ("frames", "minutes")
_DASHES = ("none", "7 3", "2 3")
MAX_RUNS = len(COLOURS) * len(_DASHES)
_MOST_POINTS = 250


def style(number: int) -> dict[str, str]:
    """A line's colour and dashes, as SVG's attributes."""
    return {
        "stroke": COLOURS[number % len(COLOURS)],
        "stroke-dasharray": _DASHES[number // len(COLOURS)],
    }


def points(rows: Sequence[Row], metric: str, axis: str) -> np.ndarray:
    """`[N, 2]`, against `frames` or `minutes`. A long run's rows are averaged in groups."""
    places = [row["frames"] for row in rows] if axis == "frames" else seconds_of_training(rows) / 60
    known = [
        (place, row[metric])
        for place, row in zip(places, rows, strict=True)
        if row.get(metric) is not None
        and not (metric.startswith("validation_") and row.get("validation_trained_on"))
    ]
    if len(known) <= _MOST_POINTS:
        return np.array(known, float).reshape(-1, 2)
    return np.stack([x.mean(0) for x in np.array_split(np.array(known, float), _MOST_POINTS)])


def band(seeds: Sequence[Sequence[Row]], metric: str, axis: str) -> list[list[float]]:
    """Rows of a place and the seeds' mean there, and with several seeds their least and most."""
    lines = [line for rows in seeds if len(line := points(rows, metric, axis))]
    if not lines:
        return []
    places = max(lines, key=lambda line: line[-1, 0])[:, 0]
    values = np.array([np.interp(places, x[:, 0], x[:, 1], right=np.nan) for x in lines])
    spread = [np.nanmin(values, 0), np.nanmax(values, 0)] if len(lines) > 1 else []
    table = np.column_stack([places, np.nanmean(values, 0), *spread])
    return [[float(f"{x:.5g}") for x in row] for row in table]
