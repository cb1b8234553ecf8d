"""Positions and thoughts of any game, as the JSON that `static/board.js` draws."""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Agent
from zerojax.envs import Env, State, Tally
from zerojax.envs.chance import has_chance
from zerojax.envs.episodes import Game, is_over, sole_winner
from zerojax.envs.registry import tally_spec
from zerojax.evaluation.timed_search import SearchReport
from zerojax.runtime.position import seeded_advance

Json = dict[str, Any]

_STONES = ("Black", "White")
_PLAYERS = {
    "connect_four": ("Red", "Yellow"),
    "go": _STONES,
    "gomoku": _STONES,
    "hex": ("Red", "Blue"),
    "othello": _STONES,
    "tic_tac_toe": ("X", "O"),
}
"""The games that have a board of their own. Each shows its stones in its first two planes."""

_FORBIDDEN = {"othello": "it would flip none of your opponent's discs"}


class Boards:
    """One agent's game. Chance, if it has any, follows from a seed and the move's number."""

    def __init__(self, agent: Agent) -> None:
        self.env, name = agent.env, agent.config.env.name
        self.kind = name if name in _PLAYERS else "text"
        self.players = _PLAYERS.get(name, [f"Player {i + 1}" for i in range(self.env.num_players)])

    def layout(self) -> Json:
        """What stays the same all through a game."""
        if self.kind == "text":
            return {"kind": self.kind, "players": self.players}
        start = self.start(0).state
        rows, columns = _cells(self.env, start).shape
        names = [self.name(start, action) for action in range(self.env.num_actions)]
        shape = {"rows": rows, "columns": columns, "names": names}
        forbidden = _FORBIDDEN.get(self.kind, "the rules do not allow it here")
        return {"kind": self.kind, "players": self.players, "forbidden": forbidden, **shape}

    def start(self, seed: int) -> Game:
        return jax.device_get(_start(self.env, seed))

    def after(self, game: Game, action: int, seed: int) -> Game:
        return jax.device_get(seeded_advance(self.env, game, np.int32(action), seed))

    def name(self, state: State, action: int) -> str:
        if self.kind == "text":
            return self.env.action_name(state, action)
        return _fixed_name(self.env, action)

    def position(self, game: Game) -> Json:
        state, over = game.state, bool(is_over(game.state))
        legal = [] if over else np.flatnonzero(state.legal).tolist()
        score = float(np.ravel(game.score)[0])
        tally = f"\n\nScore: {score:g}" * (self.env.num_players == 1)
        return {
            "player": int(state.player),
            "legal": [{"action": x, "name": self.name(state, x)} for x in legal],
            "score": score,
            "result": self._result(game) if over else None,
        } | (
            {"text": self.env.render(state) + tally} if self.kind == "text" else self._stones(state)
        )

    def _stones(self, state: State) -> Json:
        cells = np.ravel(_cells(self.env, state)).tolist()
        discs = f"Black has {cells.count(1)} discs, and White has {cells.count(2)}."
        return {"cells": cells, "note": discs if self.kind == "othello" else None}

    def thought(self, game: Game, thought: SearchReport, seed: int) -> Json:
        """Values are for player 0, so that one curve runs through the game.

        With three players or more, they are the mover's.
        """
        state = game.state
        sign = 1 - 2 * int(state.player) if self.env.num_players == 2 else 1
        moves = [
            {
                "action": action,
                "name": self.name(state, action),
                "prior": round(float(thought.prior[action]), 4),
                "visits": (visits := int(thought.visits[action])),
                "value": round(sign * float(thought.values[action]), 4) if visits else None,
            }
            for action in thought.ranking()
            if state.legal[action]
        ]
        return {
            "action": thought.action,
            "value": round(sign * thought.value, 4),
            "simulations": thought.simulations,
            "seconds": round(thought.seconds, 3),
            "moves": moves,
            "line": self._line(game, [thought.action, *thought.lines[thought.action]], seed),
        }

    def margin(self, game: Game) -> float | None:
        """Player 0's lead in a game of territory, as the board stands."""
        return float(_tally(self.env, game.state).margin) if tally_spec(self.env) else None

    def _line(self, game: Game, actions: list[int], seed: int) -> list[str]:
        """As far as the real game can follow it: a learned model may plan an illegal move."""
        if has_chance(self.env) or self.env.hidden_information:
            actions = actions[:1]  # its names and its length would give away the luck to come
        names = []
        for action in map(int, actions):
            if action < 0 or is_over(game.state) or not game.state.legal[action]:
                break
            names.append(self.name(game.state, action))
            game = self.after(game, action, seed)
        return names

    def _result(self, game: Game) -> str:
        if self.env.num_players == 1:
            return f"The return is {game.score:g}."
        if self.env.why_no_result:
            return "The game is over, with no winner."
        if self.env.num_players > 2:
            seat = sole_winner(np.asarray(game.score))
            return "A draw." if seat is None else f"{self.players[seat]} wins."
        if not game.score:
            return "A draw."
        winner, margin = self.players[int(game.score < 0)], self.margin(game)
        if self.kind == "othello":
            counts = np.bincount(np.ravel(_cells(self.env, game.state)), minlength=3)[1:]
            return f"{winner} wins by {counts.max()} discs to {counts.min()}."
        return f"{winner} wins by {abs(margin):g}." if margin else f"{winner} wins."


@cache
def _fixed_name(env: Env, action: int) -> str:
    return env.action_name(_start(env, 0).state, action)


@partial(jax.jit, static_argnums=0)
def _start(env: Env, seed: int) -> Game:
    return Game.start(env, jax.random.key(seed))


@partial(jax.jit, static_argnums=0)
def _cells(env: Env, state: State) -> Array:
    """0 for an empty cell, and otherwise 1 more than its owner."""
    seen = env.observe(state, jnp.int32(0)).astype(int)
    return seen[..., 0] + 2 * seen[..., 1]


@partial(jax.jit, static_argnums=0)
def _tally(env: Env, state: State) -> Tally | None:
    return env.tally(state)
