"""Writes one page with runs' curves, the settings in which they differ, and a game."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from zerojax.analysis.report import curves
from zerojax.analysis.report.sample import sample_game
from zerojax.analysis.report.strength import Run, contests, last_evaluation
from zerojax.analysis.text import render
from zerojax.config import Config
from zerojax.config.notices import notice_fields, notices
from zerojax.config.schema import flatten
from zerojax.errors import InputError, check_range
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.paths import (
    as_path,
    check_replaceable,
    check_suffix,
    make_folder,
    reaching,
    write_whole,
    writing_output,
)
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.runs.metrics import read_metrics
from zerojax.runtime.runs.record import trained_under
from zerojax.runtime.runs.symptoms import symptoms

_MARK = b'<meta name="generator" content="zerojax report">'


def report(
    *runs: str | os.PathLike[str], out: str | os.PathLike[str], games: int = 200
) -> dict[str, Any]:
    """Writes one self-contained page with runs' strength, curves and settings, and a game.

    Args:
        runs: run folders, which may still be training.
        out: an HTML file. It replaces only another report.
        games: about how many each run plays, twice, to find the strongest. 0 plays none.

    Returns:
        The `file`, the `runs`, their `notices`, and the `differences`: each key in which the
        runs differ, with a value for each run.
    """
    check_range("The number of runs", len(runs), 1, curves.MAX_RUNS)
    check_range("The number of games", games, 0, 10**6)
    path, found = as_path(out), [_read(os.fspath(run)) for run in runs]
    check_suffix(path, "A report", ".html", ".htm")
    check_replaceable(path, "report", lambda old: _MARK in old.read_bytes())
    with writing_output(path):
        make_folder(path.parent)
    differences = _differences([run.config for run in found])
    use_compile_cache()
    with _saying_things_once():
        page = _page(found, differences, games)
    with writing_output(path):
        write_whole(path, page.encode(errors="backslashreplace"))
    return {
        "file": os.fspath(out),
        "runs": [run.name for run in found],
        **notice_fields(*(run.config for run in found)),
        "differences": differences,
    }


@contextmanager
def _saying_things_once() -> Iterator[None]:
    """Drops repeated messages, since each of a run's many loads names the iteration found."""
    log, said = logging.getLogger("zerojax"), Counter[str]()

    def is_new(record: logging.LogRecord) -> bool:
        said[record.getMessage()] += 1
        return said[record.getMessage()] == 1

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def _read(name: str) -> Run:
    folder = RunFolder(name)
    with reaching(folder.path):
        if (config := trained_under(folder)) is None:
            raise InputError(f"{name} was stopped before it had any weights.")
        return Run(name, config, read_metrics(folder.path), folder.snapshots())


def _differences(configs: Sequence[Config]) -> dict[str, list[Any]]:
    flat = [flatten(config) for config in configs]
    values = {key: [x[key] for x in flat] for key in flat[0]}
    return {key: row for key, row in values.items() if any(x != row[0] for x in row)}


def _page(runs: Sequence[Run], differences: dict[str, list[Any]], games: int) -> str:
    played = contests(runs, games)
    figures = {name: x for contest in played for name, x in contest.figures.items()}
    places = {name: place for place, name in enumerate(figures)}
    sections = curves.sections(runs)
    return render(
        "analysis/report/report.html",
        runs=runs,
        ranked=sorted(runs, key=lambda run: places.get(run.player, len(places))),
        contests=played,
        figures=figures,
        last_evaluation=last_evaluation,
        notices=notices,
        symptoms=symptoms,
        differences=differences,
        shared={key: x for key, x in flatten(runs[0].config).items() if key not in differences},
        sections=sections,
        curves=curves.charts(runs, [metric for metrics in sections.values() for metric in metrics]),
        sample=sample_game(runs),
    )
