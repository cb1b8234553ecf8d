"""MuZero's networks: representation, dynamics and prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from zerojax.config.plugins import resolve
from zerojax.config.schema import Config
from zerojax.contracts import breach, check_alike, check_shapes
from zerojax.envs import Env
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError
from zerojax.networks import heads, layouts
from zerojax.networks.extremes import largest
from zerojax.networks.towers import Tower

MODELS = {
    "latent": f"{__name__}:TowerModel",
    "observation": "zerojax.networks.observation_model:ObservationModel",
}

SAME_MOVER, OTHER_MOVER, GAME_OVER = range(3)
"""A move's *sequel* is who moves next. Learning it lets one model serve any order of turns."""


class Transition(NamedTuple):
    """What the dynamics expects of a move."""

    hidden: Any  # [B, ...]
    reward: Array  # [B, bins] logits, for the player who moved
    sequel: Array  # [B, 3] logits: the same player moves next, the other does, or the game is over


class Model(nn.Module):
    """Subclass this for MuZero networks of your own, and name it with `network.name`.

    A hidden state is any pytree of arrays `[B, ...]`. Values and rewards are logits over
    `config.model.bins` points. Where `training` is true, `nn.Dropout` has a key.

    Attributes:
        config: the whole config. The model's own keys are in `config.network.options`.
        env: the game.
        head_shapes: the extra heads that the agent asks for. `auxiliary` has their names alone.
    """

    config: Config
    env: Env
    head_shapes: heads.HeadShapes = ()

    @property
    def auxiliary(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.head_shapes)

    def represent(self, observation: Array, training: bool) -> Any:
        """Encodes real positions.

        Args:
            observation: `[B, ...]`, in the game's own dtype.
            training: whether this pass is for a gradient.

        Returns:
            Their hidden states.
        """
        raise NotImplementedError(f"{type(self).__name__} must define represent")

    def dynamics(self, hidden: Any, action: Array, training: bool) -> Transition:
        """Imagines a move.

        Args:
            hidden: `[B, ...]`.
            action: `[B]` integers.
            training: whether this pass is for a gradient.

        Returns:
            Hidden states of the same structure, shapes and dtypes, and the logits of the reward
            `[B, bins]` and of the sequel `[B, 3]`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define dynamics")

    def predict(self, hidden: Any, training: bool) -> tuple[Array, Array]:
        """Evaluates hidden states.

        Args:
            hidden: `[B, ...]`.
            training: whether this pass is for a gradient.

        Returns:
            Logits of the policy `[B, A]`, and of the mover's value `[B, bins]`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define predict")

    def predict_auxiliary(self, hidden: Any) -> dict[str, Array]:
        """More outputs `[B, ...]` by name, which the loss finds in `outputs.heads`."""
        return {}

    def project(self, imagined: Any, real: Any) -> tuple[Array, Array]:
        """The vectors `[B, F]` that the consistency loss aligns, from two hidden states."""
        return _flattened(imagined), _flattened(real)

    def __call__(self, observation: Array, action: Array) -> None:
        """Runs every part, to make its weights and check its shapes."""
        model, rows, bins = type(self), len(action), self.config.model.bins
        hidden = self.represent(observation, False)
        for x in jax.tree.leaves(hidden):
            check_shapes(model.represent, hidden=(x, (rows, *jnp.shape(x)[1:])))
        if not isinstance(move := self.dynamics(hidden, action, False), Transition):
            raise breach(model.dynamics, "it must return a zerojax.networks.Transition")
        check_alike(model.dynamics, "hidden state", move.hidden, hidden)
        check_shapes(
            model.dynamics, reward=(move.reward, (rows, bins)), sequel=(move.sequel, (rows, 3))
        )
        logits, value = self.predict(move.hidden, False)
        actions = self.env.num_actions
        check_shapes(model.predict, logits=(logits, (rows, actions)), value=(value, (rows, bins)))
        more = self.predict_auxiliary(hidden)
        heads.check_heads(model.predict_auxiliary, self.env, dict(self.head_shapes), more, rows)
        if self.config.model.consistency_weight:
            self.project(hidden, hidden)


