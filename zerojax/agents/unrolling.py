"""MuZero's forward pass in a latent model, and the losses that only such a model has."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from zerojax.agents.learning import Batch, Term, Variables
from zerojax.networks import Model, Transition
from zerojax.targets import Support


class UnrolledOutputs(NamedTuple):
    """What MuZero's forward pass finds of the sampled positions, and of `K` imagined after each.

    With three players or more, values and their logits have an axis `P` after `B`.
    """

    hidden: Any  # [K + 1, B, ...]
    logits: Array  # [K + 1, B, A], with no action masked
    value: Array  # [K + 1, B]
    value_logits: Array  # [K + 1, B, bins]
    transitions: Transition  # [K, B, ...]
    heads: dict[str, Array]  # [B, ...] the other outputs, for the sampled positions
    statistics: Variables  # the collections that the pass updated
    codes: Any = None  # Stochastic MuZero's `Codes` of the real moves


def forward(
    model: Model,
    values: Support,
    variables: Variables,
    batch: Batch,
    key: Array,
    *codes: Array,
    recall: Callable[[Any], Array] | None = None,
) -> UnrolledOutputs:
    """Follows the batch's actions in the model, and in a stochastic one, `codes [K, B, C]`.

    `recall` says how a memory changes the sampled positions' hidden states.
    """
    unroll, keys = model.config.model.unroll, jax.random.split(key, 3)
    train = partial(_train, model, variables)

    def move(carry: tuple[Any, Variables], inputs: tuple[Array, ...]) -> Any:
        (hidden, statistics), (key, share, *made) = carry, inputs
        hidden = jax.tree.map(partial(_with_gradient_scaled, share), hidden)
        after, statistics = train(statistics, key, "follow" if codes else "dynamics", hidden, *made)
        return (after.hidden, statistics), after

    start = train({}, keys[0], "represent", batch.observation[0])
    if recall:
        start = train(start[1], keys[0], "amend", start[0], recall(start[0]))
    # Halving keeps the gradient that reaches each step about the same at any depth.
    shares = jnp.full(unroll, 0.5).at[0].set(model.first_gradient_share)
    moves = jax.random.split(keys[1], unroll), shares, batch.action[:-1], *codes
    (_, statistics), transitions = jax.lax.scan(move, start, moves)
    hidden = jax.tree.map(
        lambda first, rest: jnp.concatenate([first[None], rest]), start[0], transitions.hidden
    )
    predicted, statistics = train(statistics, keys[2], "predict", _fold(hidden))
    logits, value_logits = (x.reshape(unroll + 1, -1, *x.shape[1:]) for x in predicted)
    heads: Any = model.apply(variables, start[0], method="predict_auxiliary")
    value = values.decode(value_logits)
    return UnrolledOutputs(hidden, logits, value, value_logits, transitions, heads, statistics)


def losses(
    model: Model, variables: Variables, outputs: UnrolledOutputs, batch: Batch, share: Array
) -> dict[str, Term]:
    """Returns the terms that tie hidden states to observations, with `share [K + 1, 1]` a step."""
    config, terms = model.config.model, {}
    of_real = share * batch.weight * batch.legal.any(-1)  # not past the game's end
    if weight := config.consistency_weight:
        imagined = outputs.transitions.hidden
        distance = _inconsistency(model, variables, imagined, batch.observation[1:])
        terms["consistency_loss"] = Term(distance, of_real[1:], weight)
    if weight := config.reconstruction_weight:
        guess: Any = model.apply(variables, _fold(outputs.hidden), method="reconstruct")
        terms["reconstruction_loss"] = Term(mismatch(guess, batch.observation), of_real, weight)
    return terms


def _inconsistency(model: Model, variables: Variables, imagined: Any, observation: Array) -> Array:
    """Returns EfficientZero's loss: the cosine distance to the state of what really came."""
    # Not in training mode: the blanks past a game's end would spoil a batch norm.
    fixed = jax.lax.stop_gradient(variables)
    real = model.apply(fixed, _fold(observation), False, method="represent")
    guess, target = model.apply(variables, _fold(imagined), real, method="project")
    distance = optax.cosine_distance(guess, jax.lax.stop_gradient(target), epsilon=1e-6)
    return distance.reshape(observation.shape[:2])


def mismatch(guess: Array, observation: Array) -> Array:
    """Returns the cross-entropy of an observation's bits, or else the squared error, summed."""
    loss = optax.sigmoid_binary_cross_entropy if observation.dtype == bool else optax.squared_error
    errors = loss(guess.reshape(observation.shape), observation.astype(jnp.float32))
    return errors.sum(range(2, observation.ndim))


def _train(
    model: Model, variables: Variables, statistics: Variables, key: Array, method: str, *inputs: Any
) -> tuple[Any, Variables]:
    """Calls the model in training mode, which takes the batch-norm statistics a step further."""
    output, updated = model.apply(
        variables | statistics,
        *inputs,
        True,
        method=method,
        rngs={"dropout": key},
        mutable=["batch_stats"],
    )
    return output, dict(updated)


def _with_gradient_scaled(share: Array, x: Array) -> Array:
    """Returns `optax.scale_gradient`, for a share that is traced."""
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return x
    fixed = jax.lax.stop_gradient(x)
    return fixed + share.astype(x.dtype) * (x - fixed)


def _fold(tree: Any) -> Any:
    """Returns `[steps, B, ...]` as one batch."""
    return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), tree)
