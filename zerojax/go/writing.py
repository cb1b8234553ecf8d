"""Writes games and comments as SGF, and loses no record that a file held before."""

import itertools
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from sgfmill import sgf, sgf_grammar

from zerojax.errors import InputError
from zerojax.go.notation import to_sgfmill
from zerojax.go.records import Event, Move, Record, read_trees
from zerojax.runs.places import write_whole

log = logging.getLogger("zerojax")


def new_record(
    size: int, komi: float, events: Sequence[Event], player: int | None = None, **info: str
) -> bytes:
    """An SGF game with `player` to move, and with root properties such as `PB` and `RE`."""
    game = sgf.Sgf_game(size)
    node = game.get_root()
    for name, value in {"KM": komi, "RU": "Chinese", **info}.items():
        node.set(name, value)
    implied = 0  # the player whom a reader takes to be next
    for number, event in enumerate(events):
        if number or isinstance(event, Move):
            node = node.new_child()
        if isinstance(event, Move):
            node.set_move("bw"[event.player], to_sgfmill(size, event.action))
            implied = 1 - event.player
        else:
            points = (
                [to_sgfmill(size, a) for a in np.flatnonzero(x).tolist()] for x in event.marks
            )
            node.set_setup_stones(*points)
            if event.player is not None:
                node.set("PL", "bw"[event.player])
                implied = event.player
    if player is not None and player != implied:
        node.new_child().set("PL", "bw"[player])
    return game.serialise()


def with_comments(record: Record, comments: Sequence[str]) -> bytes:
    """The whole game, with a comment added at each move of its main line."""
    nodes = [node for node in record.nodes for colour in "BW" if colour in node]
    for node, comment in zip(nodes, comments, strict=True):
        node["C"] = [b"\n".join([*node.get("C", []), sgf_grammar.escape_text(comment.encode())])]
    return sgf_grammar.serialise_game_tree(record.tree)


def check_writable(file: str | os.PathLike[str]) -> None:
    """A record may take the name only of another record, or of an empty file."""
    if os.path.exists(file) and (not os.path.isfile(file) or os.path.getsize(file)):
        # The name counts too: sgfmill finds a game in any text that holds `(;)`.
        with suppress(InputError):
            if Path(file).suffix.lower() == ".sgf" and read_trees(file):
                return
        raise InputError(f"{file} exists, and is no .sgf record. Choose another name.")


def write_records(file: str | os.PathLike[str], data: bytes) -> None:
    """The file's earlier record is set aside, unless the new one holds all of it."""
    check_writable(path := Path(file))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not _continues(data, path.read_bytes()):
            _set_aside(path)
        write_whole(path, data)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error


def _continues(new: bytes, old: bytes) -> bool:
    """Whether the text is the same but for more nodes at its end. sgfmill wraps lines anew."""
    return new.replace(b"\n", b"").startswith(old.replace(b"\n", b"").removesuffix(b")"))


def _set_aside(path: Path) -> None:
    """Under a name that does not end in .sgf, so that `data.path` reads no game twice."""
    names = (f"{path}.~{number}~" for number in itertools.count(1))
    kept = shutil.copy2(path, next(itertools.filterfalse(os.path.lexists, names)))
    log.warning(f"{path} held another record, which is kept as {kept}.")
