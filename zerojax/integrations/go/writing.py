"""Writes SGF files, and loses no record that one held before."""

import itertools
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from zerojax.errors import InputError
from zerojax.integrations.go.records import read_trees
from zerojax.runtime.paths import write_whole

log = logging.getLogger("zerojax")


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
