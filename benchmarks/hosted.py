"""Play in an environment outside JAX: `python -m benchmarks.hosted [PRESET [key=value ...]]`.

An iteration makes one small update, so nearly all of its time is play. On an accelerator,
`--compare` also times the environment stepped whole; on a CPU, stepped in halves.
"""

import argparse
import statistics
import tempfile
from unittest import mock

import zerojax
from zerojax.analysis.bench.timing import machine
from zerojax.config import Config
from zerojax.runtime.hosted import connecting

_ONLY_PLAY = (
    "train.replay_ratio=1e-6",
    "train.batch_size=16",
    "replay.capacity=16384",
    "eval.every=0",
    "run.iterations=12",
)


def frames_per_second(config: Config) -> float:
    """Returns the median over a run's iterations."""
    rows: list[dict] = []
    with tempfile.TemporaryDirectory() as scratch:
        zerojax.train(config, scratch, on_metrics=rows.append)
    return statistics.median(row["frames_per_second"] for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="atari")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--compare", action="store_true")
    options = parser.parse_args()
    config = zerojax.load_config(options.preset, *_ONLY_PLAY, *options.overrides)
    print(f"as a run plays: {frames_per_second(config):,.0f} frames a second")
    if options.compare:
        usual = connecting._has_own_cores
        with mock.patch.object(connecting, "_has_own_cores", lambda devices: not usual(devices)):
            print(f"the other way: {frames_per_second(config):,.0f} frames a second")
    print(machine())


if __name__ == "__main__":
    main()
