"""MuZero: it learns a model of the game, and searches in that."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
import optax
from jax import Array

from zerojax.agents import auxiliary
from zerojax.agents.base import Agent, Batch, Lesson, Mean, Variables
from zerojax.config.schema import Config
from zerojax.envs import Env, State
from zerojax.envs.registry import observation_spec
from zerojax.networks import DEVICE_AXIS
from zerojax.networks.model import GAME_OVER, OTHER_MOVER, SAME_MOVER, Transition, make_model
from zerojax.networks.support import Support
from zerojax.search.masks import mask

_LEAST_SCALE = 1e-9
_HEADROOM = 1.1  # a softmax can only approach the end of its support


class MuZero(Agent):
    """Sees an observation and its legal moves at the root, and nothing of the game below."""

    knows_rules = False

    def __init__(self, config: Config, env: Env) -> None:
        super().__init__(config, env)
        self.model = make_model(config, env, auxiliary.heads(config, env))
        self.unroll = config.model.unroll

    def init(self, key: Array) -> Variables:
        spec = observation_spec(self.env)
        observation, action = jnp.zeros((1, *spec.shape), spec.dtype), jnp.zeros(1, jnp.int32)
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
        self, variables: Variables, keys: Array, actions: Array, embedding: Array
    ) -> tuple[mctx.RecurrentFnOutput, Array]:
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

    def loss(self, variables: Variables, batch: Batch) -> tuple[Array, Lesson]:
        train, model = self.config.train, self.config.model
        values, rewards = self.supports(variables)
        hidden, moves, statistics = self._imagine(variables, batch)
        outputs, statistics = self._train(variables, statistics, "predict", _fold(hidden))
        logits, value = (x.reshape(*batch.value.shape, -1) for x in outputs)

        # The sampled position counts once, and the K steps from it count once between them.
        share = jnp.full((self.unroll + 1, 1), 1 / self.unroll).at[0].set(1)
        of_policy, of_value = share * batch.policy_weight, share * batch.value_weight
        of_move = batch.move_weight[:-1] / self.unroll
        # No mask: below the root, only a prior near 0 keeps search off an illegal move.
        log_policy = jax.nn.log_softmax(logits)
        reward_loss = rewards.cross_entropy(moves.reward, batch.reward[:-1])
        sequel_loss = optax.softmax_cross_entropy(
            moves.sequel, jax.nn.one_hot(batch.sequel[:-1], 3)
        )
        terms = {
            "policy_loss": (train.policy_weight, -(batch.policy * log_policy).sum(-1), of_policy),
            "value_loss": (train.value_weight, values.cross_entropy(value, batch.value), of_value),
            "reward_loss": (model.reward_weight, reward_loss, of_move),
            "sequel_loss": (model.reward_weight, sequel_loss, of_move),
        }
        if model.consistency_weight:
            distance = self._inconsistency(variables, moves.hidden, batch.observation[1:])
            of_real = share * batch.weight * batch.legal.any(-1)  # not past the game's end
            terms["consistency_loss"] = (model.consistency_weight, distance, of_real[1:])

        metrics = {name: Mean.of(loss, weight) for name, (_, loss, weight) in terms.items()}
        total = sum(factor * metrics[name].total for name, (factor, *_) in terms.items())
        predicted = self._apply(variables, "predict_auxiliary", hidden[0])
        more, of_heads = auxiliary.losses(self.config, self.env, predicted, batch)
        total, metrics = total + more, metrics | of_heads
        entropy = -(jnp.exp(log_policy[0]) * log_policy[0]).sum(-1)
        metrics["entropy"] = Mean.of(entropy, batch.policy_weight[0])
        clipped = values.clips(batch.value) | rewards.clips(batch.reward)
        metrics["clipped"] = Mean.of(clipped, batch.value_weight)
        metrics["loss"] = Mean(jnp.asarray(total), batch.first.weight.sum())
        error = values.squash(values.decode(value[0])) - values.squash(batch.value[0])
        return metrics["loss"].total / len(error), Lesson(metrics, statistics, error)

    def _imagine(self, variables: Variables, batch: Batch) -> tuple[Array, Transition, Variables]:
        """Follows the batch's actions: `K + 1` hidden states, and the `K` moves between them."""

        def move(carry: tuple[Array, Variables], action: Array) -> tuple[Any, Transition]:
            # Halving keeps the gradient that reaches each step about the same at any depth.
            hidden = optax.scale_gradient(carry[0], 0.5)
            after, statistics = self._train(variables, carry[1], "dynamics", hidden, action)
            return (after.hidden, statistics), after

        start = self._train(variables, {}, "represent", batch.observation[0])
        (_, statistics), moves = jax.lax.scan(move, start, batch.action[:-1])
        return jnp.concatenate([start[0][None], moves.hidden]), moves, statistics

    def _inconsistency(self, variables: Variables, imagined: Array, observation: Array) -> Array:
        """EfficientZero's loss: the cosine distance to the hidden state of what really came."""
        # Not in training mode: the blanks past a game's end would spoil a batch norm.
        real = self._apply(jax.lax.stop_gradient(variables), "represent", _fold(observation), False)
        guess, target = self._apply(variables, "project", _fold(imagined), real)
        distance = optax.cosine_distance(guess, jax.lax.stop_gradient(target), epsilon=1e-6)
        return distance.reshape(imagined.shape[:2])

    def _apply(self, variables: Variables, method: str, *inputs: Any) -> Any:
        return self.model.apply(variables, *inputs, method=method)

    def _train(
        self, variables: Variables, statistics: Variables, method: str, *inputs: Array
    ) -> tuple[Any, Variables]:
        """A call in training mode, which takes the batch-norm statistics a step further."""
        output, updated = self.model.apply(
            variables | statistics, *inputs, True, method=method, mutable=["batch_stats"]
        )
        return output, dict(updated)


def _fold(x: Array) -> Array:
    """`[steps, B, ...]` as one batch."""
    return x.reshape(-1, *x.shape[2:])
