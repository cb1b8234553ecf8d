"""One game of Go on the host, played through the device's rules, with a history to undo."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import State
from zerojax.envs.go import Go
from zerojax.errors import InputError
from zerojax.integrations.go.notation import COLOURS
from zerojax.integrations.go.records import MAX_EVENTS, Event, Move, Record

_REMEMBERED = 512  # boards, at first. Most of a move's time goes to comparing them all.


class IllegalMoveError(InputError):
    """The message says why."""


class Board:
    """Either colour may move at any time, and play may go on after two passes.

    A move may repeat an earlier board, as Japanese rules allow. Only taking a ko back at once,
    which all rules forbid, is refused unless `retakes` is given.

    Attributes:
        states: the empty board, and the position after each of `events`.
    """

    def __init__(self, size: int, komi: float) -> None:
        self.rules, self.komi = _rules(size), komi
        self.events: list[Event] = []
        self.states: list[State] = [_remembering(jax.device_get(_empty(self.rules)), _REMEMBERED)]

    @classmethod
    def replay(cls, record: Record, komi: float, *, retakes: bool, before: int = 0) -> "Board":
        """A record's main line: all of it, or the part `before` the move of that number."""
        board, moves = cls(record.size, record.komi(komi)), 0
        for event in record.events:
            moves += isinstance(event, Move)
            if isinstance(event, Move) and moves == before:
                board.give_turn(event.player)
                return board
            try:
                board.add(event, retakes=retakes)
            except IllegalMoveError as error:
                raise InputError(
                    f"{record.name}, move {moves}: {error}. "
                    "Correct that move, or end the record before it."
                ) from error
        if (player := record.next_player) is not None:
            board.give_turn(player)
        return board

    @property
    def stones(self) -> np.ndarray:
        return self.states[-1].data.stones

    @property
    def area_score(self) -> int:
        """Black's area less White's, before komi."""
        return int(_tally(self.rules, self.states[-1]).ownership.sum(dtype=int))

    def add(self, event: Event, *, retakes: bool = False) -> None:
        if len(self.events) >= MAX_EVENTS:
            raise IllegalMoveError(f"a game has at most {MAX_EVENTS:,} moves")
        self.states.append(self.after(event, retakes=retakes))
        self.events.append(event)

    def after(self, event: Event, *, retakes: bool) -> State:
        state = self.states[-1]
        if len(self.states) == (room := state.data.seen.shape[1]):
            state = _remembering(state, 4 * room)
        if isinstance(event, Move):
            return self._play(state, event, retakes)
        if event.player is not None:
            state = state._replace(player=jnp.int32(event.player))
        return jax.device_get(_set_up(self.rules, state, event.applied_to(self.stones)))

    def give_turn(self, player: int) -> None:
        self.states[-1] = jax.device_get(_give_turn(self.rules, self.states[-1], np.int32(player)))

    def forbidden_repeats(self) -> np.ndarray:
        """The actions that only superko denies the player to move."""
        return np.asarray(_placeable(self.rules, self.states[-1])) & ~self.states[-1].legal

    def is_retake(self, after: State) -> bool:
        """Whether this next position undoes the last move, which the simple ko rule forbids."""
        before = self.states[-2].data.stones
        return isinstance(self.events[-1], Move) and np.array_equal(after.data.stones, before)

    def sensible_moves(self, player: int) -> np.ndarray:
        """Those that fill no own eye, or else the pass."""
        state = _give_turn(self.rules, self.states[-1], np.int32(player))
        return np.asarray(_sensible_moves(self.rules, state))

    def undo(self) -> None:
        self.events.pop()
        self.states.pop()

    def state_for(self, env: Go, player: int, index: int = -1) -> State:
        """A position as `env` stores it, for an agent. It remembers fewer boards, in its search."""
        state = jax.device_get(_give_turn(self.rules, self.states[index], np.int32(player)))
        state = _remembering(state, env.max_steps)
        return state._replace(data=state.data._replace(komi=np.float32(self.komi)))

    def name(self, action: int) -> str:
        return self.rules.action_name(self.states[-1], action)

    def _play(self, state: State, move: Move, retakes: bool) -> State:
        if move.player != state.player:
            state = _give_turn(self.rules, state, np.int32(move.player))
        after, legal, placeable = jax.tree.map(np.asarray, _play(self.rules, state, move.action))
        if legal or (placeable and (retakes or not self.is_retake(after))):
            return after
        occupied = self.stones.any(0).ravel()[move.action]
        why = "retakes a ko" if placeable else "is on a stone" if occupied else "is suicide"
        raise IllegalMoveError(f"{COLOURS[move.player]} {self.name(move.action)} {why}")


def _remembering(state: State, boards: int) -> State:
    """With room for the hashes of so many boards, which are the newest."""
    seen = state.data.seen[:, :boards]
    seen = np.pad(seen, [(0, 0), (0, boards - seen.shape[1])])
    return state._replace(data=state.data._replace(seen=seen))


@cache
def _rules(size: int) -> Go:
    return Go(size, max_moves=MAX_EVENTS + 1)


@partial(jax.jit, static_argnums=0)
def _empty(rules: Go) -> State:
    return rules.init(jax.random.key(0))


@partial(jax.jit, static_argnums=0)
def _play(rules: Go, state: State, action: Array) -> tuple[State, Array, Array]:
    after = rules.step(state, action, jax.random.key(0))
    return after, state.legal[action], rules.placeable(state)[action]


_give_turn = jax.jit(Go.give_turn, static_argnums=0)
_placeable = jax.jit(Go.placeable, static_argnums=0)
_sensible_moves = jax.jit(Go.sensible_moves, static_argnums=0)
_set_up = jax.jit(Go.set_up, static_argnums=0)
_tally = jax.jit(Go.tally, static_argnums=0)
