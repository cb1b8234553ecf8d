"""One of two hosts, which train several times from Python, since starting them is slow.

`python cases.py FOLDER KEY=VALUE...` writes how each case ended to `FOLDER/PROCESS.json`. Then it
trains in a bucket, for the test to stop.
"""

import errno
import json
import os
import sys
from pathlib import Path
from unittest import mock

import jax

import zerojax
from tests.helpers import FULL_MUZERO, TINY
from zerojax.runtime.runs import checkpoints, recorder, replay_parts

PREEMPTED = "gs://ours/preempted"
IN_PARTS = "gs://ours/parts"
FOUR = (*TINY, "run.devices=4")
RUNS = {
    "alphazero": (*FOUR, "run.iterations=24", "run.checkpoint_every=4"),
    # With this seed, MuZero also meets the rounding that `extremes.largest` guards against.
    "muzero": (*FOUR, *FULL_MUZERO, "run.iterations=3"),
}


def is_cached():
    return jax.config.jax_enable_compilation_cache


def main(folder, *keys):
    process, endings = int(keys[-1][-1]), {}

    def case(name, overrides, out=None):
        rows, config = [], zerojax.load_config("tic_tac_toe", *keys, *overrides)
        try:
            endings[name] = zerojax.train(config, out or Path(folder, name), on_metrics=rows.append)
            endings[name]["rows"] = rows
        except (zerojax.InputError, zerojax.RunError) as error:
            endings[name] = f"{type(error).__name__}: {error}"

    case("differing", [*FOUR, f"seed={process}"])
    case("miscounted", [*FOUR, f"distributed.processes={2 + process}"])
    case("uneven", [*FOUR, "run.devices=1"])
    for name, overrides in RUNS.items():
        case(name, overrides)
    same = RUNS["alphazero"]
    with mock.patch.object(replay_parts, "WORTH_SHARING", 0):
        case("in parts", [*same, "run.iterations=5"], IN_PARTS)
        case("in parts", [*same, "run.iterations=6"], IN_PARTS)
        case("in parts on a disk", same)
    case("unshared", same, Path(folder, f"own{process}"))
    case("read-only", same, "gs://read-only/run")
    measured = "eval.every=5", "eval.opponent=random", "eval.games=45"
    case("clocked", [*same, "run.minutes=1e-6", *measured])
    recorder._SECONDS_FOR_A_LAST_SAVE = 1
    no_room = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch.object(
        checkpoints, "save", side_effect=no_room if process else checkpoints.save
    ):
        case("full", [*same, "run.checkpoint_every=3", "run.iterations=3"])
    endings["caches"] = [is_cached()]
    jax.config.update("jax_compilation_cache_dir", str(Path(folder, f"cache{process}")))
    case("with caches of their own", [*FOUR, f"seed={process}"])
    endings["caches"] += [is_cached()]
    jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
    jax.config.update("jax_enable_compilation_cache", True)
    Path(folder, f"{process}.json").write_text(json.dumps(endings))
    case("until a signal", same, PREEMPTED)


if __name__ == "__main__":
    main(*sys.argv[1:])
