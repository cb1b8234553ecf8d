"""`experiment list`, `experiment run` and `experiment report`."""

import re
import textwrap
from typing import Annotated, Any

import typer

import zerojax
from zerojax.analysis.studies.tables import aligned, as_lines, changes
from zerojax.cli.common import AsJson, Overrides, report
from zerojax.cli.progress import progress_display
from zerojax.config.caveats import notices
from zerojax.errors import InputError, RunError

app = typer.Typer(
    help="Run an ablation, and report it.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_studies(as_json: AsJson = False) -> None:
    """List the bundled studies."""
    found = zerojax.list_studies()
    claims = {name: textwrap.indent(textwrap.fill(x, 76), "    ") for name, x in found.items()}
    report(found, as_json, (f"{name}\n{claim}" for name, claim in claims.items()))


@app.command()
def run(
    source: Annotated[str, typer.Argument(metavar="STUDY|FILE", help="A study, or a YAML file.")],
    overrides: Overrides = None,
    scale: Annotated[str, typer.Option(help="smoke, cpu or paper.")] = "cpu",
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The study's folder. If it holds this study, resume."),
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Do only the I-th of every N runs, from 1.")
    ] = "1/1",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check every variant, and print the plan.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train and judge every variant on every seed, and write the report."""
    if not (found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)):
        raise InputError(f"'{shard}' is no shard. Write I/N, as in --shard 1/4.")
    options = {"scale": scale, "shard": (int(found[1]), int(found[2]))}
    if dry_run:
        plan = zerojax.plan_study(source, *overrides or (), **options)
        report(plan, as_json, _plan_lines(plan))
        return
    if not out:
        raise InputError("Give --out DIR, or --dry-run.")
    with progress_display("eval.opponent") as show:
        result = zerojax.run_study(source, out, *overrides or (), **options, on_metrics=show)
    report(result, as_json, [*as_lines(result), f"The report is {out}/report.md."])
    if result["failed"]:
        raise RunError(
            f"{len(result['failed'])} of the runs failed. The same command retries them."
        )


@app.command("report")
def report_study(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="A study's folder, and any other shards.")
    ],
    as_json: AsJson = False,
) -> None:
    """Write a study's figure, tables and verdict in its first folder."""
    result = zerojax.report_study(*folders)
    report(result, as_json, [*as_lines(result), f"The report is {folders[0]}/report.md."])


def _plan_lines(plan: dict[str, Any]) -> list[str]:
    rows = [
        [
            x["name"],
            "-" if x["frames"] is None else f"{x['frames']:,}",
            f"{x['evaluations']:,}",
            changes(x),
        ]
        for x in plan["variants"]
    ]
    return [
        f"{plan['study']} at the {plan['scale']} scale: {len(plan['runs'])} runs, "
        f"on seeds {plan['seeds']}, measured by {plan['measure']}.",
        *aligned([["variant", "frames", "evaluations", "changes"], *rows]),
        *(f"To confirm: {claim}" for claim in plan["comparisons"]),
        *notices(plan),
        *([plan["needs"]] if plan["needs"] else []),
    ]
