"""From each run's numbers to the variants' intervals, the comparisons and the verdict."""

from typing import Any

from zerojax.analysis.studies import statistics
from zerojax.analysis.studies.design import MEASURES, Comparison, Study, Variant

Results = dict[str, dict[str, Any]]
"""By the name of each run that has been tried: its `curves` by variant, or its `error`."""

Curves = dict[int, list[dict[str, float]]]
"""By seed: a row of numbers for each point."""


def summarise(study: Study, results: Results) -> dict[str, Any]:
    runs = study.runs()
    curves: dict[str, Curves] = {variant.name: {} for variant in study.variants}
    for run in runs:
        for name, curve in results.get(run.name, {}).get("curves", {}).items():
            if study.measure in curve[-1]:
                curves[name][run.seed] = curve
    comparisons = [_compare(study, comparison, curves) for comparison in study.comparisons]
    complete = all(len(seeds) == len(study.seeds) for seeds in curves.values())
    verdict = statistics.overall(x["verdict"] for x in comparisons) if complete else "inconclusive"
    return {
        "study": study.name,
        "scale": study.scale,
        **study.caveat_fields(),
        **study.prose,
        "measure": study.measure,
        "opponent": study.opponent,
        "seeds": study.seeds,
        "variants": [_describe(study, x, curves[x.name]) for x in study.variants],
        "comparisons": comparisons,
        "failed": {name: x["error"] for name, x in results.items() if "error" in x},
        "pending": [run.name for run in runs if run.name not in results],
        "verdict": verdict,
    }


def verdict_in_words(summary: dict[str, Any]) -> str:
    return summary["verdict"] + (f", on {summary['caveat']}" if summary["made_up"] else "")


def _describe(study: Study, variant: Variant, curves: Curves) -> dict[str, Any]:
    def over_seeds(number: str, point: int) -> dict[str, Any]:
        values = [curve[point][number] for curve in curves.values()]
        mean, interval = statistics.estimate(values) if values else (None, None)
        return {"values": values, "mean": mean, "interval": interval and list(interval)}

    any_curve = next(iter(curves.values()), [])
    return {
        "name": variant.name,
        "settings": variant.settings,
        "frames": variant.frames,
        "evaluations": variant.evaluations,
        "seeds": list(curves),
        **over_seeds(study.measure, -1),
        "also": {number: over_seeds(number, -1) for number in MEASURES[study.measure].numbers[1:]},
        "curve": [
            {"frames": row["frames"], **over_seeds(study.measure, point)}
            for point, row in enumerate(any_curve)
        ],
    }


def _compare(study: Study, comparison: Comparison, curves: dict[str, Curves]) -> dict[str, Any]:
    """A missing seed gives no verdict: the runs that fail are not a random few."""
    a, b = (
        [curve[-1][comparison.number] for curve in curves[name].values()]
        for name in (comparison.a, comparison.b)
    )
    mean, interval, note = None, None, "runs are missing"
    if len(a) == len(b) == len(study.seeds):
        mean, interval = statistics.difference(a, b, len(study.comparisons))
        note = "" if interval else "no spread between seeds"
    return {
        "claim": str(comparison),
        "difference": mean,
        "interval": interval and list(interval),
        "confidence": 1 - statistics.ALPHA / len(study.comparisons),
        "verdict": statistics.verdict(interval, comparison.region(MEASURES[study.measure].sign)),
        "note": note,
    }
