"""Writes a study's results as text: Markdown, CSV, and a summary for a terminal."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from zerojax.analysis.studies.design import AXES, SHARE, Measure, Study, measure_of
from zerojax.analysis.studies.speed_up import SpeedUp
from zerojax.analysis.studies.summary import (
    Results,
    curve_of,
    verdict_in_words,
    with_margin,
    with_results,
)
from zerojax.analysis.studies.tasks import AGGREGATE, Suite, task_folder, tasks_of
from zerojax.analysis.text import Table, render, with_interval

_PROVENANCE = ("seconds", "devices", "git_commit", "params_sha256")
_OVERALL = Measure("interquartile mean", (AGGREGATE,), +1, 3)


def as_markdown(summary: dict[str, Any]) -> str:
    template = "tasks.md" if "tasks" in summary else "report.md"
    return _rendered(template, summary, with_changes=True) + "\n"


def as_text(summary: dict[str, Any]) -> str:
    template = "tasks.txt" if "tasks" in summary else "terminal.txt"
    return _rendered(template, summary, with_changes=False)


def as_csv(study: Study | Suite, results: Results | list[Results]) -> str:
    """Returns a row for each judged snapshot, and one for each run that has none.

    A study of several tasks has results for each.
    """
    tasks, file = tasks_of(study), io.StringIO()
    keys = list(dict.fromkeys(key for task in tasks for key in task.varied_keys))
    mark = {"made_up": True} if study.notice_fields()["made_up"] else {}
    columns = ["task", "variant", "seed", "status", "iteration", "frames", "evaluations", "flops"]
    columns += [number for task in tasks for number in task.measure_spec.numbers]
    columns += [*mark, *_PROVENANCE, "error", *keys]
    writer = csv.DictWriter(file, dict.fromkeys(columns), lineterminator="\n")
    writer.writeheader()
    for task, found in zip(tasks, results if isinstance(results, list) else [results], strict=True):
        for row in _rows(task, found, keys):
            writer.writerow({key: _cell(x) for key, x in (row | mark).items()})
    return file.getvalue()


def _rows(study: Study, results: Results, keys: list[str]) -> Iterator[dict[str, Any]]:
    for run, variant, result in with_results(study, results):
        failure = "diverged" if result.get("diverged") else "failed"
        status = "done" if "curves" in result else failure if result else "pending"
        task = study.task or variant.config.env.id or variant.config.env.name
        shared = {"task": task, "variant": variant.name, "seed": run.seed, "status": status}
        rows = [row | variant.spent(row) for row in curve_of(result, variant.name)] or [{}]
        rows[-1] |= {key: result.get(key) for key in (*_PROVENANCE, "error")}
        yield from (shared | row | variant.values(keys) for row in rows)


def _rendered(template: str, summary: dict[str, Any], *, with_changes: bool) -> str:
    is_overall = "tasks" in summary
    measure = _OVERALL if is_overall else measure_of(summary["measure"], summary["goal"])
    intervals = {x["name"]: x["interval"] or (0, 0) for x in summary["ranking"][1:]}
    return render(
        f"analysis/studies/templates/{template}",
        **summary,
        **(_of_all_tasks if is_overall else _of_one_task)(summary, with_changes=with_changes),
        measure_title=measure.title,
        verdict_in_words=summary["comparisons"] and verdict_in_words(summary),
        close=[name for name, (low, high) in intervals.items() if low <= 0 <= high],
        comparison_table=_comparisons(summary, measure),
    )


def _of_one_task(summary: dict[str, Any], *, with_changes: bool) -> dict[str, Any]:
    variants = _variants(summary, measure_of(summary["measure"], summary["goal"]))
    return {
        "variant_table": variants if with_changes else [[x, *rest] for x, _, *rest in variants],
        "axis_title": AXES[summary["axis"]],
        "budget_in_words": _budget(summary),
        "speed_up_table": _speed_ups(summary),
    }


def _of_all_tasks(summary: dict[str, Any], *, with_changes: bool) -> dict[str, Any]:
    scales = [["task", "measure", "counts as 0", "counts as 1", "from"]]
    for task in summary["tasks"]:
        ends = task["normalisation"]
        cells = [f"{ends['zero']:.4g}", f"{ends['one']:.4g}", ends["source"]] if ends else ["-"] * 3
        against = f" against {task['opponent']}" if task["opponent"] else ""
        scales.append([task["task"], task["measure"] + against, *cells])

    rows = [["variant", "IQM over all tasks", f"chance of improvement on {summary['baseline']}"]]
    for x in summary["variants"]:
        chance = x["improvement"] or {"mean": None, "interval": None}
        cells = [with_interval(y["mean"], y["interval"], f"z{_OVERALL.form}") for y in (x, chance)]
        rows.append([x["name"], *cells])
    parts = [
        {"name": task["task"], "folder": task_folder(place, task["task"])}
        | _of_one_task(task, with_changes=with_changes)
        for place, task in enumerate(summary["tasks"])
    ]
    tables = {"task_table": scales, "variant_table": rows, "speed_up_table": _speed_ups(summary)}
    return tables | {"task_parts": parts}


def _variants(summary: dict[str, Any], measure: Measure) -> Table:
    """Returns a row for each variant. A study with no hypothesis ranks them."""
    is_ranked = not summary["comparisons"]
    ranks = {x["name"]: x for x in summary["ranking"]} if is_ranked else {}
    diverged = Counter(name for names in summary["diverged"].values() for name in names)
    variants = {x["name"]: x for x in summary["variants"]}
    head = ["variant", "changes", "frames", "FLOPs", "seeds", *measure.numbers]
    rows = [head + ["rank", "against the first"] * is_ranked]
    for place, name in enumerate(ranks | variants, 1):
        variant = variants[name]
        changes = " ".join(f"{key}={value}" for key, value in variant["settings"].items())
        seeds = f"{len(variant['seeds'])} of {len(summary['seeds'])}"
        seeds += f", {diverged[name]} diverged" if diverged[name] else ""
        estimates = variant, *variant["also"].values()
        flops = f"{variant['flops']:.2e}" if variant["flops"] else "-"
        row = [name, changes, f"{variant['frames']:,}", flops, seeds]
        row += [with_interval(x["mean"], x["interval"], f"z{measure.form}") for x in estimates]
        if gap := ranks.get(name):
            behind = with_interval(gap["difference"], gap["interval"], f"+z{measure.form}")
            row += [str(place), behind if place > 1 else ""]
        rows.append(row + ["-"] * (len(rows[0]) - len(row)))
    return rows


def _budget(summary: dict[str, Any]) -> str:
    """Returns a sentence that states the budget, or nothing if the folder did not keep it."""
    if not (budget := summary["budget"]):
        return ""
    amount = format(budget["amount"], ".4g" if budget["unit"] == "flops" else ",")
    has_shares = any(SHARE in x["settings"] for x in summary["variants"])
    shares = f", times its variant's {SHARE}" if has_shares else ""
    return f"Each run has a budget of {amount} {AXES[budget['unit']]}{shares}."


def _speed_ups(summary: dict[str, Any]) -> Table:
    """Returns a row for each variant that has speed-ups, or no table if none has."""

    def cell(found: SpeedUp) -> str:
        is_bare = found.ratio and not (found.low or found.high)
        return f"{found} (no bounds)" if is_bare else str(found)

    rows = [
        [variant["name"], *(cell(SpeedUp(**x)) for x in found.values())]
        for variant in summary["variants"]
        if (found := variant["speed_up"])
    ]
    baseline = summary["baseline"] + " and its other budgets" * (summary["baseline_budgets"] > 1)
    head = [f"speed-up over {baseline}", "at its own last score", "at the baseline's last score"]
    return [head, *rows] if rows else []


def _comparisons(summary: dict[str, Any], measure: Measure) -> Table:
    rows = [["comparison", "difference", "verdict"]]
    for x in summary["comparisons"]:
        needed = x["seeds_needed"] and f"about {x['seeds_needed']} fresh seeds would settle it"
        verdict = filter(None, (with_margin(x["verdict"], x["margin"]), x["note"] or needed))
        difference = with_interval(x["difference"], x["interval"], f"+z{measure.form}")
        rows.append([x["claim"], difference, ": ".join(verdict)])
    return rows


def _cell(value: Any) -> Any:
    """Returns the value for a CSV file, where a spreadsheet must not run text as a formula."""
    if isinstance(value, str):
        value = " ".join(value.split())
        return "'" + value if value.startswith(("=", "+", "-", "@")) else value
    return float(f"{value:.7g}") if isinstance(value, float) else value
