"""MuZero: it learns a model of the game, and searches in that."""

from dataclasses import replace
from functools import partial
from typing import Any

import chex
import jax
import jax.numpy as jnp
import mctx
import optax
from jax import Array

from zerojax import players
from zerojax.agents import observing, policies, unrolling
from zerojax.agents.auxiliary import AuxiliaryTargets
from zerojax.agents.learning import Batch, Context, Term, Variables
from zerojax.agents.remembering import MEMORY, blank_memories, recollect
from zerojax.agents.searching import NO_EQUILIBRIUM
from zerojax.config.schema import Config
from zerojax.envs import Env, State
from zerojax.envs.contract import blank_action
from zerojax.envs.registry import observation_spec
from zerojax.errors import InputError
from zerojax.networks import DEVICE_AXIS, Transition
from zerojax.networks.building import make_model
from zerojax.networks.memory import Memory
from zerojax.search import StepOutput, step_output
from zerojax.search.masks import mask
from zerojax.search.planner import LaneRecurrent, Planner
from zerojax.targets import Support

_LEAST_SCALE = 1e-9
_HEADROOM = 1.1  # a softmax can only approach the end of its support
_SURE = 0.95  # the probability of the next mover, above which search goes on past a move


@chex.dataclass(frozen=True)
class ImaginedStep(StepOutput):
    """A step in the model of a game for three players or more."""

    is_in_doubt: Array  # [B] the model cannot tell who moves next


