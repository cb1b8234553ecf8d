"""Turns each run's numbers into the variants' intervals, the comparisons and the verdict."""

import math
from typing import Any

import numpy as np

from zerojax.analysis.studies import speed_up, statistics
from zerojax.analysis.studies.design import AXES, Comparison, Run, Study, Variant
from zerojax.errors import InputError

Results = dict[str, dict[str, Any]]
"""Each run that has been tried has, under its name, `curves` by variant or an `error`."""

Curves = dict[int, list[dict[str, float]]]
"""Each seed has a row of numbers for each point of the learning curve."""


def summarise(study: Study, results: Results) -> dict[str, Any]:
    runs = study.runs()
    curves: dict[str, Curves] = {variant.name: {} for variant in study.variants}
    for run, variant, result in with_results(study, results):
        curve = curve_of(result, variant.name)
        if curve and study.measure in curve[-1]:
            curves[variant.name][run.seed] = [row | variant.spent(row) for row in curve]
    comparisons = [_compare(study, comparison, curves) for comparison in study.comparisons]
    complete = all(len(seeds) == len(study.seeds) for seeds in curves.values())
    verdict = statistics.overall(x["verdict"] for x in comparisons) if complete else "inconclusive"
    variants = [_describe(study, x, curves[x.name]) for x in study.variants]
    for variant, described in zip(study.variants, variants, strict=True):
        described["speed_up"] = _speed_ups(study, variant, curves)
    return {
        "study": study.name,
        "task": study.task,
        "scale": study.scale,
        **study.notice_fields(),
        **study.prose,
        "measure": study.measure,
        "goal": "max" if study.measure_spec.sign > 0 else "min",
        "opponent": study.opponent,
        "seeds": study.seeds,
        "budget": study.budget,
        "axis": study.axis,
        "baseline": study.baseline_variant.name,
        "baseline_budgets": len(study.at_every_budget(study.baseline_variant)),
        "additions": study.additions,
        "variants": variants,
        "ranking": _ranking(study, variants),
        "comparisons": comparisons,
        "failed": {name: x["error"] for name, x in results.items() if "error" in x},
        "diverged": {
            run.name: [x.name for x in run.variants]
            for run in runs
            if results.get(run.name, {}).get("diverged")
        },
        "pending": [run.name for run in runs if run.name not in results],
        "verdict": verdict if comparisons else None,
    }


def with_results(study: Study, results: Results) -> list[tuple[Run, Variant, dict[str, Any]]]:
    """Returns each variant of each run, with the run's result, which is empty until it is tried."""
    return [(run, x, results.get(run.name, {})) for run in study.runs() for x in run.variants]


def curve_of(result: dict[str, Any], variant: str) -> list[dict[str, Any]]:
    """Returns a variant's curve, from the point before training if that was judged."""
    untrained = result.get("untrained", {}).get(variant)
    return [*filter(None, [untrained]), *result.get("curves", {}).get(variant, [])]


def verdict_in_words(summary: dict[str, Any]) -> str:
    words = with_margin(summary["verdict"], max(x["margin"] or 0 for x in summary["comparisons"]))
    return words + (f", on {summary['caveat']}" if "caveat" in summary else "")


def with_margin(verdict: str, margin: float | None) -> str:
    return f"{verdict} larger than {margin:g}" if verdict == "no effect" else verdict


def _describe(study: Study, variant: Variant, curves: Curves) -> dict[str, Any]:
    def over_seeds(number: str, point: int) -> dict[str, Any]:
        values = [x for curve in curves.values() if (x := curve[point][number]) is not None]
        mean, interval = statistics.estimate(values) if values else (None, None)
        return {
            "values": values,
            "mean": mean,
            "interval": statistics.within(interval, measure.bounds),
        }

    measure, shortest = study.measure_spec, min(curves.values(), key=len, default=[])
    return {
        "name": variant.name,
        "settings": study.settings_of(variant),
        "frames": variant.frames,
        "evaluations": variant.evaluations,
        "flops": variant.flops,
        "seeds": list(curves),
        **over_seeds(study.measure, -1),
        "also": {number: over_seeds(number, -1) for number in measure.numbers[1:]},
        "curve": [
            {study.axis: _spent(study, curves, point)}
            | {"frames": row["frames"]}
            | over_seeds(study.measure, point)
            for point, row in enumerate(shortest, -len(shortest))
        ],
    }


