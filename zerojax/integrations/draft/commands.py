"""`draft validate`, `eval`, `suggest` and `score`."""

import gc
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

import zerojax
from zerojax.cli.common import Agent, AsJson, Simulations, report
from zerojax.integrations.draft.made_up import MADE_UP_NOTICE

app = typer.Typer(help="League of Legends drafts.", no_args_is_help=True, rich_markup_mode=None)

_FILES = "Oracle's Elixir exports, swainBot's database, or folders of them."
Moves = Annotated[
    str,
    typer.Option(
        help="In order, as 'Azir,Vi,-,kaisa:bot'. - is a null ban, ? an unknown champion."
    ),
]
Locked = Annotated[str, typer.Option(help="Champions that a fearless series has used up.")]
First = Annotated[str, typer.Option(help="The side that opens the draft: blue or red.")]


@app.command()
def validate(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    as_json: AsJson = False,
) -> None:
    """Replay every match, and give the reason for each that cannot be used."""
    result = zerojax.validate_drafts(*files)
    dropped = ["Dropped {game} of {file}: {reason}.".format(**x) for x in result["dropped"]]
    summary = (
        "{usable:,} of {games:,} games are usable, with {champions} champions and {null_bans:,} "
        "null bans. Red picks first in {red_first:,}, and {with_locks:,} have fearless locks."
    )
    report(result, as_json, [*dropped, summary.format(**result)])


@app.command("eval")
def evaluate(
    agent: Agent,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help=f"{_FILES} By default, the agent's data.path."),
    ] = None,
    per_move: Annotated[
        bool, typer.Option("--per-move", help="List each recorded move, with its Q and rank.")
    ] = False,
    plots: Annotated[
        str | None, typer.Option(metavar="DIR", help="Draw the learning curves, and one match.")
    ] = None,
    game: Annotated[
        str | None, typer.Option(metavar="ID", help="That match. By default, the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score an agent on the games that it was not trained on, beside the baselines."""
    result = zerojax.evaluate_drafts(agent, *files or (), per_move=per_move, plots=plots, game=game)
    _report(result, as_json, _evaluation(result))


@app.command()
def suggest(
    agent: Agent,
    moves: Moves = "",
    locked: Locked = "",
    first: First = "blue",
    simulations: Simulations = None,
    top: Annotated[int, typer.Option(help="How many suggestions.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Give the best champions and roles for the side to move."""
    gc.disable()  # it would spend a tenth of this short command searching JAX's modules
    result = zerojax.suggest_draft(
        agent, moves, locked=locked, first=first, simulations=simulations, top=top
    )
    own = [x for x in result["moves"] if x["side"] == result["side"] and x["role"] != "ban"]
    held = ", ".join("{champion} ({role})".format(**x) for x in own)
    lines = ["Move {move}: {side} {kind}s.".format(**result) + f" It has {held}." * bool(own)]
    for x in result["suggestions"]:
        searched = "  {visits:5} visits, gain {gain:+.2f}" if x.get("visits") else ""
        lines.append(("  {champion:15} {role:9}Q {q:6.2f}" + searched).format(**x))
    _report(result, as_json, lines)


@app.command()
def score(
    agent: Agent, moves: Moves, locked: Locked = "", first: First = "blue", as_json: AsJson = False
) -> None:
    """Rate a finished draft by each side's sum of Q-values."""
    result = zerojax.score_draft(agent, moves, locked=locked, first=first)
    total = "Match scores: blue {blue:.2f}, red {red:.2f}. They are no chances of winning."
    _report(result, as_json, [*map(_move, result["moves"]), total.format(**result["scores"])])


def strength(row: dict[str, Any]) -> str:
    """For training's progress line."""
    parts = [x for x in ("training", "validation") if f"{x}_top5" in row]
    shares = ", ".join(f"{x} {row[f'{x}_top5']:.1%}" for x in parts)
    return f"top-5: {shares}" + " (now trained on)" * bool(
        row["validation_trained_on"] and parts[1:]
    )


def _report(result: dict[str, Any], as_json: bool, lines: Iterable[str]) -> None:
    report(result, as_json, [*lines, MADE_UP_NOTICE] if result["made_up"] else lines)


def _evaluation(result: dict[str, Any]) -> Iterator[str]:
    def share(numbers: dict[str, float], name: str) -> str:
        return f"{numbers[name]:6.1%} ± {100 * numbers[f'{name}_se']:.1f}"

    yield from (f"{x['game']} {_move(x)}" for x in result.get("per_move", ()))
    yield (
        "{games:,} games, without {trained_on:,} that were trained on and {dropped:,} that are "
        "unusable.\nOf the winners' {moves:,} moves, {unranked:,} name an unknown or locked "
        "champion, and are misses.".format(**result)
    )
    yield f"{'':16}{'top-1':>12}  {'top-5':>12}  {'counting':>12}"
    for name, numbers in {"all": result, **result["by_phase"]}.items():
        columns = (share(numbers, x) for x in ("top1", "top5", "baseline_top5"))
        yield f"{name.replace('_', ' '):16}" + "  ".join(columns)
    lenient = result["lenient"]
    yield f"{'lenient limits':30}{share(lenient, 'accuracy')}  {share(lenient, 'baseline')}"
    yield f"Loss {result['loss']:.3f}."
    winner, blue = (share(result, x).strip() for x in ("winner_accuracy", "always_blue"))
    yield f"The higher match score wins {winner}, and blue wins {blue}."
    yield from (f"Wrote {file}." for file in result.get("plots", ()))


def _move(move: dict[str, Any]) -> str:
    line = f"{move['move']:2} {move['side']:5}{move['champion'] or '-':15} {move['role']:9}"
    return line + "Q {q:6.2f}  rank {rank}".format(**move) if move["rank"] else line.rstrip()
