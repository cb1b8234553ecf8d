"""How an environment outside JAX looks from the device: an `Env` with shapes and no rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.actions import ActionSpace, ActionVectors, action_space
from zerojax.envs.contract import Env, State
from zerojax.envs.episodes import select
from zerojax.envs.settings import EnvConfig
from zerojax.envs.spec import Spec
from zerojax.errors import InputError


@dataclass(frozen=True)
class Sensors:
    """Joins sensors end to end, or as the planes of a board for a network that reads one.

    A board needs pictures that are all of one size. Each other number fills a plane of its own.
    """

    shapes: tuple[tuple[int, ...], ...]
    shrink: int  # pictures are averaged over squares of this side; a ragged edge is dropped
    as_board: bool

    def __post_init__(self) -> None:
        if not any(map(math.prod, self.shapes)):
            raise InputError("This environment has nothing to observe.")
        for shape in filter(_is_picture, self.shapes):
            if self.shrink > min(shape[:2]):
                raise InputError(f"env.shrink={self.shrink} leaves nothing of a {shape} picture.")

    @property
    def shape(self) -> tuple[int, ...]:
        if board := self._board:
            return (*board, sum(x[2] if _is_picture(x) else math.prod(x) for x in self.shapes))
        return (sum(math.prod(self._shrunk_shape(shape)) for shape in self.shapes),)

    @property
    def is_one_picture(self) -> bool:
        return bool(self._board) and all(map(_is_picture, self.shapes))

    def shrunk(self, readings: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        """Returns each sensor's `[N, ...]` with its pictures shrunk. Other bytes stay bytes."""
        pairs = zip(self.shapes, readings, strict=True)
        return tuple(self._averaged(x) if _is_picture(shape) else x for shape, x in pairs)

    def join(self, shrunk: Sequence[Any], xp: Any = np) -> Any:
        """Returns float32 `[N, *shape]`, on the device if `xp` is `jax.numpy`."""
        board, parts = self._board, []
        for shape, x in zip(self.shapes, map(as_floats, shrunk), strict=True):
            if not (board and _is_picture(shape)):
                x = x.reshape(len(x), *[1] * len(board), math.prod(x.shape[1:]))
            parts.append(xp.broadcast_to(x, (len(x), *board, x.shape[-1])))
        return xp.concatenate(parts, -1, dtype=np.float32)

    @property
    def _board(self) -> tuple[int, ...]:
        """The board's height and width, or `()` if the sensors are joined end to end."""
        sizes = {self._shrunk_shape(shape)[:2] for shape in self.shapes if _is_picture(shape)}
        return sizes.pop() if self.as_board and len(sizes) == 1 else ()

    def _shrunk_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if not _is_picture(shape):
            return shape
        return shape[0] // self.shrink, shape[1] // self.shrink, shape[2]

    def _averaged(self, pictures: np.ndarray) -> np.ndarray:
        side, (height, width, planes) = self.shrink, self._shrunk_shape(pictures.shape[1:])
        if side == 1:
            return pictures
        whole = as_floats(pictures[:, : height * side, : width * side])
        return whole.reshape(len(whole), height, side, width, side, planes).mean((2, 4))


def as_floats(reading: Any) -> Any:
    """Returns the values that a reading stands for: bytes run from 0 to 1."""
    return reading / np.float32(255) if reading.dtype == np.uint8 else reading


def _is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3


class Views(NamedTuple):
    """What `N` agents see now, in the compact form that the host sends to the device."""

    readings: tuple[Any, ...]  # [N, ...] for each sensor, shrunk; bytes or float32
    legal: Any  # bool [N, actions]
    truncated: Any  # bool [N]
    moves: Any  # int32 [N], so far in the episode
    memory: Any = None  # float32 [N, M] of the episode, for an agent that has one


@dataclass(frozen=True)
class Hosted(Env):
    """An environment that only the host can step. A state's `data` is its observation."""

    sensors: Sensors
    actions: ActionSpace
    stacked_pictures: int | None = None

    num_players = 1
    max_steps = 2**30  # only the environment ends an episode

    def __post_init__(self) -> None:
        if self.stacked_pictures and not self.sensors.is_one_picture:
            raise InputError(
                "env.history needs an environment that shows only pictures of one size."
            )
        object.__setattr__(self, "num_actions", self.actions.size)
        if isinstance(self.actions, ActionVectors):
            object.__setattr__(self, "action_vectors", self.actions)

    @classmethod
    def of(cls, env: EnvConfig, *, as_board: bool) -> "Hosted":
        """Returns the shapes that `env.spec` describes. `as_board` is as for `Sensors`."""
        if env.spec is None:
            # Any network fits this, so a config can be checked before the environment starts.
            return cls(Sensors(((1, 1, 1),), 1, as_board), action_space((2,), 0, env.bins))
        sensors, branches, continuous = Spec.parse(env.spec)
        return cls(
            sensors=Sensors(sensors, env.shrink, as_board),
            actions=action_space(branches, continuous, env.bins),
            stacked_pictures=env.history,
        )

    def seen(self, views: Views, stacks: Array | None) -> tuple[State, Array | None]:
        """Returns these agents' positions, and their `stacks` for the next turn, on the device.

        Under `env.history`, each agent's newest picture takes the place of its oldest, and the
        pictures from before its episode are black. Otherwise there are no stacks.
        """
        observation = self.sensors.join(views.readings, jnp)
        if stacks is not None:
            earlier = select(views.moves > 0, stacks[..., observation.shape[-1] :], 0)
            stacks = observation = jnp.concatenate([earlier, observation], -1)
        states = self.states(observation, views.legal, views.truncated)
        return jax.tree.map(jnp.asarray, states), stacks

    def blank_stacks(self, count: int) -> np.ndarray | None:
        """Returns the stacks with which so many agents start."""
        return np.zeros((count, *self._shape), np.float32) if self.stacked_pictures else None

    def states(self, observation: Any, legal: Any, truncated: Any) -> State:
        """Returns a batch of positions that have these whole observations."""
        count = len(observation)
        player, rewards = np.zeros(count, np.int32), np.zeros((count, 1), np.float32)
        return State._make([observation, player, legal, rewards, np.zeros(count, bool), truncated])

    def init(self, key: Array) -> State:
        """Returns a blank state, for its shapes."""
        return State.first(jnp.zeros(self._shape), jnp.ones(self.num_actions, bool), players=1)

    def step(self, state: State, action: Array, key: Array) -> State:
        raise _no_rules("This")

    def observe(self, state: State, player: Array) -> Array:
        return state.data

    @property
    def _shape(self) -> tuple[int, ...]:
        *places, planes = self.sensors.shape
        return *places, planes * (self.stacked_pictures or 1)


def require_rules(env: Env, user: str) -> None:
    """Refuses an environment that the device cannot step."""
    if isinstance(env, Hosted):
        raise _no_rules(user)


def _no_rules(user: str) -> InputError:
    return InputError(
        f"{user} needs a game written in JAX. For an environment that runs outside it, "
        "there are `zerojax train` and `zerojax eval --episodes`."
    )
