"""Shows training's progress: a live line on a terminal, and a line now and then in a log."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.live import Live
from rich.text import Text

from zerojax.analysis.text import rounded
from zerojax.cli.common import console
from zerojax.guests import load, registry

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_display(opponent: str) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a callback for one run, or several in turn. Each evaluation's line stays on screen."""
    strength, printed, iteration = "", -math.inf, 0

    def show(row: dict[str, Any]) -> None:
        nonlocal strength, printed, iteration
        if row["iteration"] != iteration + 1:  # another run, with its own evaluations
            strength = ""
        if row["iteration"] not in (iteration, iteration + 1):  # a batch's runs share a clock
            printed = -math.inf
        iteration = row["iteration"]
        if "eval_games" in row:  # an engine may have forfeited them all
            strength = ""
        if "eval_score" in row:
            strength = f"  {row['eval_score']:.0%} against {opponent}"
        if "eval_return" in row:
            strength = f"  return {rounded(row['eval_return'])}"
        if "eval_random_return" in row:
            strength += f" (random play {rounded(row['eval_random_return'])})"
        guests = [words for name, words in registry().strengths.items() if name in row]
        if guests:
            strength = f"  {load(guests[0])(row)}"
        loss = "-" if row.get("loss") is None else f"{row['loss']:.3f}"
        minutes, seconds = divmod(int(row["seconds"]), 60)
        line = (
            f"{row['progress']:4.0%} {minutes:3}:{seconds:02}  iteration {row['iteration']}  "
            f"{row['frames_per_second']:,.0f} frames/s  loss {loss}{strength}"
        )
        overdue = not console.is_terminal and row["seconds"] > printed + _SECONDS_BETWEEN_LINES
        measured = guests or any(name.startswith("eval_") for name in row)
        is_news = measured and row.get("best_iteration", iteration) == iteration
        stays = overdue or is_news or row["progress"] >= 1
        live.update(Text("" if stays else line), refresh=True)
        if stays:
            printed = row["seconds"]
            console.print(line)

    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    if console.is_terminal:
        live.start()
        console.show_cursor(True)  # a kill would leave it hidden
    try:
        yield show
    finally:
        live.stop()
