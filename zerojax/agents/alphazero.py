"""AlphaZero: a policy and value network, searching in the real rules."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from zerojax.agents import auxiliary
from zerojax.agents.base import Agent, Batch, Lesson, Mean, Variables
from zerojax.config.schema import Config
from zerojax.envs import Env, State
from zerojax.envs.episodes import select
from zerojax.envs.registry import observation_spec
from zerojax.networks.policy_value import make_network
from zerojax.networks.support import squash
from zerojax.search.masks import mask


def step_in_rules(
    env: Env,
    evaluate: Callable[[State], mctx.RootFnOutput],
    keys: Array,
    actions: Array,
    states: State,
    discount: float = 1.0,
) -> tuple[mctx.RecurrentFnOutput, State]:
    """One step of search in the real game. Values change sign when the mover changes."""
    # A game that was cut off stays as it is, so that its own value is what comes back.
    waiting = states._replace(rewards=jnp.zeros_like(states.rewards))
    after = select(states.truncated, waiting, jax.vmap(env.step)(states, actions, keys))
    leaf = evaluate(after)
    carried = jnp.where(
        states.truncated, 1.0, jnp.where(after.player == states.player, discount, -discount)
    )
    output = mctx.RecurrentFnOutput(
        reward=jax.vmap(jnp.take)(after.rewards, states.player),
        discount=jnp.where(after.terminated, 0.0, carried),
        prior_logits=leaf.prior_logits,
        value=jnp.where(after.terminated, 0.0, leaf.value),
    )
    return output, after


class AlphaZero(Agent):
    """Learns the search's policy by cross-entropy, and the value by squared error."""

    def __init__(self, config: Config, env: Env) -> None:
        super().__init__(config, env)
        self.network = make_network(config.network, env, auxiliary.heads(config, env))

    def init(self, key: Array) -> Variables:
        spec = observation_spec(self.env)
        return dict(self.network.init(key, jnp.zeros((1, *spec.shape), spec.dtype), False))

    def predict(self, variables: Variables, observation: Array) -> tuple[Array, Array]:
        """The bare network: unmasked logits and the value, in float32."""
        output: Any = self.network.apply(variables, observation, False)
        logits, value, *_ = output
        value = jnp.zeros(len(logits)) if value is None else value
        return logits.astype(jnp.float32), value.astype(jnp.float32)

    def root(self, variables: Variables, states: State) -> mctx.RootFnOutput:
        logits, value = self.predict(variables, jax.vmap(self.env.observe)(states, states.player))
        return mctx.RootFnOutput(
            prior_logits=mask(logits, states.legal), value=value, embedding=states
        )

    def recurrent(
        self, variables: Variables, keys: Array, actions: Array, embedding: State
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        evaluate, discount = partial(self.root, variables), self.config.train.discount
        return step_in_rules(self.env, evaluate, keys, actions, embedding, discount)

    def loss(self, variables: Variables, batch: Batch) -> tuple[Array, Lesson]:
        batch = batch.first
        (logits, value, *more), updated = self.network.apply(
            variables, batch.observation, True, mutable=["batch_stats"]
        )
        log_policy = jax.nn.log_softmax(mask(logits.astype(jnp.float32), batch.legal))
        metrics = {
            "policy_loss": Mean.of(-(batch.policy * log_policy).sum(-1), batch.policy_weight),
            "entropy": Mean.of(-(jnp.exp(log_policy) * log_policy).sum(-1), batch.policy_weight),
        }
        total, of_heads = auxiliary.losses(self.config, self.env, dict(*more), batch)
        metrics |= of_heads
        total += self.config.train.policy_weight * metrics["policy_loss"].total
        error = jnp.zeros_like(batch.value)
        if value is not None:
            one_player = self.env.num_players == 1  # whose returns can run to hundreds
            error = squash(value) - squash(batch.value) if one_player else value - batch.value
            metrics["value_loss"] = Mean.of(jnp.square(error), batch.value_weight)
            total += self.config.train.value_weight * metrics["value_loss"].total
        metrics["loss"] = Mean(total, batch.weight.sum())
        return total / len(logits), Lesson(metrics, dict(updated), error)