def _spent(study: Study, curves: Curves, point: int) -> float:
    """Returns what the seeds had spent on average by a point of their curves."""
    amounts = [curve[point][study.axis] for curve in curves.values()]
    if None in amounts:
        raise InputError(
            f"These runs have no record of their {AXES[study.axis]}. Use the axis `frames`."
        )
    return float(np.mean(amounts))


def _speed_ups(study: Study, variant: Variant, curves: dict[str, Curves]) -> dict[str, Any] | None:
    """Returns the baseline's compute over the variant's, at the last score of each of them."""

    def trained(of_seeds: Curves) -> speed_up.Curves:
        points = range(-min(study.points, *map(len, of_seeds.values())), 0)
        scores = [[curve[x][study.measure] for x in points] for curve in of_seeds.values()]
        signed = study.measure_spec.sign * np.array(scores, float)
        is_logged = ~np.isnan(signed).any(axis=0)
        spent = np.array([_spent(study, of_seeds, x) for x in points], float)
        return speed_up.Curves(spent[is_logged], signed[:, is_logged])

    def over(a: Variant, b: Variant) -> speed_up.SpeedUp:
        """A snapshot is weaker than a run that ends there, whose learning rate has fallen."""
        runs = [trained(curves[x.name]) for x in study.at_every_budget(b)]
        return speed_up.speed_up(trained(curves[a.name]), speed_up.by_budget(runs))

    baseline = study.baseline_variant
    read = [curves[x.name] for own in (variant, baseline) for x in study.at_every_budget(own)]
    if variant in study.at_every_budget(baseline) or variant.training == baseline.training:
        return None
    if not all(len(x) == len(study.seeds) and np.any(trained(x).compute) for x in read):
        return None
    return {
        "at_its_score": over(variant, baseline)._asdict(),
        "at_the_baselines_score": over(baseline, variant).inverse()._asdict(),
    }


def _ranking(study: Study, variants: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns the variants that have every seed, best first, with their differences from it.

    The results chose the best, so the intervals allow for every pair that might have been shown.
    """
    whole = [x for x in variants if len(x["values"]) == len(study.seeds)]
    whole.sort(key=lambda x: -study.measure_spec.sign * x["mean"])
    ranking, pairs = [], max(1, math.comb(len(whole), 2))
    for x in whole:
        mean, interval = statistics.difference(x["values"], whole[0]["values"], pairs)
        ends = statistics.within(interval, _bounds_of_differences(study))
        ranking.append({"name": x["name"], "difference": mean, "interval": ends})
    return ranking


def _bounds_of_differences(study: Study) -> tuple[float, float]:
    low, high = study.measure_spec.bounds
    return low - high, high - low


def _compare(study: Study, comparison: Comparison, curves: dict[str, Curves]) -> dict[str, Any]:
    """Judges a claim. A missing seed gives no verdict, since failed runs are not a random few."""
    a, b = (
        [curve[-1][comparison.number] for curve in curves[name].values()]
        for name in (comparison.a, comparison.b)
    )
    count, sign = len(study.comparisons), study.measure_spec.sign
    is_whole = len(a) == len(b) == len(study.seeds)
    difference = statistics.difference(a, b, count) if is_whole else None
    found = judged(comparison, difference, sign=sign, count=count)
    if found["interval"] and found["verdict"] == "inconclusive":
        rule = comparison.region(sign), comparison.negligible
        found["seeds_needed"] = statistics.seeds_needed(np.subtract(a, b).tolist(), count, *rule)
    return found | {"interval": statistics.within(found["interval"], _bounds_of_differences(study))}


def judged(
    comparison: Comparison, difference: statistics.Estimate | None, *, sign: int, count: int
) -> dict[str, Any]:
    """Returns the report's entry for one of `count` claims. No difference means missing runs."""
    mean, interval = difference or (None, None)
    return {
        "claim": str(comparison),
        "difference": mean,
        "interval": interval and list(interval),
        "confidence": 1 - statistics.ALPHA / count,
        "margin": comparison.margin or None,
        "verdict": statistics.verdict(interval, comparison.region(sign), comparison.negligible),
        "seeds_needed": None,
        "note": "" if interval else "no spread between seeds" if difference else "runs are missing",
    }