class TowerModel(Model):
    """Towers of the kind that the config names. The hidden state has the shape of their output."""

    def setup(self) -> None:
        self.representation = Tower(self.config.network)
        self.transition = _Dynamics(self.config, self.env)
        self.prediction = _Prediction(self.config, self.env)
        self.extras = _Auxiliary(self.config, self.env, self.head_shapes)
        self.projector = _Perceptron(self.config.network.head_width)
        self.predictor = _Perceptron(self.config.network.head_width)

    def represent(self, observation: Array, training: bool) -> Array:
        x = layouts.arrange(self.config.network, observation)
        return normalise(self.representation(x, training))

    def dynamics(self, hidden: Array, action: Array, training: bool) -> Transition:
        return self.transition(hidden, action, training)

    def predict(self, hidden: Array, training: bool) -> tuple[Array, Array]:
        return self.prediction(hidden)

    def predict_auxiliary(self, hidden: Array) -> dict[str, Array]:
        return self.extras(hidden) if self.auxiliary else {}

    def project(self, imagined: Array, real: Array) -> tuple[Array, Array]:
        return self.predictor(self.projector(imagined)), self.projector(real)


class _Dynamics(nn.Module):
    config: Config
    env: Env

    @nn.compact
    def __call__(self, hidden: Array, action: Array, training: bool) -> Transition:
        move = dynamics_tower(self.config, self.env, hidden, action, training)
        return move._replace(hidden=normalise(move.hidden))


class _Prediction(nn.Module):
    config: Config
    env: Env

    @nn.compact
    def __call__(self, hidden: Array) -> tuple[Array, Array]:
        network = self.config.network
        if hidden.ndim == 2:
            summary = nn.relu(nn.Dense(network.head_width, dtype=hidden.dtype)(hidden))
        else:
            summary = heads.summarise(network, hidden)
        logits = heads.policy_logits(network, self.env, hidden, summary)
        return logits, heads.output(self.config.model.bins, summary)


class _Auxiliary(nn.Module):
    config: Config
    env: Env
    shapes: heads.HeadShapes

    @nn.compact
    def __call__(self, hidden: Array) -> dict[str, Array]:
        network = self.config.network
        summary = heads.summarise(network, hidden)
        return heads.auxiliary(network, self.env, self.shapes, hidden, summary)


class _Perceptron(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = nn.LayerNorm()(nn.Dense(self.width)(x.reshape(len(x), -1)))
        return nn.Dense(self.width)(nn.relu(x))


def dynamics_tower(config: Config, env: Env, x: Array, action: Array, training: bool) -> Transition:
    """Its `hidden` is the tower's output. Call it inside a compact Flax module."""
    network, model = config.network, config.model
    x = layouts.with_action(network, env, x, action)
    x = Tower(replace(network, blocks=model.blocks))(x, training)
    logits = heads.output(model.bins + 3, heads.summarise(network, x))
    return Transition(x, logits[:, :-3], logits[:, -3:])


def normalise(hidden: Array) -> Array:
    """Scales each hidden state to [0, 1], the range of the action's planes."""
    flat = hidden.reshape(len(hidden), -1)
    least, most = -largest(-flat, 1), largest(flat, 1)
    return ((flat - least) / jnp.maximum(most - least, 1e-4)).reshape(hidden.shape)


def _flattened(hidden: Any) -> Array:
    return jnp.hstack([x.reshape(len(x), -1) for x in jax.tree.leaves(hidden)])


def model_kind(config: Config, env: Env) -> str:
    """`model.kind`, or by default the kind that suits the game."""
    spec, name = observation_spec(env), config.network.name
    can_round = spec.dtype == bool and name in layouts.KINDS
    if config.model.kind == "observation" and not can_round:
        raise InputError(
            f"model.kind=observation needs a built-in network and boolean observations, and this "
            f"is {name} on {spec.dtype}{list(spec.shape)}. Set model.kind=latent."
        )
    return config.model.kind or ("observation" if can_round and env.solvable else "latent")


def make_model(config: Config, env: Env, head_shapes: Mapping[str, heads.HeadShape] = {}) -> Model:
    built_in = dict.fromkeys(layouts.KINDS, MODELS[model_kind(config, env)])
    model = resolve("network", config.network.name, built_in, Model)
    layouts.check_fit(config.network, env)
    if not config.network.value_head or config.network.towers != "shared":
        raise InputError(
            "MuZero reads its policy and its value from one hidden state. "
            "Set network.value_head=true and network.towers=shared."
        )
    return model(config, env, tuple(head_shapes.items()))
