"""A tracker: logs a run to Weights & Biases. It needs `pip install wandb`, and no account.

python examples/weights_and_biases.py runs/tracked [key=value ...]

With an account, `wandb sync` uploads the result, and run.tracker_options.mode=online logs live.
"""

import sys
from dataclasses import asdict
from typing import Any

import wandb

import zerojax
from zerojax.config import Config


class Tracker:
    def __init__(
        self, config: Config, folder: str, mode: Any = "online", project: str = "zerojax"
    ) -> None:
        self.run = wandb.init(name=folder, config=asdict(config), mode=mode, project=project)

    def __call__(self, row: dict[str, Any]) -> None:
        self.run.log({name: x for name, x in row.items() if x is not None}, step=row["iteration"])

    def close(self) -> None:
        self.run.finish()


def main(out: str, *overrides: str) -> None:
    ours = ("run.tracker=weights_and_biases:Tracker", "run.tracker_options.mode=offline")
    zerojax.train(zerojax.load_config("tic_tac_toe", *ours, *overrides), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
