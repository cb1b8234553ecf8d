"""Go under the Env contract."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.contract import Env, State, Tally
from zerojax.envs.go import rules
from zerojax.envs.symmetries import Symmetries

MIN_SIZE, MAX_SIZE = 2, 19
COLUMNS = "ABCDEFGHJKLMNOPQRST"


class Position(NamedTuple):
    """`State.data`."""

    history: Array  # uint8 [2, N, N]; bit k says that a colour had a stone there k moves ago
    chains: rules.Chains
    seen: Array  # uint32 [2, moves], the hashes of this board and of earlier ones, newest first
    passed: Array  # the last move was a pass
    moves_left: Array
    komi: Array

    @property
    def stones(self) -> Array:
        return self.history & 1 > 0


class Go(Env):
    """Area scoring, positional superko, and no suicide. Player 0 is Black.

    Actions are points, by rows from the top, and then a pass. Two passes in a row, or
    `max_moves` moves, end the game. Every stone then counts as alive, and a tie is a draw.

    Args:
        history: how many boards a player sees, this one included; AlphaGo Zero's saw 8.
        liberties: adds planes for chains with one, two and three liberties.
        ko: adds planes for the points that superko forbids, and for whether a pass came last.
        legality: adds a plane of the legal moves.
        margin_weight: the share of the reward that depends on the margin, not only on its sign.
        komi_planes: adds 16 planes that show the komi, from 0 to 15.
        komi_spread: half of self-play's games have a komi that differs by up to so many points.
    """

    private_options = (
        *("history", "liberties", "ko", "legality", "margin_weight"),
        *("komi_planes", "komi_spread"),
    )

    def __init__(
        self,
        size: int = 9,
        komi: float = 7.5,
        *,
        max_moves: int | None = None,
        history: int = 8,
        liberties: bool = False,
        ko: bool = False,
        legality: bool = False,
        margin_weight: float = 0.0,
        komi_planes: bool = False,
        komi_spread: float = 0.0,
    ) -> None:
        self.max_steps = 2 * size * size if max_moves is None else max_moves
        for name, value, least, most in (
            ("size", size, MIN_SIZE, MAX_SIZE),
            ("max_moves", self.max_steps, 2, 2**14),
            ("history", history, 1, 8),
        ):
            if not (isinstance(value, int) and least <= value <= most):
                raise ValueError(f"{name} must be a whole number from {least} to {most}")
        if not all(isinstance(flag, bool) for flag in (liberties, ko, legality, komi_planes)):
            raise ValueError("liberties, ko, legality and komi_planes must be true or false")
        if not 0 <= komi_spread <= size * size * komi_planes:
            raise ValueError(
                "komi_spread is from 0 to the board's area, and needs komi_planes=true"
            )
        if not (math.isfinite(komi) and 0 <= margin_weight <= 1):
            raise ValueError("komi must be finite, and margin_weight from 0 to 1")
        self.size, self.komi, self.margin_weight = size, float(komi), margin_weight
        self.history, self.liberties, self.ko, self.legality = history, liberties, ko, legality
        self.komi_planes, self.komi_spread = komi_planes, komi_spread
        self.pass_action: int = size * size
        self.num_actions = size * size + 1
        self.solvable = margin_weight == 0
        self.symmetries = Symmetries.of_square(size, extra_actions=1)
        self.action_cells = np.append(np.arange(size * size), -1)

    def init(self, key: Array) -> State:
        shape = (self.size, self.size)
        sums = jnp.zeros((2, *shape), jnp.uint32)
        position = Position(
            history=jnp.zeros((2, *shape), jnp.uint8),
            chains=rules.Chains(jnp.zeros(shape, jnp.int16), sums, jnp.zeros(shape, jnp.uint8)),
            seen=jnp.zeros((2, self.max_steps), jnp.uint32),  # the empty board's hash is 0
            passed=jnp.bool(False),
            moves_left=jnp.int32(self.max_steps),
            komi=jnp.float32(self.komi),
        )
        return _live(position, jnp.int32(0), jnp.ones(self.num_actions, bool))

    def for_self_play(self, state: State, key: Array) -> State:
        """The komi moves by half points, and small changes are the likeliest."""
        if not self.komi_spread:
            return state
        coin, first, second = jax.random.uniform(key, (3,))
        change = (coin < 0.5) * jnp.round(2 * self.komi_spread * (first - second)) / 2
        return state._replace(data=state.data._replace(komi=state.data.komi + change))

    def step(self, state: State, action: Array, key: Array) -> State:
        """Also replays a move that repeats a board, or that follows the end of the game."""
        old: Position = state.data
        point = (jnp.arange(self.pass_action) == action).reshape(self.size, self.size)
        chains, stones = rules.play(old.chains, old.stones, state.player, point)
        new = old._replace(
            history=old.history << 1 | stones,
            chains=chains,
            passed=action == self.pass_action,
            moves_left=old.moves_left - 1,
        )
        after = _offer(_remembered(new), 1 - state.player)

        over = old.passed & new.passed | (new.moves_left <= 0)
        # An empty board floods at once, so in a batch only finished games pay for a count.
        margin = rules.area(stones & over).sum(dtype=jnp.int32) - old.komi
        return after._replace(rewards=over * self.rewards(margin), terminated=over)

    def rewards(self, margin: Array) -> Array:
        """Both players', of a game that Black ends so far ahead after komi."""
        weight = self.margin_weight
        reward = (1 - weight) * jnp.sign(margin) + weight * jnp.tanh(margin / (2 * self.size))
        return reward * jnp.array([1.0, -1.0])

    def set_up(self, state: State, stones: Array) -> State:
        """The state with these stones `[2, N, N]` instead, less any that have no liberty."""
        stones &= rules.find_chains(stones).liberties > 0
        position = state.data._replace(
            history=stones * jnp.uint8(255),  # as if they had always been there
            chains=rules.find_chains(stones),
            passed=jnp.bool(False),
        )
        return _offer(_remembered(position), state.player)

    def give_turn(self, state: State, player: Array) -> State:
        """The same board with `player` to move, in a game that goes on."""
        passed = state.data.passed & (player == state.player)
        return _offer(state.data._replace(passed=passed), player)

    def placeable(self, state: State) -> Array:
        """The actions that `step` can replay: the legal ones, and those that superko forbids."""
        return jnp.append(
            rules.breathing_moves(state.data.chains, state.data.stones, state.player), True
        )

    def observe(self, state: State, player: Array) -> Array:
        """Own and opposing stones of each board, newest first; ones if Black; then the options."""
        position: Position = state.data
        own, other = (rules.side(position.history, colour) for colour in (player, 1 - player))
        planes = [side >> age & 1 > 0 for age in range(self.history) for side in (own, other)]
        planes += [player == 0]
        legal = state.legal[:-1].reshape(own.shape)
        if self.liberties:
            planes += [position.chains.liberties == count for count in (1, 2, 3)]
        if self.ko:
            planes += [self.placeable(state)[:-1].reshape(own.shape) & ~legal, position.passed]
        if self.legality:
            planes += [legal]
        if self.komi_planes:  # their sum rises with the player's own komi; the last allows a draw
            planes += [(position.komi > points) == (player == 1) for points in range(15)]
            planes += [position.komi % 1 == 0]
        return jnp.stack([jnp.broadcast_to(plane, own.shape) for plane in planes], -1)

    def sensible_moves(self, state: State) -> Array:
        """The legal moves that fill no own eye, or else the pass."""
        eyes = rules.eyes(state.data.chains, state.data.stones, state.player)
        moves = state.legal[:-1] & ~eyes.ravel()
        return jnp.append(moves, ~moves.any())

    def follows_pass(self, state: State) -> Array:
        return state.data.passed

    def tally(self, state: State) -> Tally:
        owners = rules.area(state.data.stones)
        return Tally(owners.ravel(), owners.sum(dtype=jnp.float32) - state.data.komi)

    def action_name(self, state: State, action: int) -> str:
        """As GTP writes it: columns skip I, and row 1 is at the bottom."""
        row, column = divmod(action, self.size)
        return "pass" if action == self.pass_action else f"{COLUMNS[column]}{self.size - row}"

    def render(self, state: State) -> str:
        black, white = np.asarray(state.data.stones)
        cells = np.where(black, "X", np.where(white, "O", "."))
        lines = [f"{self.size - row:2} {' '.join(marks)}" for row, marks in enumerate(cells)]
        return "\n".join(["   " + " ".join(COLUMNS[: self.size]), *lines])


def _remembered(position: Position) -> Position:
    newest = rules.board_hash(position.stones)[:, None]
    return position._replace(seen=jnp.concatenate([newest, position.seen[:, :-1]], 1))


def _offer(position: Position, player: Array) -> State:
    """Finds the player's legal moves."""
    board = position.chains, position.stones, player
    moves = rules.breathing_moves(*board) & ~rules.repeating_moves(*board, position.seen)
    return _live(position, player, jnp.append(moves, True))


def _live(position: Position, player: Array, legal: Array) -> State:
    return State(position, player, legal, jnp.zeros(2), jnp.bool(False), jnp.bool(False))
