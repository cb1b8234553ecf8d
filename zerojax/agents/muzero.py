"""MuZero: it learns a model of the game, and searches in that."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import optax
from jax import Array

from zerojax.agents import observing
from zerojax.agents.auxiliary import AuxiliaryTargets
from zerojax.agents.learning import Batch, Context, Term, Variables
from zerojax.config.schema import Config
from zerojax.envs import Env, State
from zerojax.envs.registry import observation_spec
from zerojax.networks import DEVICE_AXIS
from zerojax.networks.model import (
    GAME_OVER,
    OTHER_MOVER,
    SAME_MOVER,
    Transition,
    make_model,
    model_kind,
)
from zerojax.networks.support import Support
from zerojax.search.masks import mask

_LEAST_SCALE = 1e-9
_HEADROOM = 1.1  # a softmax can only approach the end of its support


class UnrolledOutputs(NamedTuple):
    """Of MuZero's forward pass: the sampled positions, and `K` imagined ones after each."""

    hidden: Any  # [K + 1, B, ...]
    logits: Array  # [K + 1, B, A], with no action masked
    value: Array  # [K + 1, B]
    value_logits: Array  # [K + 1, B, bins]
    transitions: Transition  # [K, B, ...]
    heads: dict[str, Array]  # [B, ...] the other outputs, for the sampled positions
    statistics: Variables  # the collections that the pass updated


