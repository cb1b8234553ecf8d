"""Saves a match's games of Go as SGF files."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from zerojax.envs import Env
from zerojax.envs.go import Go
from zerojax.errors import InputError
from zerojax.evaluation.arena import Played
from zerojax.integrations.go import notation
from zerojax.integrations.go.board import Board
from zerojax.integrations.go.records import Move, new_record
from zerojax.integrations.go.writing import write_records


def saved(
    games: Iterable[Played], env: Env, names: tuple[str, str], folder: str | os.PathLike[str]
) -> Iterator[Played]:
    """Writes each game as it passes, under a number that the folder does not hold yet."""
    env = notation.go_of(env)
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    free = _claimed(Path(folder))
    for game in games:
        record = _record(env, game, names)
        write_records(next(free), record)
        yield game


def _claimed(folder: Path) -> Iterator[Path]:
    """New and empty files, so that two matches in one folder never take the same number."""
    try:
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := folder / f"game-{number:04}.sgf").touch(exist_ok=False)
                yield path
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


def _record(env: Go, game: Played, names: tuple[str, str]) -> bytes:
    moves = [Move(number % 2, action) for number, action in enumerate(game.moves)]
    info = {"PB": names[game.seat], "PW": names[1 - game.seat]}
    winner = "BW"[game.seat if game.result > 0 else 1 - game.seat]
    if game.fault:
        info |= {"RE": "Void", "GC": game.fault}
    elif game.resigned:
        info |= {"RE": f"{winner}+R"}
    else:
        board = Board(env.size, env.komi)
        for move in moves:
            board.add(move)
        info |= {"RE": notation.result(board.area_score - env.komi)}
    return new_record(env.size, env.komi, moves, **info)
