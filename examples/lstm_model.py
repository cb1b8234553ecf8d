"""A MuZero model whose dynamics is an LSTM, so that its hidden state is a pytree.

python examples/lstm_model.py runs/lstm [key=value ...]
"""

import sys

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

import zerojax
from zerojax.networks import Model, Transition

Hidden = dict[str, Array]


class LSTM(Model):
    def setup(self) -> None:
        width, bins = self.config.network.channels, self.config.model.bins
        self.encoder = nn.Sequential([nn.Dense(2 * width), nn.relu, nn.Dense(2 * width), nn.tanh])
        self.embedding, self.cell = nn.Embed(self.env.num_actions, width), nn.LSTMCell(width)
        self.dropout = nn.Dropout(self.config.network.options["dropout"])
        self.policy, self.value = nn.Dense(self.env.num_actions), nn.Dense(bins)
        self.reward, self.sequel = nn.Dense(bins), nn.Dense(3)

    def represent(self, observation: Array, training: bool) -> Hidden:
        flat = observation.reshape(len(observation), -1).astype(jnp.float32)
        memory, output = jnp.split(self.encoder(flat), 2, -1)
        return {"memory": memory, "output": output}

    def dynamics(self, hidden: Hidden, action: Array, training: bool) -> Transition:
        (memory, x), _ = self.cell((hidden["memory"], hidden["output"]), self.embedding(action))
        return Transition({"memory": memory, "output": x}, self.reward(x), self.sequel(x))

    def predict(self, hidden: Hidden, training: bool) -> tuple[Array, Array]:
        x = self.dropout(hidden["output"], deterministic=not training)
        return self.policy(x), self.value(x)


def main(out: str, *overrides: str) -> None:
    ours = ("network.name=lstm_model:LSTM", "network.options.dropout=0.05")
    zerojax.train(zerojax.load_config("tic_tac_toe_muzero", *ours, *overrides), out)
    result = zerojax.match(out, "random", games=100, simulations=0)
    print(f"It scores {result['score']:.0%} against random moves.")


if __name__ == "__main__":
    main(*sys.argv[1:])
