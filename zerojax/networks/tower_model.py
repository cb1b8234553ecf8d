"""MuZero's built-in model."""

from collections.abc import Mapping
from typing import Any, ClassVar

from jax import Array

from zerojax.networks import model_parts
from zerojax.networks.architectures import Architecture, ResNet
from zerojax.networks.layers import Scope
from zerojax.networks.model import StochasticModel, Transition
from zerojax.networks.model_parts import Afterstate, Evaluation, ModelParts

# The names under which agent files hold the weights of each part.
_SCOPES = (
    *("representation", "transition", "tower", "outcome", "prediction"),
    *("luck", "expectation", "encoder", "forecast"),
    *("extras", "projector", "predictor", "decoder"),
)


class TowerModel(StochasticModel):
    """Joins the parts of the config's `model.kind`, with chance if the agent learns that.

    Attributes:
        architecture: the encoder, the tower and the heads that the parts are made from.
        kinds: the parts for each `model.kind`.
    """

    architecture: ClassVar[type[Architecture]] = ResNet
    kinds: ClassVar[Mapping[str, type[ModelParts]]] = {
        "latent": model_parts.LatentParts,
        "plain_latent": model_parts.PlainLatentParts,
        "observation": model_parts.ObservationParts,
    }
    default_coding: ClassVar[str] = "surprise"

    def setup(self) -> None:
        architecture = self.architecture(self.config.network, self.env)
        self.parts = self.kinds[str(self.config.model.kind)](self, architecture)
        self.scopes = {name: Scope(name=name) for name in _SCOPES}

    def represent(self, observation: Array, training: bool) -> Any:
        state = self.scopes["representation"](self.parts.representation, observation, training)
        return self._hidden(state, training)

    def amend(self, hidden: Any, change: Array, training: bool) -> Any:
        return self._hidden(self.parts.rescaled(hidden.state + change), training)

    def dynamics(self, hidden: Any, action: Array, training: bool) -> Transition:
        if self.learns_chance:
            return super().dynamics(hidden, action, training)
        return self._arrive(self.afterstate(hidden, action, training), training)

    def predict(self, hidden: Any, training: bool) -> tuple[Array, Array]:
        return self.evaluate(hidden, training)[:2]

    def evaluate(self, hidden: Any, training: bool) -> Evaluation:
        """Returns `predict`, and whatever else the same layers give."""
        return self.scopes["prediction"](self.parts.prediction, hidden, training)

    def afterstate(self, hidden: Any, action: Array, training: bool) -> Afterstate:
        return self.scopes["transition"](self.parts.dynamics, hidden.state, action, training)

    def predict_afterstate(self, afterstate: Afterstate, training: bool) -> tuple[Array, Array]:
        hidden = self._hidden(afterstate.state, training)
        return self.scopes["expectation"](self.parts.expectation, afterstate, hidden)

    def resolve(self, afterstate: Afterstate, code: Array, training: bool) -> Transition:
        return self._arrive(self.scopes["luck"](self.parts.chance, afterstate, code), training)

    def encode(self, before: Array, after: Array, reward: Array) -> Array:
        return self.scopes["encoder"](self.parts.code_encoder, before, after, reward)

    def forecast(self, observation: Array, action: Array) -> Transition:
        return self._transition(*self.scopes["forecast"](self.parts.forecast, observation, action))

    @property
    def coding(self) -> str | None:
        return super().coding if self.learns_chance else None

    def predict_auxiliary(self, hidden: Any) -> dict[str, Array]:
        if not self.head_shapes:
            return {}
        heads = self.evaluate(hidden, False).heads
        return heads or self.scopes["extras"](self.parts.auxiliary, hidden)

    def project(self, imagined: Any, real: Any) -> tuple[Array, Array]:
        guess, target = (
            self.scopes["projector"](self.parts.projector, x.state) for x in (imagined, real)
        )
        return self.scopes["predictor"](self.parts.projector, guess), target

    def reconstruct(self, hidden: Any) -> Array:
        return self.scopes["decoder"](self.parts.decoder, hidden.state)

    def _hidden(self, state: Array, training: bool) -> Any:
        return self.scopes["tower"](self.parts.hidden, state, training)

    def _arrive(self, afterstate: Afterstate, training: bool) -> Transition:
        hidden = self._hidden(afterstate.state, training)
        logits = self.scopes["outcome"](self.parts.outcome, afterstate.move, hidden)
        return self._transition(hidden, logits)

    def _transition(self, hidden: Any, logits: Array) -> Transition:
        reward, sequel = logits[:, : -self.num_sequels], logits[:, -self.num_sequels :]
        return Transition(hidden, reward.reshape(-1, *self.value_shape), sequel)
