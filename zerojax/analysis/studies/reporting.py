"""`report_study`: gathers the runs' results, compares the variants, and writes the report."""

import os
from collections.abc import Sequence
from typing import Any

from zerojax.analysis.studies.design import Study
from zerojax.analysis.studies.figure import draw
from zerojax.analysis.studies.folder import StudyFolder, read_json, write_json, writing
from zerojax.analysis.studies.inputs import of_code, require_same
from zerojax.analysis.studies.pool import Entrant, play_pool
from zerojax.analysis.studies.summary import Results, summarise
from zerojax.analysis.studies.tables import as_csv, as_markdown
from zerojax.errors import InputError
from zerojax.runtime.machine import use_compile_cache


def report_study(folder: str | os.PathLike[str], *shards: str | os.PathLike[str]) -> dict[str, Any]:
    """Writes report.md, figure.png, runs.csv and report.json in a study's folder.

    Once every run has been tried, a study that is measured in Elo plays its pool here.

    Args:
        folder: the study's.
        shards: other folders of the same study.

    Returns:
        What report.json holds: the `variants`, the `comparisons` and the `verdict`.
    """
    folders = [StudyFolder(path) for path in (folder, *shards)]
    out, (study, _) = folders[0].path, folders[0].read()
    results = _gather(study, folders)
    if study.measure == "elo" and len(results) == len(study.runs()):
        _add_ratings(study, results, folders)

    summary = summarise(study, results)
    write_json(out / "report.json", summary)
    for name, text in (("report.md", as_markdown(summary)), ("runs.csv", as_csv(study, results))):
        with writing(out / name) as partial:
            partial.write_text(text, encoding="utf-8", newline="")
    with writing(out / "figure.png") as partial:
        draw(study, summary, partial)
    return summary


def _gather(study: Study, folders: Sequence[StudyFolder]) -> Results:
    results: Results = {}
    for folder in folders:
        identity = folder.require(study)
        for run in study.runs():
            result = read_json(folder.result(run))
            if result and result.get("study") != identity:
                raise InputError(f"{folder.result(run)} is from another study. Remove it.")
            if result and "curves" not in results.get(run.name, {}):
                results[run.name] = result | {"folder": folder.run(run)}
    if len({result.get("data_sha256") for result in results.values()}) > 1:
        raise InputError(
            "The shards' teachers played different games. Start each shard from a copy of one "
            "folder's study.json and games.npz."
        )
    return results


def _add_ratings(study: Study, results: Results, folders: Sequence[StudyFolder]) -> None:
    rows, snapshots = {}, {}
    for run in study.runs():
        result = results[run.name]
        for name, curve in result.get("curves", {}).items():
            for point, row in enumerate(curve):
                entrant = Entrant(name, run.seed, point)
                rows[entrant], snapshots[entrant] = row, f"{result['folder']}@{row['iteration']}"
    if snapshots:
        use_compile_cache()
        require_same(study, of_code(study), "The Elo pool cannot be played")
        for entrant, rating in play_pool(study, snapshots, folders[0].pool).items():
            rows[entrant]["elo"] = round(rating, 1)
