"""Backgammon, one checker at a time, with gammons and backgammons and no doubling cube.

Each side counts its own way: index `i` is its point `i + 1`, and index 24 is its bar. A *mask* is
a uint32 with a bit for each index.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.chance import ChanceEnv
from zerojax.envs.contract import State

BAR, PLACES, CHECKERS = 24, 25, 15
ROLL = 2 * PLACES
ROLLS = np.array([(high, low) for high in range(1, 7) for low in range(1, high + 1)], np.int8)
_IS_DOUBLE = ROLLS[:, 0] == ROLLS[:, 1]
_DICE = np.hstack([ROLLS, ROLLS * _IS_DOUBLE[:, None]])  # a double is played four times
_CHANCES = np.where(_IS_DOUBLE, 1 / 36, 2 / 36).astype(np.float32)
_START = np.bincount([5] * 5 + [7] * 3 + [12] * 5 + [23] * 2, minlength=PLACES).astype(np.int8)
_BITS = np.uint32(1) << np.arange(PLACES, dtype=np.uint32)
_HOME = 6
_STACK = 8  # no side has two that are higher, so the observation shows the whole position


class Position(NamedTuple):
    """`State.data`."""

    own: Array  # int8 [25], the mover's checkers
    other: Array
    dice: Array  # int8 [4] those still to play, highest first; all 0 before the roll
    rolled: Array  # int8 [2] the latest roll, for people to see


class Moved(NamedTuple):
    """The afterstate."""

    position: Position
    player: Array
    rolls: Array


class Backgammon(ChanceEnv):
    """A turn is a roll, and then up to four moves by one player. The opening roll is made already.

    Action `i` moves a checker from index `i` by the highest die left, `25 + i` by the lower one,
    and 50 rolls. The roll is a step of its own so that a network learns what a position is worth
    before the dice are known. A player must use both dice if that can be done, and else the higher.
    A win pays 1, a gammon 2 and a backgammon 3.
    """

    num_actions, num_outcomes, max_steps = ROLL + 1, len(ROLLS), 4000

    def init(self, key: Array) -> State:
        start, no_dice = jnp.asarray(_START), jnp.zeros(4, jnp.int8)
        position = Position(start, start, no_dice, no_dice[:2])
        roll = jax.random.choice(key, np.flatnonzero(~_IS_DOUBLE))
        return self.resolve(Moved(position, jnp.int32(0), jnp.bool(True)), roll)

    def afterstate(self, state: State, action: Array) -> Moved:
        old: Position = state.data
        is_lower, source = jnp.divmod(action, PLACES)
        places, target = jnp.arange(PLACES), source - jnp.where(is_lower, *old.dice[1::-1])
        hit = (places == BAR - 1 - target) & (places < BAR) & (old.other == 1)
        moved = old._replace(
            own=old.own - (places == source) + (places == target),
            other=old.other - hit + (places == BAR) * hit.any(),
            dice=jnp.append(old.dice[1:], jnp.int8(0)).at[0].set(old.dice[1 - is_lower]),
        )
        position = jax.tree.map(lambda x, y: jnp.where(action == ROLL, x, y), old, moved)
        return Moved(position, state.player, action == ROLL)

    def outcome_probabilities(self, afterstate: Moved) -> Array:
        return jnp.where(afterstate.rolls, _CHANCES, np.eye(len(ROLLS), dtype=np.float32)[0])

    def resolve(self, afterstate: Moved, outcome: Array) -> State:
        (own, other, dice, rolled), player, rolls = afterstate
        dice = jnp.where(rolls, jnp.asarray(_DICE)[outcome], dice)
        rolled = jnp.where(rolls, dice[:2], rolled)
        moves = _legal_moves(own, other, dice)
        goes_on, won = moves.any(), ~own.any()
        position = Position(
            jnp.where(goes_on, own, other), jnp.where(goes_on, other, own), dice * goes_on, rolled
        )
        rewards = won * _stake(other) * jnp.where(jnp.arange(2) == player, 1.0, -1.0)
        mover, legal = jnp.where(goes_on, player, 1 - player), jnp.append(moves, ~goes_on)
        return State(position, mover, legal, rewards, won, jnp.bool(False))

    def observe(self, state: State, player: Array) -> Array:
        """For each side, its stacks and its checkers borne off; then the dice, and whose turn."""
        own, other, dice, _ = state.data
        is_mover = player == state.player
        sides = jnp.where(is_mover, jnp.stack([own, other]), jnp.stack([other, own]))
        stacks = sides[..., None] > jnp.arange(_STACK)
        borne_off = CHECKERS - sides.sum(1, keepdims=True) > jnp.arange(CHECKERS)
        faces = dice[:, None] == jnp.arange(1, 7)
        return jnp.hstack([stacks.ravel(), borne_off.ravel(), faces.ravel(), is_mover])

    def action_name(self, state: State, action: int) -> str:
        """As in `13/8`, `bar/22` and `4/off`. A larger die than needed is named: `4/off(6)`."""
        is_lower, source = divmod(action, PLACES)
        if action == ROLL:
            return "roll"
        die, point = int(state.data.dice[is_lower]), source + 1
        target = str(point - die) if die < point else "off" if die == point else f"off({die})"
        return f"{'bar' if source == BAR else point}/{target}"

    def render(self, state: State) -> str:
        """With the points numbered for the player to move. Player 0 is X."""
        own, other, dice, rolled = (np.asarray(x).tolist() for x in state.data)
        mover, opponent = "XO" if state.player == 0 else "OX"

        def cell(point: int) -> str:
            ours, theirs = own[point - 1], other[BAR - point]
            return f"{ours}{mover}" if ours else f"{theirs}{opponent}" if theirs else "."

        def row(cells: list[str]) -> str:
            return " |".join("".join(f"{x:>4}" for x in half) for half in (cells[:6], cells[6:]))

        far, near = range(13, 25), range(12, 0, -1)
        lines = [[*map(str, far)], [*map(cell, far)], [*map(cell, near)], [*map(str, near)]]
        counts = [
            f"{name}: {side[BAR]} on the bar, {CHECKERS - sum(side)} off."
            for name, side in ((mover, own), (opponent, other))
        ]
        turn = f"{opponent} had {rolled[0]}-{rolled[1]}. {mover} rolls."
        if any(dice):
            turn = f"{mover} has {' '.join(str(die) for die in dice if die)} to play."
        return "\n".join([*map(row, lines), " ".join(counts), *[turn] * (not state.terminated)])


def _legal_moves(own: Array, other: Array, dice: Array) -> Array:
    """`[50]`. In a double no move can spoil a later one, so only unlike dice look ahead."""
    occupied, is_open = _mask(own > 0), _mask(other[BAR - 1 :: -1] < 2)
    pair = jnp.uint32(dice[:2])
    has_two = (pair[1] > 0) & (pair[0] != pair[1])
    possible = _sources(occupied, is_open, pair)[:, None] & _BITS > 0
    possible &= jnp.array([pair[0] > 0, has_two])[:, None]

    after = (occupied & ~(_BITS * (own == 1))) | (_BITS >> pair[:, None])
    uses_both = possible & has_two & (_sources(after, is_open, pair[::-1, None]) > 0)
    uses_higher = possible & jnp.array([True, ~possible[0].any()])[:, None]
    return jnp.where(uses_both.any(), uses_both, uses_higher).ravel()


def _sources(occupied: Array, is_open: Array, die: Array) -> Array:
    """The mask of the places from which a checker can move by a die."""
    on_bar = occupied & _BITS[BAR]
    on_board = jnp.where(on_bar > 0, on_bar, occupied) & (is_open << die)
    hindmost = jnp.uint32(2**31) >> jax.lax.clz(occupied)
    bears_off = jnp.where(occupied >> die == 0, hindmost, occupied & ((1 << die) >> 1))
    return on_board | jnp.where(occupied >> _HOME == 0, bears_off, 0)


def _mask(flags: Array) -> Array:
    return jnp.sum(flags * _BITS[: len(flags)], dtype=jnp.uint32)


def _stake(loser: Array) -> Array:
    is_gammon = loser.sum() == CHECKERS
    return 1.0 + is_gammon + (is_gammon & loser[BAR - _HOME :].any())
