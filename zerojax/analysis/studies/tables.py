"""A study's results as text: Markdown, CSV, and lines for a terminal."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from zerojax.analysis.studies.design import MEASURES, Study, evaluations_a_frame
from zerojax.analysis.studies.summary import verdict_in_words
from zerojax.config.caveats import notices

Table = list[list[str]]

_PROVENANCE = ("seconds", "devices", "git_commit", "params_sha256")
_LABELS = {"paper": "Source", "claim": "Claim", "published": "Published", "setting": "Here"}


def as_markdown(summary: dict[str, Any]) -> str:
    measure, comparisons = MEASURES[summary["measure"]], summary["comparisons"]
    better = "Higher" if measure.sign > 0 else "Lower"
    parts = [
        f"# {_escaped(summary['study'])}, at the {summary['scale']} scale",
        "\n".join(f"- **{x}:** {_escaped(summary[k])}" for k, x in _LABELS.items() if summary[k]),
        f"**Verdict: {verdict_in_words(summary)}.**",
        *map(_escaped, _caveats(summary)),
        _markdown_table(_comparisons(summary)),
        f"Each difference is the first variant's {measure.title} minus the second's, paired by "
        f"seed. Its interval is at {comparisons[0]['confidence']:.2%}, so that all hold together "
        "at 95%.",
        "![The results](figure.png)",
        _markdown_table(_variants(summary)),
        f"{better} is better. These intervals, and the figure's bands, are at 95% over the "
        "training seeds. [runs.csv](runs.csv) has each run's numbers.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_lines(summary: dict[str, Any]) -> list[str]:
    variants = [row[:1] + row[2:] for row in _variants(summary)]
    tables = [*aligned(variants), "", *aligned(_comparisons(summary)), ""]
    return [*tables, *_caveats(summary), f"verdict: {verdict_in_words(summary)}"]


def as_csv(study: Study, results: dict[str, dict[str, Any]]) -> str:
    """A row for each judged snapshot, and one for each run that has none."""
    numbers, file = MEASURES[study.measure].numbers, io.StringIO()
    columns = ["variant", "seed", "status", "iteration", "frames", "evaluations", *numbers]
    mark = {"made_up": True} if study.caveat_fields()["made_up"] else {}
    writer = csv.DictWriter(file, [*columns, *mark, *_PROVENANCE, "error"], lineterminator="\n")
    writer.writeheader()
    for run in study.runs():
        result = results.get(run.name, {})
        status = "done" if "curves" in result else "failed" if result else "pending"
        for variant in run.variants:
            curve = result.get("curves", {}).get(variant.name, [{}])
            for row in curve:
                cells = {"variant": variant.name, "seed": run.seed, "status": status, **row, **mark}
                if row:
                    cost = evaluations_a_frame(variant.config)
                    cells["evaluations"] = round(row["frames"] * cost)
                if row is curve[-1]:
                    cells |= {key: result.get(key) for key in (*_PROVENANCE, "error")}
                writer.writerow({key: _cell(x) for key, x in cells.items()})
    return file.getvalue()


def aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def changes(variant: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in variant["settings"].items())


def _variants(summary: dict[str, Any]) -> Table:
    measure = MEASURES[summary["measure"]]
    rows = [["variant", "changes", "frames", "seeds", *measure.numbers]]
    for x in summary["variants"]:
        seeds = f"{len(x['seeds'])} of {len(summary['seeds'])}"
        numbers = (
            _number(y["mean"], y["interval"], f"z.{measure.digits}f")
            for y in (x, *x["also"].values())
        )
        rows.append([x["name"], changes(x), f"{x['frames']:,}", seeds, *numbers])
    return rows


def _comparisons(summary: dict[str, Any]) -> Table:
    form = f"+z.{MEASURES[summary['measure']].digits}f"
    return [["comparison", "difference", "verdict"]] + [
        [
            x["claim"],
            _number(x["difference"], x["interval"], form),
            x["verdict"] + (f": {x['note']}" if x["note"] else ""),
        ]
        for x in summary["comparisons"]
    ]


def _caveats(summary: dict[str, Any]) -> Iterator[str]:
    yield from notices(summary)
    for name, error in summary["failed"].items():
        yield f"Run {name} failed: {error}"
    if pending := summary["pending"]:
        yield f"Runs that have not finished: {len(pending)}."


def _number(mean: float | None, interval: Sequence[float] | None, form: str) -> str:
    if mean is None:
        return "-"
    ends = f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{mean:{form}}{ends}"


def _markdown_table(table: Table) -> str:
    head, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in table)
    return "\n".join([head, "|---" * len(table[0]) + "|", *body])


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is, on one line. An underscore inside a word is safe."""
    special = r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str):
        value = " ".join(value.split())
        return "'" + value if value.startswith(("=", "+", "-", "@")) else value
    return round(value, 6) if isinstance(value, float) else value