class MuZero(AuxiliaryTargets):
    """Sees an observation and its legal moves at the root, and nothing of the game below.

    Attributes:
        learns_chance: whether its model tells apart the outcomes of a move.
    """

    knows_rules = False
    learns_chance = False

    def __init__(self, config: Config, env: Env) -> None:
        super().__init__(config, env)
        self.model = make_model(config, env, self.heads, learns_chance=self.learns_chance)
        self.config = self.model.config
        self.unroll = config.model.unroll if self.model.unrolls else 1
        self.memory_size = config.model.memory
        self._memory = Memory(self.memory_size, env)
        if self.memory_size:
            _check_memory(self.config, env)

    def init(self, key: Array) -> Variables:
        spec = observation_spec(self.env)
        # Two rows, so that the model's check of its shapes can tell a batch axis from another.
        observation, action = jnp.zeros((2, *spec.shape), spec.dtype), blank_action(self.env, 2)
        variables: Variables = {"params": {}} | dict(self.model.init(key, observation, action))
        if self.memory_size:
            hidden = self._apply(variables, "represent", observation, False)
            inputs = jax.random.fold_in(key, 1), blank_memories(self, 2), hidden, action
            weights = self._memory.init(*inputs, method="use_all")["params"]
            variables["params"] = variables["params"] | {MEMORY: weights}
        if self.env.solvable:  # its values and rewards are known to lie within 1
            return variables
        limits = {"value": self.config.model.value_limit, "reward": self.config.model.reward_limit}
        scales = {name: jnp.float32(1 if x else _LEAST_SCALE) for name, x in limits.items()}
        return variables | {"scales": scales}

    def supports(self, variables: Variables) -> tuple[Support, Support]:
        """Returns the support of values, and that of rewards."""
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
        reward = self.model.reward_targets(batch.reward, self._seats(batch.sequel[:-1]))
        is_known = players.for_each(batch.value_weight > 0, batch.value)
        sizes = jnp.abs(jnp.stack([batch.value, reward])) * is_known
        value, reward = jax.lax.pmax(sizes.max(range(1, sizes.ndim)), DEVICE_AXIS)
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
        self, variables: Variables, observation: Array, legal: Array, memory: Array | None = None
    ) -> mctx.RootFnOutput:
        hidden = self._apply(variables, "represent", observation, False)
        if memory is not None:
            change = self._in_memory(variables, "recall", memory, hidden)
            hidden = self._apply(variables, "amend", hidden, change, False)
        logits, value = self._apply(variables, "predict", hidden, False)
        value = self.supports(variables)[0].decode(value)
        return mctx.RootFnOutput(prior_logits=mask(logits, legal), value=value, embedding=hidden)

    def remember(
        self, variables: Variables, memory: Array, observation: Array, action: Array
    ) -> Array:
        hidden = self._apply(variables, "represent", observation, False)
        return self._in_memory(variables, "__call__", memory, hidden, action)

    def recurrent(
        self,
        variables: Variables,
        keys: Array,
        actions: Array,
        embedding: Any,
        outcomes: Array | None = None,
    ) -> tuple[mctx.RecurrentFnOutput, Any]:
        move = self._apply(variables, "dynamics", embedding, actions, False)
        return self._arrive(variables, move)

    def _arrive(self, variables: Variables, move: Transition) -> tuple[mctx.RecurrentFnOutput, Any]:
        """Evaluates the hidden states that moves have led to."""
        values, rewards = self.supports(variables)
        logits, value = self._apply(variables, "predict", move.hidden, False)
        is_over = jax.nn.softmax(move.sequel)[:, -1] > self.config.model.end_threshold
        turn = self._likeliest_turn(move)
        hidden, reward = self.model.take_reward(move.hidden, rewards.decode(move.reward), turn)
        step = step_output(
            reward=reward,
            discount=jnp.where(is_over, 0.0, self.config.train.discount),
            turn=turn,
            prior_logits=logits,
            value=values.decode(value),
        )
        if isinstance(step, StepOutput):
            step = ImaginedStep(**step, is_in_doubt=_is_in_doubt(move))
        return step, hidden

    def planner(self, variables: Variables, *settings: Any, **options: Any) -> Planner:
        planner = super().planner(variables, *settings, **options)
        return replace(planner, recurrent=partial(_stopping_in_doubt, planner.recurrent))

    def forward(self, variables: Variables, batch: Batch, context: Context) -> Any:
        return self._forward(variables, batch, context)

    def _forward(self, variables: Variables, batch: Batch, context: Context, *codes: Array) -> Any:
        forward: Any = unrolling.forward if self.model.unrolls else observing.forward
        values, _ = self.supports(variables)
        if batch.past is not None:
            memory = recollect(self, variables, batch.past)[-1]
            recall = partial(self._in_memory, variables, "recall", memory)
            forward = partial(unrolling.forward, recall=recall)
        return forward(self.model, values, variables, batch, context.keys[0], *codes)

    def losses(
        self, variables: Variables, outputs: Any, batch: Batch, context: Context
    ) -> dict[str, Term]:
        train, model, moves = self.config.train, self.config.model, outputs.transitions
        values, rewards = self.supports(variables)
        targets, seats = self._as_imagined(batch, moves)

        # The sampled position counts once, and the K steps from it count once between them.
        judged = slice(len(outputs.logits))  # a model of observations evaluates only the first
        share = jnp.full((self.unroll + 1, 1), 1 / self.unroll).at[0].set(1)[judged]
        of_policy = share * targets.policy_weight[judged]
        of_value = share * targets.value_weight[judged]
        of_move = targets.move_weight[:-1] / self.unroll
        # In a latent model, only a prior near 0 keeps search off an illegal move below the root.
        policy_loss, entropy = policies.cross_entropy_and_entropy(
            self.env, outputs.logits, batch.policy[judged]
        )
        value_loss = values.cross_entropy(outputs.value_logits, targets.value[judged])
        reward = self.model.reward_targets(targets.reward, seats)
        reward_loss = rewards.cross_entropy(moves.reward, reward[:-1])
        sequel = jax.nn.one_hot(batch.sequel[:-1], self.model.num_sequels)
        sequel_loss = optax.softmax_cross_entropy(moves.sequel, sequel)
        clipped = values.clips(batch.value) | rewards.clips(reward)
        terms = {
            "policy_loss": Term(policy_loss, of_policy, train.policy_weight),
            "value_loss": Term(value_loss, of_value, train.value_weight),
            "reward_loss": Term(reward_loss, of_move, model.reward_weight),
            "sequel_loss": Term(sequel_loss, of_move, model.reward_weight),
            "entropy": Term(entropy[0], batch.policy_weight[0], 0),
            "clipped": Term(clipped, batch.value_weight, 0),
        }
        if self.model.unrolls:
            terms |= unrolling.losses(self.model, variables, outputs, batch, share)
        else:
            terms |= observing.losses(outputs, batch, model.reward_weight)
        return terms | super().losses(variables, outputs, batch, context)

    def value_error(self, variables: Variables, outputs: Any, batch: Batch) -> Array:
        values, _ = self.supports(variables)
        return values.squash(values.decode(outputs.value_logits[0])) - values.squash(batch.value[0])

    def _as_imagined(self, batch: Batch, moves: Transition) -> tuple[Batch, Array]:
        """Returns the batch as the movers whom the model expects see it, and their `_seats`.

        Where chance decides who moves, the real mover may be another. Search would then take each
        entry of a value for the wrong player's, unless the targets are turned to suit it.
        Search stops at such a move, so nothing beyond its value is learned.
        """
        real = self._seats(batch.sequel[:-1])
        if not players.value_shape(self.env.num_players):
            return batch, real
        imagined = self._seats(self._likeliest_turn(moves))
        doubts = jnp.pad(_is_in_doubt(moves).cumsum(0), ((2, 0), (0, 0)))
        is_reached, is_searched = doubts[:-1] == 0, doubts[1:] == 0
        turned = batch._replace(
            value=players.before_turn(batch.value, real - imagined),
            reward=players.before_turn(batch.reward, real - imagined),
            policy_weight=batch.policy_weight * is_searched,
            value_weight=batch.value_weight * is_reached,
            move_weight=batch.move_weight * is_searched,
        )
        return turned, imagined

    def _seats(self, turns: Array) -> Array:
        """Returns how many seats after the first each mover is `[K + 1, B]`, of turns `[K, B]`."""
        return jnp.pad(turns.cumsum(0), ((1, 0), (0, 0))) % max(self.env.num_players, 2)

    def _likeliest_turn(self, move: Transition) -> Array:
        if self.env.num_players == 2:  # a GPU would give the argmax a kernel of its own
            return jnp.int32(move.sequel[..., 1] >= move.sequel[..., 0])
        return move.sequel[..., : self.env.num_players].argmax(-1)

    def _apply(self, variables: Variables, method: str, *inputs: Any) -> Any:
        return self.model.apply(variables, *inputs, method=method)

    def _in_memory(self, variables: Variables, method: str, *inputs: Any) -> Any:
        return self._memory.apply({"params": variables["params"][MEMORY]}, *inputs, method=method)


def _check_memory(config: Config, env: Env) -> None:
    if env.num_players > 1:
        raise InputError(f"model.memory is for one player. {NO_EQUILIBRIUM} Set model.memory=0.")
    if config.model.kind == "observation":
        raise InputError("model.memory joins a hidden state, so set model.kind=latent.")
    if not config.plays:
        raise InputError("model.memory is learned from the agent's own play. Set it to 0.")


def _is_in_doubt(move: Transition) -> Array:
    return jax.nn.softmax(move.sequel[..., :-1]).max(-1) < _SURE


def _stopping_in_doubt(
    recurrent: LaneRecurrent, *arguments: Any, **options: Any
) -> tuple[mctx.RecurrentFnOutput, Any]:
    """Takes a step, and makes its node a leaf if the model cannot tell who moves there.

    In training, the next action gave away who that was. So below such a node, search could choose
    its own luck: in Pig, it would roll and then hold, which is never seen after a 1.
    """
    step, hidden = recurrent(*arguments, **options)
    if not isinstance(step, ImaginedStep):
        return step, hidden
    discount = step.discount * step.is_in_doubt
    reward = step.reward + discount[:, None] * players.before_turn(step.value, step.turn)
    return step.replace(reward=reward, discount=step.discount - discount), hidden
