"""Summarises a study over all its tasks: interquartile means, profiles and the verdict."""

from typing import Any

import numpy as np

from zerojax.analysis.studies import aggregates, speed_up, statistics
from zerojax.analysis.studies.design import Comparison, Study
from zerojax.analysis.studies.normalising import FROM_RESULTS, range_of
from zerojax.analysis.studies.summary import Results, curve_of, judged, with_results
from zerojax.analysis.studies.tasks import AGGREGATE, Suite

_THRESHOLDS = 41  # of a performance profile


def summarise_all(
    suite: Suite, results: list[Results], summaries: list[dict[str, Any]]
) -> dict[str, Any]:
    """Returns the report over all tasks. A variant that lacks any run gets no aggregate.

    Nor does one that some task goes without. Its comparisons are over the other tasks.
    """
    first = suite.tasks[0]
    tasks: list[dict[str, Any]] = [
        summary | {"normalisation": range_of(task, _all_scores(task, found))}
        for task, found, summary in zip(suite.tasks, results, summaries, strict=True)
    ]
    by_variant = {x.name: _normalised(x.name, tasks, first.seeds) for x in suite.variants}
    scores = {name: x for name, x in by_variant.items() if x is not None}
    baseline = first.baseline_variant.name
    variants = [_describe(x, scores, baseline) | _speed_ups(x, tasks) for x in by_variant]
    ranked = sorted((x for x in variants if x["name"] in scores), key=lambda x: -x["mean"])
    comparisons = [_compare(x, tasks, suite) for x in suite.comparisons]
    verdict = statistics.overall(x["verdict"] for x in comparisons)
    if any(len(x["values"]) < len(first.seeds) for task in tasks for x in task["variants"]):
        verdict = "inconclusive"

    def of_runs(key: str) -> dict[str, Any]:
        return {f"{x['task']}/{run}": value for x in tasks for run, value in x[key].items()}

    additions = [*suite.additions, *(x for task in suite.tasks for x in task.additions)]
    return {
        "study": suite.name,
        "scale": first.scale,
        **suite.notice_fields(),
        **first.prose,
        "measure": AGGREGATE,
        "goal": "max",
        "seeds": first.seeds,
        "baseline": baseline,
        "baseline_budgets": len(first.at_every_budget(first.baseline_variant)),
        "additions": list({repr(x): x for x in additions}.values()),
        "tasks": tasks,
        "normalised_by_results": [
            x["task"] for x in tasks if (x["normalisation"] or {}).get("source") == FROM_RESULTS
        ],
        "variants": variants,
        "ranking": _ranking([x["name"] for x in ranked], scores),
        "comparisons": comparisons,
        "failed": of_runs("failed"),
        "diverged": of_runs("diverged"),
        "pending": [f"{x['task']}/{run}" for x in tasks for run in x["pending"]],
        "verdict": verdict if comparisons else None,
    }


def _all_scores(task: Study, results: Results) -> list[float]:
    rows = (row for _, x, found in with_results(task, results) for row in curve_of(found, x.name))
    return [score for row in rows if (score := row.get(task.measure)) is not None]


def _variants_of(task: dict[str, Any]) -> dict[str, Any]:
    return {x["name"]: x for x in task["variants"]}


def _normalised(name: str, tasks: list[dict[str, Any]], seeds: list[int]) -> np.ndarray | None:
    """Returns a variant's last scores `[seeds, tasks]`, or None if any is missing."""
    columns = []
    for task in tasks:
        variant = _variants_of(task).get(name)
        if not variant or len(variant["values"]) < len(seeds):
            return None
        by_seed = dict(zip(variant["seeds"], variant["values"], strict=True))
        zero, one = (task["normalisation"][end] for end in ("zero", "one"))
        columns.append([(by_seed[seed] - zero) / (one - zero) for seed in seeds])
    return np.transpose(columns)


def _describe(name: str, scores: dict[str, np.ndarray], baseline: str) -> dict[str, Any]:
    if name not in scores:
        nothing = {"mean": None, "interval": None, "improvement": None}
        return {"name": name, "scores": [], "profile": [], **nothing}
    own, everyone = scores[name], np.array(list(scores.values()))
    room = np.ptp(everyone) / (_THRESHOLDS - 1) or 0.01  # so that each profile starts at 1
    thresholds = np.linspace(everyone.min() - room, everyone.max(), _THRESHOLDS).tolist()
    profile = zip(thresholds, aggregates.performance_profile(own, thresholds), strict=True)
    improvement = None
    if name != baseline and baseline in scores:
        improvement = _fields(aggregates.probability_of_improvement(own, scores[baseline]))
    return {
        "name": name,
        "scores": own.tolist(),
        **_fields(aggregates.interquartile_mean(own)),
        "improvement": improvement,
        "profile": [{"threshold": threshold, **_fields(x)} for threshold, x in profile],
    }


def _speed_ups(name: str, tasks: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the geometric means of a variant's speed-ups, if it has them in every task."""
    found = [_variants_of(task).get(name, {}).get("speed_up") for task in tasks]
    if not all(found):
        return {"speed_up": None}
    by_score = {at: [speed_up.SpeedUp(**x[at]) for x in found] for at in found[0]}
    return {"speed_up": {at: speed_up.geometric_mean(x)._asdict() for at, x in by_score.items()}}


def _ranking(names: list[str], scores: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """Returns each variant's difference from the first, with intervals that allow for all pairs."""
    pairs = max(1, len(names) * (len(names) - 1) // 2)
    gaps = {x: _fields(aggregates.difference(scores[x], scores[names[0]], pairs)) for x in names}
    return [
        {"name": x, "difference": y["mean"], "interval": y["interval"]} for x, y in gaps.items()
    ]


def _compare(claim: Comparison, tasks: list[dict[str, Any]], suite: Suite) -> dict[str, Any]:
    """Judges a claim over the tasks that have both of its variants."""
    shared = [x for x in tasks if {claim.a, claim.b} <= _variants_of(x).keys()]
    a, b = (_normalised(name, shared, suite.tasks[0].seeds) for name in (claim.a, claim.b))
    count, names = len(suite.comparisons), [x["task"] for x in shared]
    difference = None if a is None or b is None else aggregates.difference(a, b, count)
    found = judged(claim, difference, sign=+1, count=count) | {"tasks": names}
    if len(shared) < len(tasks):
        found["note"] = found["note"] or f"over {', '.join(names)}"
    return found


def _fields(estimate: statistics.Estimate) -> dict[str, Any]:
    return {"mean": estimate.mean, "interval": estimate.interval and list(estimate.interval)}
