"""The contracts of MuZero's networks: representation, dynamics and prediction, and chance."""

from collections.abc import Collection
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from zerojax import players
from zerojax.config.schema import Config
from zerojax.contracts import breach, check_alike, check_shapes
from zerojax.envs import Env
from zerojax.errors import InputError
from zerojax.networks.heads import HeadShapes, check_heads


class Transition(NamedTuple):
    """What the dynamics expects of a move.

    Attributes:
        hidden: the next hidden states, `[B, ...]`.
        reward: logits `[B, *value_shape]`, for the player who moved.
        sequel: logits `[B, num_sequels]`. Entry `i` says that the player `i` seats on moves next,
            and the last entry says that the game is over.
    """

    hidden: Any
    reward: Array
    sequel: Array


class Model(nn.Module):
    """Subclass this for MuZero networks of your own, and name it with `network.name`.

    A hidden state is any pytree of arrays `[B, ...]`. Values and rewards are logits over
    `config.model.bins` points. Where `training` is true, `nn.Dropout` has a key.

    Attributes:
        config: the whole config. The model's own keys are in `config.network.options`.
        env: the game.
        head_shapes: the name and the shape of each extra head that the agent asks for.
        learns_chance: whether the agent asks for what chance does, as Stochastic MuZero does.
        kinds: the values of `model.kind` that it serves. The first is the default.
    """

    config: Config
    env: Env
    head_shapes: HeadShapes = ()
    learns_chance: bool = False
    kinds: ClassVar[Collection[str]] = ("latent", "plain_latent")

    @property
    def value_shape(self) -> tuple[int, ...]:
        """One value's or reward's logits: `(bins,)`, or with three players or more `(P, bins)`."""
        return (*players.value_shape(self.env.num_players), self.config.model.bins)

    @property
    def num_sequels(self) -> int:
        """The length of `Transition.sequel`: 3, or with three players or more, `P + 1`."""
        return max(self.env.num_players, 2) + 1

    @property
    def unrolls(self) -> bool:
        """Whether training follows several moves in the model, and not single real ones."""
        return self.config.model.kind != "observation"

    @property
    def first_gradient_share(self) -> float:
        """The share of the first move's gradient that reaches the representation."""
        return 0.5 if self.config.model.kind == "plain_latent" else 1.0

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
            action: `[B]` integers, or under `env.action_vectors`, `[B, parts]`.
            training: whether this pass is for a gradient.

        Returns:
            Hidden states of the same structure, shapes and dtypes, and the logits of the reward
            and of the sequel.
        """
        raise NotImplementedError(f"{type(self).__name__} must define dynamics")

    def predict(self, hidden: Any, training: bool) -> tuple[Array, Array]:
        """Evaluates hidden states.

        Args:
            hidden: `[B, ...]`.
            training: whether this pass is for a gradient.

        Returns:
            Logits of the policy `[B, A]`, and of the value `[B, *value_shape]`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define predict")

    def amend(self, hidden: Any, change: Array, training: bool) -> Any:
        """Returns real hidden states with a memory's `change` added to their first array.

        Override it if their other arrays are computed from that one.
        """
        (first, *others), structure = jax.tree.flatten(hidden)
        return jax.tree.unflatten(structure, [first + change, *others])

    def predict_auxiliary(self, hidden: Any) -> dict[str, Array]:
        """Returns more outputs `[B, ...]` by name, which the loss finds in `outputs.heads`."""
        return {}

    def project(self, imagined: Any, real: Any) -> tuple[Array, Array]:
        """Returns the vectors `[B, F]` that the consistency loss aligns, of two hidden states."""
        return flattened(imagined), flattened(real)

    def reconstruct(self, hidden: Any) -> Array:
        """Returns the observations `[B, ...]` of hidden states, or if boolean, their logits."""
        raise InputError(f"model.reconstruction_weight needs {type(self).__name__}.reconstruct.")

    def reward_targets(self, rewards: Array, seats: Array) -> Array:
        """Returns what `Transition.reward` learns, of `rewards [K, B]` for movers in `seats`."""
        return rewards

    def take_reward(self, hidden: Any, predicted: Array, turn: Array) -> tuple[Any, Array]:
        """Undoes `reward_targets` in a search. Returns the next hidden state, and the reward."""
        return hidden, predicted

    def __call__(self, observation: Array, action: Array) -> None:
        """Runs every part, to make its weights and check its shapes."""
        model, rows, config = type(self), len(action), self.config.model
        values, sequels = (rows, *self.value_shape), (rows, self.num_sequels)
        hidden = self.represent(observation, False)
        for x in jax.tree.leaves(hidden):
            check_shapes(model.represent, hidden=(x, (rows, *jnp.shape(x)[1:])))
        if not isinstance(move := self.dynamics(hidden, action, False), Transition):
            raise breach(model.dynamics, "it must return a zerojax.networks.Transition")
        check_alike(model.dynamics, "hidden state", move.hidden, hidden)
        check_shapes(model.dynamics, reward=(move.reward, values), sequel=(move.sequel, sequels))
        logits, value = self.predict(move.hidden, False)
        check_shapes(
            model.predict, logits=(logits, (rows, self.env.num_actions)), value=(value, values)
        )
        heads = self.predict_auxiliary(hidden)
        check_heads(model.predict_auxiliary, self.env, dict(self.head_shapes), heads, rows)
        if self.unrolls and config.consistency_weight:
            self.project(hidden, hidden)
        if self.unrolls and config.reconstruction_weight:
            check_shapes(model.reconstruct, result=(self.reconstruct(hidden), observation.shape))


