"""`compile`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

import zerojax
from zerojax.cli.common import AsJson, Overrides, Source, report

_COUNTS = (
    "kernels {kernels:,}, moving {bytes_moved}; loops that end by data {data_dependent_loops}, "
    "branches {branches}"
)


def compile_iteration(
    source: Source,
    overrides: Overrides = None,
    topology: Annotated[
        str | None,
        typer.Option(
            "--for",
            "--topology",
            metavar="DEVICE",
            help="A GPU such as h100, or a TPU slice such as v5e-8. By default, this machine.",
        ),
    ] = None,
    hlo: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the compiled program here, as text.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compile the training iteration without running it, and show whether it fits in memory."""
    config = zerojax.load_config(source, *overrides or ())
    result = zerojax.compile(config, topology, hlo=hlo)
    report(result, as_json, _summary(result))


def _summary(result: dict[str, Any]) -> Iterator[str]:
    named = f" ({result['topology']})" if result["topology"] else ""
    needed, limit = _size(result["bytes_per_device"]), _size(result["bytes_limit"])
    guess = ", estimated from shapes" if result["bytes_from"] == "shapes" else ""
    share = result["flops"]["selfplay"] / max(1, result["flops_per_iteration"])
    yield f"devices: {result['devices']} x {result['device_kind']}{named}"
    yield f"fits: {'yes' if result['fits'] else 'no'}"
    yield f"each device: {needed} of {limit}{guess}"
    yield (
        f"each iteration: {result['frames_per_iteration']:,} frames, "
        f"{result['flops_per_iteration']:.3g} FLOPs, {share:.0%} of them in self-play"
    )
    loops = {name: counts for name, counts in (result["counts"] or {}).items() if counts}
    if loops:
        yield "the compiler's counts for a device, which are not times:"
    for name, counts in loops.items():
        line = _COUNTS.format(**counts | {"bytes_moved": _size(counts["bytes_moved"])})
        if "tree_copies" in counts:
            line += f", whole-tree copies {counts['tree_copies']}"
        elif "simulation" in loops:
            line += ", apart from any simulations"
        yield f"  each {name}: {line}"
    yield "largest buffers of a device, from their shapes, and the keys that shrink them:"
    for buffer in result["buffers"]:
        yield f"  {_size(buffer['bytes']):>11}  {buffer['name']:22} {', '.join(buffer['keys'])}"


def _size(size: int) -> str:
    power = min(3, max(1, (size.bit_length() - 1) // 10))
    return f"{size / 1024**power:,.2f} {' KMG'[power]}iB"
