"""The built-in architectures. AlphaZero's network and MuZero's model are both made from one."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError
from zerojax.networks import encoders, layers
from zerojax.networks.heads import HeadShape, row_shape
from zerojax.networks.settings import NetworkConfig


@dataclass
class Architecture:
    """An encoder, a tower and heads. Subclass one, override any part, and set `network.name`.

    Its methods are called inside a compact Flax module, so they may make Flax's layers. *Features*
    are vectors `[B, F]` or boards `[B, H, W, F]`. Where `training` is true, `nn.Dropout` has a key.

    Attributes:
        config: the `network` section. The architecture's own keys are in `config.options`.
        env: the game.
        keeps_board: whether the features are boards, so that observations must be too.
    """

    config: NetworkConfig
    env: Env
    keeps_board: ClassVar[bool] = True

    def replace(self, **keys: Any) -> Self:
        """Returns the same architecture, with other values for some keys of its config."""
        return replace(self, config=replace(self.config, **keys))

    def check(self) -> None:
        """Refuses a config that does not fit the game."""
        config, shape = self.config, list(observation_spec(self.env).shape)
        if self.keeps_board and len(shape) != 3:
            raise InputError(
                f"network.name={config.name} needs a board [H, W, planes], but this game's "
                f"observations are {shape}. Use network.name=mlp."
            )
        if self.keeps_board and config.downsample is not None and self.env.action_cells is not None:
            raise InputError(
                "network.downsample would lose the cells that this game's actions are on."
            )
        if config.standardise and config.line_length:
            raise InputError("network.line_length counts stones, so set network.standardise=false.")
        if config.line_length and not (
            len(shape) == 3 and shape[2] >= 2 and 2 <= config.line_length <= max(shape[:2])
        ):
            raise InputError(
                f"network.line_length={config.line_length} does not fit observations of "
                f"{shape}. Use 0, or the length of a winning line."
            )

    # The encoder

    def encoder(self, observation: Array, training: bool) -> Array:
        """Returns the tower's input, from observations `[B, ...]` in the game's own dtype."""
        if self.config.standardise and observation.dtype != bool:
            observation = encoders.Standardised()(observation, training)
        x = self.arrange(observation)
        if self.config.downsample is None or not self.keeps_board:
            return x
        wide = self.replace(blocks=self.config.downsample)
        for stage in wide.replace(channels=-(-self.config.channels // 2)), wide:
            x = layers.Layer()(stage._normed, layers.strided_convolution, x, training, 2.0)
            x = stage.blocks(self._on_trunk(x), training)
        return layers.average_pool(wide.blocks(layers.average_pool(x), training))

    def arrange(self, observation: Array) -> Array:
        """Returns observations as features, by the part of the encoder that has no weights."""
        x, length = observation.astype(self.config.dtype), self.config.line_length
        return encoders.add_line_planes(x, length) if length else x

    def restore(self, x: Array, shape: tuple[int, ...]) -> Array:
        """Undoes `arrange`, for as many numbers as observations of that `shape` have."""
        return x.reshape(shape)

    @property
    def cells(self) -> tuple[int, ...]:
        """The sides of the arranged board. A vector has none."""
        spec = observation_spec(self.env)
        return jax.eval_shape(self.arrange, spec.update(shape=(1, *spec.shape))).shape[1:-1]

    @property
    def action_cells(self) -> np.ndarray | None:
        """`Env.action_cells` as it is on the arranged board."""
        return self.env.action_cells if self.keeps_board else None

    def with_action(self, x: Array, action: Array, size: float = 1) -> Array:
        """Appends actions to features, as a mark of that `size` on a cell or on a whole plane."""
        env, cells, places = self.env, self.action_cells, math.prod(x.shape[1:-1])

        def everywhere(vectors: Array) -> Array:
            planes = jnp.expand_dims(vectors, range(1, x.ndim - 1))
            return jnp.broadcast_to(planes, (*x.shape[:-1], vectors.shape[-1]))

        if env.action_vectors:
            marks = [everywhere(env.action_vectors.features(action))]
        elif cells is None:
            marks = [everywhere(action[:, None] == np.arange(env.num_actions))]
        else:
            count = (cells.max() // places + 1) * places
            on_cell = jax.nn.one_hot(jnp.asarray(cells)[action], count)
            on_no_cell = action[:, None] == np.flatnonzero(cells < 0)
            marks = [on_cell.reshape(*x.shape[:-1], count // places), everywhere(on_no_cell)]
        return jnp.concatenate([x, *(size * mark for mark in marks)], -1, dtype=x.dtype)

    # The tower

    def tower(self, x: Array, training: bool) -> Array:
        """Returns the features after the stem and the blocks, whose weights lie together."""
        return layers.Tower()(lambda: self.after_stem(self.stem(x, training), training))

    def stem(self, x: Array, training: bool) -> Array:
        """Returns features of `config.channels` channels, with no activation."""
        x = self.layer(x, training)
        if x.ndim > 2:  # tells each cell where it is, which a few convolutions cannot find out
            x += layers.parameter("cell_bias", nn.initializers.zeros, x.shape[1:]).astype(x.dtype)
        return x

    def after_stem(self, x: Array, training: bool) -> Array:
        """Applies the blocks to the stem's output, and returns activated features."""
        return self._on_branch(self.blocks(self._on_trunk(x), training))

    def blocks(self, x: Array, training: bool) -> Array:
        """Applies `config.blocks` blocks. Only every other one sees `config.global_pooling`."""
        for remaining in range(self.config.blocks, 0, -1):
            pools = self.config.global_pooling and self.keeps_board and remaining % 2 == 1
            x = self.replace(global_pooling=pools).block(x, training)
        return x

    def block(self, x: Array, training: bool) -> Array:
        """Returns features of the same shape. It starts near the identity, so needs no norm."""
        return self._on_trunk(x + self.layer(self._first_half(x, training), training, scale=0.1))

    def layer(self, x: Array, training: bool, scale: float = 2.0) -> Array:
        """Applies `linear` and then the norm. At first it multiplies the variance by `scale`."""
        return layers.Layer()(self._normed, self.linear, x, training, scale)

    def linear(self, x: Array, channels: int, scale: float) -> Array:
        """Applies a layer's linear map, with no bias."""
        return (layers.convolution if self.keeps_board else layers.dense)(x, channels, scale)

    def activate(self, x: Array) -> Array:
        """Applies `config.activation`."""
        return nn.relu(x) if self.config.activation == "relu" else nn.hard_swish(x)

    def _first_half(self, x: Array, training: bool) -> Array:
        x = self.layer(self._on_branch(x), training)
        return self.activate(x + layers.pooled_bias(x) if self.config.global_pooling else x)

    def _on_trunk(self, x: Array) -> Array:
        return self.activate(x) if self.config.activation == "relu" else x

    def _on_branch(self, x: Array) -> Array:
        """Activates what leaves the trunk, if nothing has on the way (He and others, 2016)."""
        return x if self.config.activation == "relu" else self.activate(x)

    def _normed(self, linear: Any, x: Array, training: bool, scale: float) -> Array:
        return layers.NORMS[self.config.norm](linear(x, self.config.channels, scale), training)

    # The heads

    def summary(self, features: Array) -> Array:
        """Returns one vector `[B, F]` for each position, which the heads share."""
        if features.ndim == 2:
            return features
        narrow = self.activate(nn.Dense(self.config.head_channels, dtype=features.dtype)(features))
        flat = narrow.reshape(len(features), -1)
        return self.activate(nn.Dense(self.config.head_width, dtype=features.dtype)(flat))

    def policy_head(self, features: Array, summary: Array) -> Array:
        """Returns logits `[B, A]`: the summary's, plus a term from each action's own cell."""
        logits, cells = layers.output(self.env.num_actions, summary), self.action_cells
        if cells is None:
            return logits
        planes = layers.output(int(cells.max()) // math.prod(features.shape[1:-1]) + 1, features)
        return logits + jnp.where(cells >= 0, planes.reshape(len(planes), -1)[:, cells], 0)

    def value_head(self, features: Array, summary: Array, shape: tuple[int, ...]) -> Array:
        """Returns `[B, *shape]` with no activation: values, or for MuZero their logits."""
        return layers.output(shape, summary)

    def auxiliary_head(self, features: Array, summary: Array, shape: HeadShape) -> Array:
        """Returns one of the extra outputs that the agent asks for, with no activation."""
        if shape == "actions":
            return self.policy_head(features, summary)
        if shape == "cells" and features.shape[1:-1] == observation_spec(self.env).shape[:-1]:
            return layers.output(1, features).reshape(len(features), -1)
        return layers.output(row_shape(self.env, shape), summary)


class ResNet(Architecture):
    """`network.name=resnet`: residual blocks of 3 x 3 convolutions."""


class ConvNet(Architecture):
    """`network.name=conv`: 3 x 3 convolutions, with no skip around them."""

    def block(self, x: Array, training: bool) -> Array:
        return self._on_trunk(self.layer(self._first_half(x, training), training))


class Axial(Architecture):
    """`network.name=axial`: residual blocks in which each cell sees its whole row and column."""

    def linear(self, x: Array, channels: int, scale: float) -> Array:
        return layers.axial(x, channels, scale)


class Columns(Architecture):
    """`network.name=columns`: convolutions along a row, each of whose cells is a whole column.

    Where stones fall, a pattern means the same in any column, but not at any height.
    """

    def arrange(self, observation: Array) -> Array:
        x = super().arrange(observation)
        return x.swapaxes(1, 2).reshape(len(x), 1, x.shape[2], -1)

    def restore(self, x: Array, shape: tuple[int, ...]) -> Array:
        return x.reshape(shape[0], shape[2], shape[1], -1).swapaxes(1, 2)

    @property
    def action_cells(self) -> np.ndarray | None:
        width = observation_spec(self.env).shape[1]
        is_one_a_column = self.env.num_actions == width and not self.env.action_vectors
        return np.arange(width) if is_one_a_column else None


class MLP(Architecture):
    """`network.name=mlp`: residual blocks of dense layers, on the flattened observation."""

    keeps_board = False

    def check(self) -> None:
        config, shape = self.config, list(observation_spec(self.env).shape)
        plane = config.centre_plane
        if config.keypoints and (config.line_length or plane is not None):
            raise InputError("network.keypoints cannot go with line_length or centre_plane.")
        if plane is not None and not (len(shape) == 3 and plane < shape[2]):
            raise InputError(
                f"network.centre_plane={plane} needs a board [H, W, planes] with such a plane, but "
                f"this game's observations are {shape}. Planes count from 0."
            )
        super().check()

    def encoder(self, observation: Array, training: bool) -> Array:
        if self.config.keypoints and observation.ndim == 4:
            return encoders.keypoints(observation.astype(self.config.dtype), self.config.keypoints)
        return super().encoder(observation, training)

    def arrange(self, observation: Array) -> Array:
        x, plane = super().arrange(observation), self.config.centre_plane
        if plane is None:
            return x.reshape(len(x), -1)
        return jax.vmap(encoders.centred)(x, x[..., plane])
