"""A Jumanji environment. Where it has several agents, one player controls them all."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import State
from zerojax.envs.adapting import Adapter, Bounds, check_id
from zerojax.envs.episodes import ENDLESS
from zerojax.envs.structure import arranged, is_set
from zerojax.errors import needing, unknown

with needing("jumanji"):
    import jumanji
    from jumanji import specs

    from zerojax.integrations.jumanji.fields import described, scaled

_HIDDEN = ("LevelBasedForaging", "Minesweeper", "RobotWarehouse", "SearchAndRescue")


class JumanjiEnv(Adapter):
    """A Jumanji game. `observe` names the one field to show, and other options go to `make`.

    With `structured`, the fields make a board or a set where they can, and not one vector.

    Jumanji keeps its random key in the state, where search would find the luck to come. So each
    step is given a new one, and none is kept.
    """

    def __init__(
        self,
        id: str | None = None,
        observe: str | None = None,
        structured: bool = False,
        **options: Any,
    ) -> None:
        name = check_id("Jumanji", id, jumanji.registered_environments())
        self.game: Any = jumanji.make(name, **options)
        self._field, self._is_structured = observe, structured
        self.max_steps = int(getattr(self.game, "time_limit", ENDLESS))
        self.hidden_information = name.startswith(_HIDDEN)
        seen: dict[str, Any] = self.game.observation_spec._specs
        self._action_spec = self.game.action_spec
        if observe is not None and observe not in seen:
            raise unknown("field of the observation", observe, seen)
        self._bounds = None
        self._mask = seen.get("action_mask")
        if not jnp.issubdtype(self._action_spec.dtype, jnp.integer):
            self._bounds = Bounds(
                self._action_spec.minimum, self._action_spec.maximum, self._action_spec.shape
            )
            self.continuous, self._mask = self._bounds.size, None
            return
        sizes = np.broadcast_to(
            self._action_spec.maximum - self._action_spec.minimum + 1, self._action_spec.shape
        )
        self._sizes = self.branches = tuple(sizes.ravel().tolist())
        # A mask has an entry for each combination, or else a row for each agent.
        self._is_joint = self._mask is not None and self._mask.shape == self._sizes
        if self._is_joint:
            self.branches = (math.prod(self._sizes),)
        elif self._mask is not None:
            self.branches = (self._mask.shape[-1],) * len(self._sizes)

    def init(self, key: Array) -> State:
        inner, timestep = self.game.reset(jax.random.bits(key, (2,)))
        seen = timestep.observation
        return self.first(_with(inner, key=None), self._shown(seen), self._legal(seen))

    def step(self, state: State, action: Array, key: Array) -> State:
        inner = _with(state.data[0], key=jax.random.bits(key, (2,)))
        inner, timestep = self.game.step(inner, self._action(action))
        seen, legal = timestep.observation, self._legal(timestep.observation)
        terminated = timestep.last() & jnp.all(timestep.discount == 0)
        ending = timestep.reward, terminated, timestep.last()
        after = self.following(state, _with(inner, key=None), self._shown(seen), *ending)
        return after._replace(legal=legal)

    def _action(self, vector: Array) -> Array:
        if self._bounds:
            return self._bounds.scaled(vector)
        choices = jnp.int32(vector)
        if self._is_joint:
            choices = jnp.stack(jnp.unravel_index(choices[0], self._sizes))
        return (choices.reshape(self._action_spec.shape) + self._action_spec.minimum).astype(
            self._action_spec.dtype
        )

    def _legal(self, observation: Any) -> Array:
        """Returns the mask. Where nothing is allowed, as for a trapped snake, all is legal."""
        if self._mask is None:
            return jnp.ones(self.num_actions, bool)
        rows = observation.action_mask.astype(bool).reshape(len(self.branches), -1)
        return (rows | ~rows.any(-1, keepdims=True)).ravel()

    def _shown(self, observation: Any) -> Any:
        spec = self.game.observation_spec
        if "step_count" in spec._specs and not isinstance(spec.step_count, specs.BoundedArray):
            observation = _with(observation, step_count=observation.step_count / self.max_steps)
        if self._is_structured:
            return self._structured(observation)
        if self._field:
            return scaled(getattr(spec, self._field), getattr(observation, self._field))
        return scaled(spec, observation)

    def _structured(self, observation: Any) -> Array:
        """Returns the fields `arranged`. The mask of actions is one only where those are items."""
        specs_by_name, actions = self.game.observation_spec._specs, self.num_actions
        names = [self._field] if self._field else [x for x in specs_by_name if x != "action_mask"]
        fields = described({x: specs_by_name[x] for x in names}, observation, actions)
        if is_set((seen := arranged(fields, actions)).shape) and self._mask is not None:
            return arranged([seen[:, 0], observation.action_mask.astype(bool).ravel()], actions)
        return seen


def _with(tree: Any, **fields: Any) -> Any:
    """Returns a named tuple or a dataclass, as Jumanji has both, with these fields replaced."""
    return (tree._replace if hasattr(tree, "_replace") else tree.replace)(**fields)
