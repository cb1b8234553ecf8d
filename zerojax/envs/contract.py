"""What a game must provide. Every method is for one game; the callers `vmap` them."""

import abc
import string
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.actions import ActionVectors
from zerojax.envs.precision import give_full_precision
from zerojax.envs.structure import arranging
from zerojax.envs.symmetries import Symmetries


class State(NamedTuple):
    """A position. Search stores one in every node, so keep `data` small."""

    data: Any  # the game's own pytree
    player: Array  # int32, who is to move; player 0 starts
    legal: Array  # bool [actions]; a game that is not over has a legal action
    rewards: Array  # float32 [players], for the step that led here; two players' sum to 0
    terminated: Array  # bool: the game is over, and nothing is bootstrapped
    truncated: Array  # bool: the game was cut off, and its value is bootstrapped

    @classmethod
    def first(cls, data: Any, legal: Array, *, players: int) -> "State":
        """Returns a game's start: player 0 is to move, and nobody has had a reward."""
        no = jnp.bool(False)
        return cls(data, jnp.int32(0), legal, jnp.zeros(players), no, no)


class Tally(NamedTuple):
    """How a finished game stands for player 0: the auxiliary targets."""

    ownership: Array  # int8 [H * W]: 1 for a cell of that player's, -1 for the other's, or 0
    margin: Array  # float32, in cells


class Env(abc.ABC):
    """The rules of a game, as pure functions.

    Their matrix products and convolutions have full float32 precision on every device.

    Attributes:
        num_actions: the length of `State.legal`.
        max_steps: a game that lasts this many moves is cut off.
        has_time_limit: `max_steps` is one of the rules. If false, it cuts off only self-play, and
            an evaluation of one player goes on to the episode's end.
        return_range: for one player, the worst and the best return of an episode, if known. A study
            of several tasks counts them as 0 and 1.
        num_players: from 1 to 64. A player may move twice in a row.
        version: a number or a text. Change it when the rules or the observation change, so that
            an agent that was trained under the earlier ones is noticed.
        solvable: steps are deterministic and the only reward is +1, 0 or -1 at the end,
            so that search may prove results. It needs one player or two.
        symmetries: those under which the rules hold, for augmenting training data.
        action_cells: `[actions]`, for a board `[H, W, planes]`: where in a flattened
            `[H, W, K]` map a convolutional network finds each action's logit, or -1.
        pass_action: the action that passes, in a game where passing is a choice.
        private_options: the constructor's options that change neither the state nor the winner.
            Agents that differ only in these can play each other.
        hidden_information: a state holds something that its mover may not know, such as the
            other player's cards or the order of a deck. A search in the rules would see it, so
            AlphaZero is refused.
        hides_only_past_luck: all that `observe` leaves out has happened already, such as whether
            an action stuck, and search may know it. `check_env` cannot tell that from a deck.
        action_vectors: set for you, where an action is a vector: see `ControlEnv`.
        stacked_pictures: the observation's planes are this many pictures, oldest first, from 0
            to 1, and black before the start. The replay then keeps each picture once, as bytes.
        why_no_result: for a game that ends with no winner or score, the message with which
            matches, self-play and diagnosis refuse it.
    """

    num_actions: int
    max_steps: int
    has_time_limit: bool = True
    return_range: tuple[float, float] | None = None
    num_players: int = 2
    version: Any = 1
    solvable: bool = False
    symmetries: Symmetries | None = None
    action_cells: np.ndarray | None = None
    pass_action: int | None = None
    private_options: tuple[str, ...] = ()
    hidden_information: bool = False
    hides_only_past_luck: bool = False
    action_vectors: ActionVectors | None = None
    stacked_pictures: int | None = None
    why_no_result: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        give_full_precision(cls, Env)
        if not cls.observe.__dict__.keys() & {"__isabstractmethod__", "arranges"}:
            cls.observe = arranging(cls.observe)  # type: ignore[method-assign]

    @abc.abstractmethod
    def init(self, key: Array) -> State:
        """Starts a game.

        Args:
            key: a random key.

        Returns:
            A `State` with no batch axis, in which player 0 is to move.
        """

    @abc.abstractmethod
    def step(self, state: State, action: Array, key: Array) -> State:
        """Makes a move. The result for a finished game is never used.

        Args:
            state: one position.
            action: a legal one: int32 `[]`, or for a `ControlEnv`, a vector.
            key: a random key, for the chance that this move shows. Do not keep it in the state.

        Returns:
            The next position, with the same shapes and dtypes.
        """

    @abc.abstractmethod
    def observe(self, state: State, player: Array) -> Any:
        """Shows a position to a player.

        Args:
            state: one position.
            player: int32 `[]`.

        Returns:
            A board `[H, W, planes]`, or any array. The replay keeps its dtype, so prefer bool.
            Or else a pytree of arrays, `Category` and `Cell`, which its callers get as one array.
        """

    def sensible_moves(self, state: State) -> Array:
        """Returns a mask `[actions]` of the legal moves, one or more, that random play may take."""
        return state.legal

    def for_self_play(self, state: State, key: Array) -> State:
        """Returns a new game as self-play starts it. It may vary, as Go's komi can."""
        return state

    def follows_pass(self, state: State) -> Array:
        """Returns whether the last move was a pass, in a game that has a `pass_action`."""
        raise NotImplementedError

    def tally(self, state: State) -> Tally | None:
        """Returns how a game of territory would be counted if it ended here."""
        return None

    def action_name(self, state: State, action: int) -> str:
        """Returns what a person types for an action: by default a cell, as `c4`, or a number."""
        if self.action_cells is None or self.action_cells[action] < 0:
            return str(action + 1)
        height, width, _ = jax.eval_shape(self.observe, state, state.player).shape
        planes = self.action_cells.max() // (height * width) + 1
        cell, plane = divmod(self.action_cells[action], planes)
        row, column = divmod(cell, width)
        return f"{string.ascii_lowercase[column]}{row + 1}" + (f"/{plane}" if plane else "")

    def picture(self, state: State) -> np.ndarray | None:
        """Returns the position as uint8 `[H, W, 3]`, for `zerojax eval --video`."""
        return None

    def render(self, state: State) -> str:
        """Returns the position as text. By default the first two planes are X's and O's stones."""
        seen = np.asarray(self.observe(state, np.int32(0)))  # type: ignore[arg-type]
        if seen.ndim != 3 or seen.shape[-1] < 2:
            return str(seen)
        cells = np.where(seen[..., 0], "X", np.where(seen[..., 1], "O", "."))
        lines = [f"{row + 1:2} {' '.join(marks)}" for row, marks in enumerate(cells)]
        return "\n".join(["   " + " ".join(string.ascii_lowercase[: cells.shape[1]]), *lines])


def find_state(embedding: Any) -> State | None:
    """Returns the position in a node's embedding, which may hold more or be a learned one."""
    parts = jax.tree.leaves(embedding, is_leaf=lambda x: isinstance(x, State))
    return next((part for part in parts if isinstance(part, State)), None)


def rules_version(env: Env) -> str | None:
    """Returns the game's `version` as it is stored, or None if that name holds something else."""
    return str(env.version) if isinstance(env.version, int | float | str) else None


def blank_action(env: Env, *batch: int) -> Array:
    """Returns zeros in the shape and the dtype of a batch of the game's actions."""
    if env.action_vectors:
        return jnp.zeros((*batch, env.action_vectors.parts), jnp.float32)
    return jnp.zeros(batch, jnp.int32)
