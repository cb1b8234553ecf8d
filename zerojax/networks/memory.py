"""The recurrent cell with which MuZero remembers an episode."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from zerojax.contracts import describe
from zerojax.envs import Env
from zerojax.errors import InputError
from zerojax.networks import layers
from zerojax.networks.model import flattened

_SLOWEST = 4.0  # the logit of the share that a unit keeps at first, so it lasts about 50 moves


class Memory(nn.Module):
    """Sums up earlier frames and moves in a vector, and says how that changes the present state.

    A frame's *code* is the first array of the hidden state that the model gives it, with no memory.
    """

    size: int
    env: Env

    def setup(self) -> None:
        self.reader = nn.Dense(self.size)
        self.cell = nn.MGUCell(self.size, forget_bias_init=_spread_of_lifetimes)
        self.output = layers.Scope()

    def __call__(self, memory: Array, hidden: Any, action: Array) -> Array:
        """Returns the memory `[B, size]` after these actions are made in these frames."""
        space = self.env.action_vectors
        move = space.features(action) if space else jax.nn.one_hot(action, self.env.num_actions)
        return self.cell(memory, self.reader(flattened([_code(hidden), move])))[0]

    def recall(self, memory: Array, hidden: Any) -> Array:
        """Returns what to add to the frames' codes. It is the same in every cell of a board."""
        code = _code(hidden)
        change = self.output(layers.dense, memory, code.shape[-1], 2.0)
        return jnp.expand_dims(change, range(1, code.ndim - 1)).astype(code.dtype)

    def use_all(self, memory: Array, hidden: Any, action: Array) -> Array:
        """Runs both methods, to make their weights."""
        return self.recall(self(memory, hidden, action), hidden)


def _code(hidden: Any) -> Array:
    code = jax.tree.leaves(hidden)[0]
    if code.ndim < 2 or not jnp.issubdtype(code.dtype, jnp.floating):
        raise InputError(
            "model.memory is added to the first array of the model's hidden state, which must be "
            f"real numbers [B, ..., F], and is {describe(code)}."
        )
    return code


def _spread_of_lifetimes(key: Array, shape: tuple[int, ...], dtype: Any = jnp.float32) -> Array:
    return jnp.linspace(-_SLOWEST / 2, _SLOWEST, shape[0], dtype=dtype)
