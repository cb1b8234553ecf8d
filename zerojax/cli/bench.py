"""`bench`."""

from collections.abc import Iterator
from typing import Any

import zerojax
from zerojax.cli.common import AsJson, Overrides, report

_SEARCHES = {"rounds": ("by rounds", "actions"), "search": ("one at a time", "trees")}


def bench(overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Time search, self-play and go9's training on this machine, and print a table to paste."""
    result = zerojax.bench(*overrides or ())
    report(result, as_json, _table(result))


def _table(result: dict[str, Any]) -> Iterator[str]:
    versions = ", ".join(f"{name} {version}" for name, version in result["versions"].items())
    yield " ".join([f"{result['devices']}, {versions}", *result["overrides"]]) + "\n"
    yield "| what | zerojax | against | ratio |\n|---|---|---|---|"
    for name, (way, alike) in _SEARCHES.items():
        for search in result[name]:
            yield (
                "| Gumbel search {way}: {games:,} games, {simulations} simulations "
                "| {microseconds:.3g} µs a simulation | mctx, {mctx_microseconds:.3g} µs "
                "| {speed_up:.1f}x, with {equal:.1%} of the {alike} equal |"
            ).format(way=way, alike=alike, equal=search[f"equal_{alike}"], **search)
    yield (
        "| self-play in go9 | {in_selfplay:,.0f} positions a second "
        "| the bare network, {bare:,.0f} | {ratio:.2f} |"
    ).format(**result["selfplay"])
    yield (
        "| training go9: {games:,} games, batches of {batch_size:,} "
        "| {frames_per_second:,.1f} frames a second | | |"
    ).format(**result["go9"])
