"""An auxiliary loss: one more head of the network learns how many moves the game has left.

python examples/moves_left.py runs/moves_left [key=value ...]
"""

import sys
from typing import Any

import zerojax
from zerojax.agents import AlphaZero, Batch, Context, Outputs, Target, Term, Variables, Window


class MovesLeft(AlphaZero):
    @property
    def heads(self) -> dict[str, Any]:
        return super().heads | {"moves_left": ()}

    def targets(self, window: Window) -> dict[str, Target]:
        share = (window.end + 1) / self.env.max_steps
        known = window.weight * window.at(window.end).terminated
        return super().targets(window) | {"moves_left": Target(share, known)}

    def losses(
        self, variables: Variables, outputs: Outputs, batch: Batch, context: Context
    ) -> dict[str, Term]:
        target, known = batch.auxiliary["moves_left"]
        error = outputs.heads["moves_left"] - target
        return super().losses(variables, outputs, batch, context) | {
            "moves_left_loss": Term(error**2, known, self.config.agent.options["coefficient"]),
            "moves_off": Term(abs(error) * self.env.max_steps, known, 0),  # only a metric
        }


def main(out: str, *overrides: str) -> None:
    ours = ("agent.name=moves_left:MovesLeft", "agent.options.coefficient=4")
    zerojax.train(zerojax.load_config("tic_tac_toe", *ours, *overrides), out)
    print(f"Its guess is {zerojax.load_metrics(out)[-1]['moves_off']:.2f} moves off.")
    result = zerojax.match(out, "random", games=100, simulations=0)
    print(f"It scores {result['score']:.0%} against random moves.")


if __name__ == "__main__":
    main(*sys.argv[1:])
