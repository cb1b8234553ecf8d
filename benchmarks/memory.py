"""Host memory through a real run: `python -m benchmarks.memory [--out DIR] [key=value ...]`."""

import argparse
import resource
import sys
import tempfile

import psutil

import zerojax
from zerojax.analysis.bench.timing import machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for the connect_four preset")
    parser.add_argument("--out", help="keep the run here")
    options, tenths = parser.parse_args(), {}

    def watch(row: dict) -> None:
        tenth = min(9, int(10 * row["progress"]))
        tenths[tenth] = max(tenths.get(tenth, 0), psutil.Process().memory_info().rss)

    with tempfile.TemporaryDirectory() as scratch:
        config = zerojax.load_config("connect_four", *options.overrides)
        zerojax.train(config, options.out or scratch, on_metrics=watch)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(machine())
    print("GB in each tenth of the run:", *(f"{size / 1e9:.2f}" for size in tenths.values()))
    print(f"peak: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
