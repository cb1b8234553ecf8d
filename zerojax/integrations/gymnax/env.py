"""An environment of gymnax, or one in its style, stepped without its automatic reset."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.envs import State
from zerojax.envs.adapting import Adapter, Bounds, check_id
from zerojax.envs.episodes import ENDLESS
from zerojax.errors import InputError, needing
from zerojax.plugins import check_arguments, resolve_function

# In each, the state holds an answer that the player is to find out or to remember.
_HIDDEN = ("Bandit", "DeepSea", "MemoryChain", "MetaMaze", "PointRobot", "UmbrellaChain")


class GymnaxEnv(Adapter):
    """The game that gymnax has under `id`, or that a `module:function` makes.

    An option sets the `EnvParams` field of its name, or goes to the function that makes the game.
    With `structured`, a grid of two axes is a board, and so is a pytree that holds one.
    Another library's state is taken to hide something, unless its game has `hidden_information`.
    """

    def __init__(
        self, id: str | None = None, one_hot: bool = True, structured: bool = False, **options: Any
    ) -> None:
        self._is_structured = structured
        self._is_foreign = id is not None and ":" in id
        if id and self._is_foreign:
            self.game, self.params = _made(resolve_function("environment", id, {}), options)
            self.hidden_information = getattr(self.game, "hidden_information", True)
        else:
            with needing("gymnax"):
                import gymnax
            id = check_id("gymnax", id, gymnax.registered_envs)
            self.game, self.params = _made(partial(gymnax.make, id), options)
            self.hidden_information = any(part in id for part in _HIDDEN)
        # The base class's limit is 1, which POPGym Arcade inherits and ignores.
        limit = int(getattr(self.params, "max_steps_in_episode", 1))
        self.max_steps = ENDLESS if self._is_foreign and limit == 1 else limit
        seen = self.game.observation_space(self.params)
        self._choices = int(seen.n) if one_hot and hasattr(seen, "n") else None
        space, self._bounds = self.game.action_space(self.params), None
        if hasattr(space, "n"):  # other libraries have their own classes of spaces
            self.branches = (int(space.n),)
        elif hasattr(space, "low"):
            self._bounds = Bounds(space.low, space.high, tuple(space.shape))
            self.continuous = self._bounds.size
        else:
            raise InputError(f"The actions of {id} must be a Discrete or a Box, not {space}.")

    def init(self, key: Array) -> State:
        observation, inner = self.game.reset_env(self._own(key), self.params)
        return self.first(inner, observation)

    def observe(self, state: State, player: Array) -> Any:
        if self._is_structured and not self._choices:
            return [state.data[1]]
        seen = super().observe(state, player)
        return seen == jnp.arange(self._choices) if self._choices else seen

    def step(self, state: State, action: Array, key: Array) -> State:
        action = self._bounds.scaled(action) if self._bounds else jnp.int32(action[0])
        seen, inner, reward, terminated, _ = self.game.step_env(
            self._own(key), state.data[0], action, self.params
        )
        truncated = not self._is_foreign and self.game.is_truncated(inner, self.params)
        return self.following(state, inner, seen, reward, terminated, truncated)

    def _own(self, key: Array) -> Array:
        """Returns a raw key for another library's game, which may keep it, as Craftax does."""
        return jax.random.bits(key, (2,)) if self._is_foreign else key


def _made(make: Callable, options: dict[str, Any]) -> tuple[Any, Any]:
    """Returns the game and its parameters, whose fields are known only once a game is made."""

    def call(names: set[str]) -> tuple[Any, Any]:
        check_arguments(make, "env.options", **(arguments := {x: options[x] for x in names}))
        made = make(**arguments)
        game, params = made if isinstance(made, tuple) else (made, None)
        if not (hasattr(game, "reset_env") and hasattr(game, "step_env")):
            raise InputError(
                "env.id must make an environment with gymnax's `reset_env` and `step_env`, or one "
                f"and its parameters. It made {type(game).__name__}."
            )
        return game, game.default_params if params is None else params

    declared = options.keys() & inspect.signature(make).parameters.keys()
    game, params = call(declared)
    settable = (options.keys() - declared) & {field.name for field in fields(params)}
    if options.keys() - declared - settable:
        game, params = call(options.keys() - settable)
    return game, params.replace(**{name: options[name] for name in settable})