class ChanceTransition(NamedTuple):
    """A `Transition`, and what was predicted of the afterstate on the way."""

    hidden: Any
    reward: Array
    sequel: Array
    code_logits: Array  # [B, C]
    q_logits: Array  # [B, *value_shape]


class StochasticModel(Model):
    """Subclass this for Stochastic MuZero. It has four methods in place of `dynamics`.

    They are `afterstate`, `predict_afterstate`, `resolve`, and either `encode` or `forecast`.

    An *afterstate* is any pytree of arrays `[B, ...]`: the player has acted, and chance has not.
    A *code* stands for what chance then did. It is one of `C = num_codes` one-hot vectors.

    Attributes:
        default_coding: the `model.coding` that it has by default.
    """

    default_coding: ClassVar[str] = "encoder"

    @property
    def num_codes(self) -> int:
        model = self.config.model
        return getattr(self.env, "num_outcomes") if model.true_codes else model.codes  # noqa: B009

    def afterstate(self, hidden: Any, action: Array, training: bool) -> Any:
        """Imagines the player's part of a move.

        Args:
            hidden: `[B, ...]`.
            action: `[B]` integers, or under `env.action_vectors`, `[B, parts]`.
            training: whether this pass is for a gradient.

        Returns:
            Their afterstates.
        """
        raise NotImplementedError(f"{type(self).__name__} must define afterstate")

    def predict_afterstate(self, afterstate: Any, training: bool) -> tuple[Array, Array]:
        """Evaluates afterstates.

        Args:
            afterstate: `[B, ...]`.
            training: whether this pass is for a gradient.

        Returns:
            Logits of the code that follows `[B, C]`, and of the move's Q `[B, *value_shape]`, which
            is for the player who moved and includes the move's reward.
        """
        raise NotImplementedError(f"{type(self).__name__} must define predict_afterstate")

    def resolve(self, afterstate: Any, code: Array, training: bool) -> Transition:
        """Imagines chance's part of a move.

        Args:
            afterstate: `[B, ...]`.
            code: float32 `[B, C]`, one-hot. The encoder's gradient flows through it.
            training: whether this pass is for a gradient.

        Returns:
            As `Model.dynamics` does, for the whole move.
        """
        raise NotImplementedError(f"{type(self).__name__} must define resolve")

    def encode(self, before: Array, after: Array, reward: Array) -> Array:
        """Says what chance did in real moves, under `model.coding=encoder`.

        Args:
            before: `[B, ...]` observations.
            after: those that followed, which are all zeros where the game ended.
            reward: `[B, *value_shape]`, the mover's, spread over its support.

        Returns:
            `[B, C]`, whose nearest one-hot vector is the code. Apply no softmax: one that has
            saturated gives no gradient, so outcomes that share a code could never part.
        """
        raise NotImplementedError(f"{type(self).__name__} must define encode")

    def forecast(self, observation: Array, action: Array) -> Transition:
        """Says what to expect of real moves, on average, under `model.coding=surprise`.

        Args:
            observation: `[B, ...]`, in the game's own dtype.
            action: `[B]` integers, or under `env.action_vectors`, `[B, parts]`.

        Returns:
            As `Model.dynamics` does. But `hidden` is the next observation, or if that is boolean,
            its logits.
        """
        raise InputError(f"model.coding=surprise needs {type(self).__name__}.forecast.")

    def follow(self, hidden: Any, action: Array, code: Array, training: bool) -> ChanceTransition:
        """Imagines a whole move, whose outcome is given."""
        afterstate = self.afterstate(hidden, action, training)
        predicted = self.predict_afterstate(afterstate, training)
        return ChanceTransition(*self.resolve(afterstate, code, training), *predicted)

    def dynamics(self, hidden: Any, action: Array, training: bool) -> Transition:
        """Imagines a whole move, with its likeliest outcome."""
        afterstate = self.afterstate(hidden, action, training)
        logits, q = self.predict_afterstate(afterstate, training)
        codes, values = (len(action), self.num_codes), (len(action), *self.value_shape)
        check_shapes(type(self).predict_afterstate, logits=(logits, codes), q=(q, values))
        return self.resolve(afterstate, jax.nn.one_hot(logits.argmax(-1), self.num_codes), training)

    @property
    def coding(self) -> str | None:
        """How real moves get their codes, or None if it needs no weights for that."""
        model = self.config.model
        return None if model.true_codes else model.coding or self.default_coding

    def __call__(self, observation: Array, action: Array) -> None:
        super().__call__(observation, action)
        model, rows = type(self), len(action)
        values = rows, *self.value_shape
        if self.coding == "surprise":
            move = self.forecast(observation, action)
            check_shapes(
                model.forecast,
                hidden=(move.hidden, observation.shape),
                reward=(move.reward, values),
                sequel=(move.sequel, (rows, self.num_sequels)),
            )
        if self.coding == "encoder":
            encoded = self.encode(observation, observation, jnp.ones(values))
            check_shapes(model.encode, result=(encoded, (rows, self.num_codes)))


def flattened(hidden: Any) -> Array:
    """Returns all of a pytree's arrays `[B, ...]` as one `[B, F]`."""
    return jnp.hstack([x.reshape(len(x), -1) for x in jax.tree.leaves(hidden)])
