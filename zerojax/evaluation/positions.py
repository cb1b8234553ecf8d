"""Judges an agent against perfect play, on solved positions."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs import Env, State
from zerojax.envs.episodes import is_over, select
from zerojax.errors import InputError
from zerojax.evaluation.players import Player, batch_size
from zerojax.evaluation.solved_csv import Position, read_positions
from zerojax.runtime.runs.saved_agents import BUNDLED


def bundled_positions(game: str) -> Path:
    path = BUNDLED / f"{game}_solved.csv"
    if not path.exists():
        raise InputError(
            f"No solved positions are bundled for {game}. "
            "Give --positions CSV, or in a study, `positions`."
        )
    return path


class SolvedSet:
    """The positions of a file, replayed and checked against the rules."""

    def __init__(self, env: Env, path: Path) -> None:
        rows = read_positions(path, env.num_actions)
        self.sets = np.array([row.set for row in rows], object)
        self.outcomes = np.array([row.outcomes for row in rows], float)  # NaN if illegal
        self.states = _reach(env, rows)
        for index in np.flatnonzero((self.states.legal == np.isnan(self.outcomes)).any(1)):
            legal = np.flatnonzero(self.states.legal[index]) + 1
            raise InputError(
                f"{rows[index].where}: the legal moves are {legal}, and just those need an outcome."
            )

    def judge(self, player: Player) -> dict[str, Any]:
        """The share of positions in which another move has a better outcome than the player's."""
        count = len(self.sets)
        size = batch_size([player], count)
        keys = jnp.tile(jax.random.key(0), size)  # so that a row's place does not matter
        batches = np.arange(-(-count // size) * size).reshape(-1, size) % count
        moves = [
            player.move(jax.tree.map(partial(np.take, indices=rows, axis=0), self.states), keys)
            for rows in batches
        ]
        chosen = np.concatenate(moves)[:count]

        best = np.nanmax(self.outcomes, 1)
        wrong = self.outcomes[np.arange(count), chosen] != best
        decisive = np.nanmin(self.outcomes, 1) < best
        names, member = np.unique(self.sets, return_inverse=True)
        rates = np.bincount(member, wrong) / np.bincount(member)
        return {
            "positions": count,
            "error_rate": float(wrong.mean()),
            "decisive_positions": int(decisive.sum()),
            "decisive_error_rate": float(wrong[decisive].mean()) if decisive.any() else None,
            "by_set": dict(zip(names, rates.tolist(), strict=True)),
            "chosen": (chosen + 1).tolist(),
        }


def _reach(env: Env, rows: list[Position]) -> State:
    scripts = np.full((len(rows), env.max_steps), -1, np.int32)
    for script, row in zip(scripts, rows, strict=True):
        if len(row.moves) > env.max_steps:
            raise InputError(f"{row.where} has more moves than a game can last.")
        script[: len(row.moves)] = row.moves
    states, illegal = jax.device_get(_follow(env, scripts))
    for index, move in np.argwhere(illegal):
        raise InputError(
            f"{rows[index].where}: move {move + 1} is illegal, or follows the game's end."
        )
    for index in np.flatnonzero(is_over(states)):
        raise InputError(f"{rows[index].where}: the game is over, so there is no move to judge.")
    return states


@partial(jax.jit, static_argnums=0)
def _follow(env: Env, scripts: Array) -> tuple[State, Array]:
    """The position after each script, padded with -1, and which of its moves were illegal."""
    key = jax.random.key(0)

    def move(state: State, action: Array) -> tuple[State, Array]:
        allowed = state.legal[action] & ~is_over(state)
        after = env.step(state, jnp.maximum(action, 0), key)
        return select(action >= 0, after, state), (action >= 0) & ~allowed

    return jax.vmap(lambda script: jax.lax.scan(move, env.init(key), script))(scripts)
