"""Moves by name: a typed list of them, and labels for pictures."""

from collections.abc import Sequence
from numbers import Integral

import jax
import numpy as np
from jax import Array

from zerojax.diagnosis.trajectories import NO_ACTION, Trajectory, real_move
from zerojax.envs import Env, State
from zerojax.envs.episodes import Game, is_over, legal_moves
from zerojax.errors import InputError

Moves = str | Sequence[str | int]


def play_moves(env: Env, moves: Moves, key: Array) -> Game:
    """The game after these moves: names as `zerojax play` reads them, or action indices."""
    game = jax.device_get(Game.start(env, jax.random.fold_in(key, 0)))
    listed = _split(moves, game.state, env) if isinstance(moves, str) else list(moves)
    if len(listed) >= env.max_steps:
        raise InputError(
            f"These {len(listed):,} moves leave nothing to play: a game lasts {env.max_steps:,}."
        )
    for number, move in enumerate(listed, 1):
        legal = legal_moves(env, game.state)
        action = move if isinstance(move, Integral) else legal.get(str(move).lower())
        if action not in legal.values():
            raise InputError(
                f"Move {number}, '{move!s:.40}', is not legal there. Choose from: {' '.join(legal)}"
            )
        game = real_move(env, game, action, jax.random.fold_in(key, number))
        if is_over(game.state):
            raise InputError(f"Move {number}, '{move}', ends the game, so nothing is left to play.")
    return game


def action_labels(env: Env, states: Sequence[State], actions: np.ndarray) -> list[str]:
    """An action's name if it is the same in all these positions, and otherwise its index."""
    names = [{env.action_name(state, action) for state in states} for action in actions.tolist()]
    return [x.pop() if len(x) == 1 else f"#{a}" for x, a in zip(names, actions, strict=True)]


def move_names(env: Env, states: Sequence[State], trajectory: Trajectory) -> list[str]:
    """Each move as it is called in the real position of its step, where there is one."""
    names = []
    for step, (action, ends) in enumerate(zip(trajectory.actions, trajectory.ends, strict=True)):
        if action == NO_ACTION:
            names.append("-")
            continue
        (name,) = action_labels(env, states[step : step + 1] or states[:2], action[None])
        names.append(f"{name} (end)" if ends else name)
    return names


def _split(text: str, start: State, env: Env) -> list[str | int]:
    words = text.replace(",", " ").replace(";", " ").split()
    if env.num_actions <= 9 and all(len(name) == 1 for name in legal_moves(env, start)):
        return list("".join(words))  # as Connect Four's games are written: 4453
    return list(words)
