"""Has an earlier release write one of each thing that users store, for test_release.py.

    cd CHECKOUT_OF_THAT_RELEASE
    python -P PATH/TO/write.py PATH/TO/format1.tar.xz    # with that checkout on PYTHONPATH

`format1.tar.xz` was written by commit 9781e65. Never write it again with a later one.
"""

import json
import os
import socket
import sys
import tarfile
import tempfile
from pathlib import Path

import zerojax
from tests.helpers import TINY

RUNS = {
    "alphazero": ("tic_tac_toe", *TINY),
    "lr[1]": ("tic_tac_toe", *TINY, "run.iterations=2"),
    "muzero": (
        *("tic_tac_toe", *TINY, "env.name=cartpole"),
        *("agent.name=muzero", "model.blocks=0", "model.unroll=2"),
        *("train.horizon=3", "train.target_period=3", "run.iterations=2"),
    ),
    "draft": (
        "draft",
        *("selfplay.games=16", "train.batch_size=32", "train.learning_rate=0.02"),
        *("train.warmup_updates=0", "dqn.steps_per_update=32", "dqn.warmup_steps=64"),
        *("replay.capacity=1024", "run.checkpoint_every=2", "run.devices=2"),
        *("dqn.ensemble=1", "dqn.eras=1", "network.channels=4"),
        "eval.every=0",
        "run.iterations=1",
    ),
}
STUDY = {
    "base": "tic_tac_toe",
    "config": dict(x.split("=") for x in TINY) | {"run.iterations": 2},
    "variants": {"n": {"play.simulations": [0, 30]}},
    "confirm": "n-30 beats n-0",
    "measure": "elo",
    "seeds": 2,
    "points": 1,
}


def main(archive):
    socket.gethostname = lambda: "host"  # it would be in the name of TensorBoard's file
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive, "w:xz") as tar:
        os.chdir(folder)
        said = {name: zerojax.train(zerojax.load_config(*x), name) for name, x in RUNS.items()}
        for name in ("alphazero", "muzero", "draft"):
            zerojax.export(name, f"{name}.agent")
        said["returns"] = zerojax.evaluate("muzero.agent", episodes=4, simulations=0)["returns"]
        said["games.npz"] = zerojax.selfplay("alphazero", "games.npz", games=8)
        Path("study.yaml").write_text(json.dumps(STUDY))
        said["study"] = zerojax.run_study("study.yaml", "study", shard=(1, 2))
        Path("study/figure.png").unlink()  # large, and never read
        Path("said.json").write_text(json.dumps(said))
        tar.add(".")


if __name__ == "__main__":
    main(sys.argv[1])
