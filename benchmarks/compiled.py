"""The figures of docs/compile.md: `python -m benchmarks.compiled [--cpu] [PRESET ...]`.

With `--cpu`, XLA's CPU compiler stands in for the TPU's, with as many devices and as much memory.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import jax

import zerojax
from zerojax.runtime.compilation.program import assess
from zerojax.runtime.compilation.topologies import GIB, Topology, find_topology

SLICES = {
    "go9": "v5e-8",
    "minatar_breakout_large": "v5e-8",
    "go19": "v5e-256",
    "chess": "v5e-256",
}
SHARE_OF_PEAK = 0.2  # assumed, for the estimate of time
# So that the trees, and not the network or the replay, are most of what is read and written.
ALL_SEARCH = (
    "network.blocks=0", "network.channels=8", "train.batch_size=64", "replay.capacity=524288",
    "selfplay.games=2048", "search.simulations=200",
)  # fmt: skip


def report(preset: str, topology: Topology, *overrides: str, cpu: bool) -> dict[str, Any]:
    config = zerojax.load_config(preset, *overrides)
    if not cpu:
        return zerojax.compile(config, topology.name)
    return assess(config, jax.devices()[: topology.chips], topology.bytes_per_device, None)


def cells(preset: str, cpu: bool) -> Iterator[str]:
    topology, config = find_topology(SLICES[preset]), zerojax.load_config(preset)
    ours = report(preset, topology, cpu=cpu)
    seconds = ours["flops_per_iteration"] / (
        SHARE_OF_PEAK * topology.chip.peak_flops * topology.chips
    )
    yield from (f"`{preset}`", topology.accelerator_type, "yes" if ours["fits"] else "no")
    yield from (f"{ours[key] / GIB:.2f}" for key in ("bytes_per_device", "state_bytes"))
    yield f"{ours['argument_bytes'] / ours['state_bytes']:.2f}" if ours["argument_bytes"] else "-"
    yield from (f"{config.frames_per_iteration:,}", f"{ours['flops_per_iteration']:.2e}")
    yield f"{seconds:.1f}"
    yield f"{seconds * config.run.frames / config.frames_per_iteration / 3600:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", help=f"of {', '.join(SLICES)}; by default all")
    parser.add_argument("--cpu", action="store_true", help="for a machine without libtpu")
    options = parser.parse_args()
    if not set(options.presets) <= set(SLICES):
        parser.error(f"choose from {', '.join(SLICES)}")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", max(find_topology(x).chips for x in SLICES.values()))

    print(f"jax {jax.__version__}, the {'CPU' if options.cpu else 'TPU'} compiler")
    columns = ["preset", "slice", "fits", "GiB a device", "of which state", "arguments / state"]
    columns += ["frames", "FLOPs", "estimated s", "estimated h in all"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for preset in options.presets or SLICES:
        print("|", " | ".join(cells(preset, options.cpu)), "|", flush=True)
    for engine in ("zerojax", "mctx"):
        overrides = (*ALL_SEARCH, f"search.engine={engine}")
        found = report("go9", find_topology("v5e-8"), *overrides, cpu=options.cpu)
        print(f"search.engine={engine}: {found['bytes_accessed'] / GIB:.2f} GiB accessed")


if __name__ == "__main__":
    main()