class MuZero(AuxiliaryTargets):
    """Sees an observation and its legal moves at the root, and nothing of the game below."""

    knows_rules = False

    def __init__(self, config: Config, env: Env) -> None:
        config = replace(config, model=replace(config.model, kind=model_kind(config, env)))
        super().__init__(config, env)
        self.model = make_model(config, env, self.heads)
        self._is_latent = config.model.kind == "latent"
        self.unroll = config.model.unroll if self._is_latent else 1

    def init(self, key: Array) -> Variables:
        spec = observation_spec(self.env)
        # Two rows, so that the model's check of its shapes can tell a batch axis from another.
        observation, action = jnp.zeros((2, *spec.shape), spec.dtype), jnp.zeros(2, jnp.int32)
        variables: Variables = {"params": {}} | dict(self.model.init(key, observation, action))
        if self.env.solvable:  # its values and rewards are known to lie within 1
            return variables
        limits = {"value": self.config.model.value_limit, "reward": self.config.model.reward_limit}
        scales = {name: jnp.float32(1 if x else _LEAST_SCALE) for name, x in limits.items()}
        return variables | {"scales": scales}

    def supports(self, variables: Variables) -> tuple[Support, Support]:
        """Of values and of rewards."""
        model, scales = self.config.model, variables.get("scales", {})
        return (
            Support(model.value_limit or 1.0, model.bins, scales.get("value", 1.0)),
            Support(model.reward_limit or 1.0, model.bins, scales.get("reward", 1.0)),
        )

    def value_unit(self, variables: Variables) -> Array | float:
        return self.supports(variables)[0].scale

    def adapt(self, variables: Variables, batch: Batch) -> Variables:
        """Stretches the supports to hold the batch's targets, so rewards may have any size."""
        if "scales" not in variables:
            return variables
        values, rewards = self.supports(variables)
        sizes = jnp.abs(jnp.stack([batch.value, batch.reward])) * (batch.value_weight > 0)
        value, reward = jax.lax.pmax(sizes.max((1, 2)), DEVICE_AXIS)
        of_reward = jnp.maximum(rewards.scale, reward / rewards.limit)
        # Stretching raises the values that later targets bootstrap from. A bound on the true
        # return keeps that from feeding on itself.
        discount = self.config.train.discount
        moves = 1 / (1 - discount) if discount < 1 else self.env.max_steps
        value = jnp.minimum(value, moves * of_reward * rewards.limit)
        of_value = jnp.maximum(values.scale, _HEADROOM * value / values.limit)
        return variables | {"scales": {"value": of_value, "reward": of_reward}}

    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        observation = jax.vmap(self.env.observe)(states, states.player)
        return self.root_from_observation(variables, observation, states.legal)

    def root_from_observation(
        self, variables: Variables, observation: Array, legal: Array
    ) -> mctx.RootFnOutput:
        hidden = self._apply(variables, "represent", observation, False)
        logits, value = self._apply(variables, "predict", hidden, False)
        value = self.supports(variables)[0].decode(value)
        return mctx.RootFnOutput(prior_logits=mask(logits, legal), value=value, embedding=hidden)

    def recurrent(
        self, variables: Variables, keys: Array, actions: Array, embedding: Any
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        hidden, reward, sequel = self._apply(variables, "dynamics", embedding, actions, False)
        logits, value = self._apply(variables, "predict", hidden, False)
        over = jax.nn.softmax(sequel)[:, GAME_OVER] > self.config.model.end_threshold
        again = (sequel[:, SAME_MOVER] > sequel[:, OTHER_MOVER]) | (self.env.num_players == 1)
        values, rewards = self.supports(variables)
        output = mctx.RecurrentFnOutput(
            reward=rewards.decode(reward),
            discount=jnp.where(over, 0.0, jnp.where(again, 1.0, -1.0) * self.config.train.discount),
            prior_logits=logits,
            value=values.decode(value),
        )
        return output, hidden

    def forward(self, variables: Variables, batch: Batch, context: Context) -> Any:
        if self._is_latent:
            return self._unrolled(variables, batch, context)
        return observing.forward(self.model, self.supports(variables)[0], variables, batch)

    def _unrolled(self, variables: Variables, batch: Batch, context: Context) -> UnrolledOutputs:
        """Follows the batch's actions in the model."""
        train, keys = partial(self._train, variables), jax.random.split(context.keys[0], 3)

        def move(carry: tuple[Any, Variables], inputs: tuple[Array, Array]) -> Any:
            (hidden, statistics), (key, action) = carry, inputs
            # Halving keeps the gradient that reaches each step about the same at any depth.
            hidden = optax.scale_gradient(hidden, 0.5)
            after, statistics = train(statistics, key, "dynamics", hidden, action)
            return (after.hidden, statistics), after

        start = train({}, keys[0], "represent", batch.observation[0])
        moves = jax.random.split(keys[1], self.unroll), batch.action[:-1]
        (_, statistics), transitions = jax.lax.scan(move, start, moves)
        hidden = jax.tree.map(
            lambda first, rest: jnp.concatenate([first[None], rest]), start[0], transitions.hidden
        )
        predicted, statistics = train(statistics, keys[2], "predict", _fold(hidden))
        logits, value_logits = (x.reshape(*batch.value.shape, -1) for x in predicted)
        value = self.supports(variables)[0].decode(value_logits)
        heads = self._apply(variables, "predict_auxiliary", jax.tree.map(lambda x: x[0], hidden))
        return UnrolledOutputs(hidden, logits, value, value_logits, transitions, heads, statistics)

    def losses(
        self, variables: Variables, outputs: Any, batch: Batch, context: Context
    ) -> dict[str, Term]:
        train, model, moves = self.config.train, self.config.model, outputs.transitions
        values, rewards = self.supports(variables)

        # The sampled position counts once, and the K steps from it count once between them.
        judged = slice(len(outputs.logits))  # a model of observations evaluates only the first
        share = jnp.full((self.unroll + 1, 1), 1 / self.unroll).at[0].set(1)[judged]
        of_policy = share * batch.policy_weight[judged]
        of_value = share * batch.value_weight[judged]
        of_move = batch.move_weight[:-1] / self.unroll
        # In a latent model, only a prior near 0 keeps search off an illegal move below the root.
        log_policy = jax.nn.log_softmax(outputs.logits)
        policy_loss = -(batch.policy[judged] * log_policy).sum(-1)
        value_loss = values.cross_entropy(outputs.value_logits, batch.value[judged])
        reward_loss = rewards.cross_entropy(moves.reward, batch.reward[:-1])
        sequel = jax.nn.one_hot(batch.sequel[:-1], 3)
        sequel_loss = optax.softmax_cross_entropy(moves.sequel, sequel)
        entropy = -(jnp.exp(log_policy[0]) * log_policy[0]).sum(-1)
        clipped = values.clips(batch.value) | rewards.clips(batch.reward)
        terms = {
            "policy_loss": Term(policy_loss, of_policy, train.policy_weight),
            "value_loss": Term(value_loss, of_value, train.value_weight),
            "reward_loss": Term(reward_loss, of_move, model.reward_weight),
            "sequel_loss": Term(sequel_loss, of_move, model.reward_weight),
            "entropy": Term(entropy, batch.policy_weight[0], 0),
            "clipped": Term(clipped, batch.value_weight, 0),
        }
        if not self._is_latent:
            terms |= observing.losses(outputs, batch, model.reward_weight)
        elif model.consistency_weight:
            distance = self._inconsistency(variables, moves.hidden, batch.observation[1:])
            of_real = share * batch.weight * batch.legal.any(-1)  # not past the game's end
            terms["consistency_loss"] = Term(distance, of_real[1:], model.consistency_weight)
        return terms | super().losses(variables, outputs, batch, context)

    def value_error(self, variables: Variables, outputs: Any, batch: Batch) -> Array:
        values, _ = self.supports(variables)
        return values.squash(values.decode(outputs.value_logits[0])) - values.squash(batch.value[0])

    def _inconsistency(self, variables: Variables, imagined: Any, observation: Array) -> Array:
        """EfficientZero's loss: the cosine distance to the hidden state of what really came."""
        # Not in training mode: the blanks past a game's end would spoil a batch norm.
        real = self._apply(jax.lax.stop_gradient(variables), "represent", _fold(observation), False)
        guess, target = self._apply(variables, "project", _fold(imagined), real)
        distance = optax.cosine_distance(guess, jax.lax.stop_gradient(target), epsilon=1e-6)
        return distance.reshape(observation.shape[:2])

    def _apply(self, variables: Variables, method: str, *inputs: Any) -> Any:
        return self.model.apply(variables, *inputs, method=method)

    def _train(
        self, variables: Variables, statistics: Variables, key: Array, method: str, *inputs: Any
    ) -> tuple[Any, Variables]:
        """A call in training mode, which takes the batch-norm statistics a step further."""
        output, updated = self.model.apply(
            variables | statistics,
            *inputs,
            True,
            method=method,
            rngs={"dropout": key},
            mutable=["batch_stats"],
        )
        return output, dict(updated)


def _fold(tree: Any) -> Any:
    """`[steps, B, ...]` as one batch."""
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), tree)
