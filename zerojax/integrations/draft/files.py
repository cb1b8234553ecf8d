"""Finds the match files that a user means by some files and folders."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from zerojax.errors import InputError

log = logging.getLogger("zerojax")

_EXPORTS = (".csv", ".csv.gz", ".tsv", ".tsv.gz")
_DATABASES = (".db", ".sqlite", ".sqlite3")
_LITTER = (".", "~$", "__macosx", "thumbs.db")  # how the names that systems leave behind begin


def match_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """In the order given, and within a folder by name. A file that is named twice counts once."""
    files: dict[str, Path] = {}
    for path in (Path(x).expanduser() for x in paths):
        for file in _in_folder(path) if os.path.isdir(path) else [path]:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _in_folder(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        folders[:] = [x for x in folders if not x.lower().startswith((*_LITTER, "lost+found"))]
        files += [Path(parent, x) for x in names if not x.lower().startswith(_LITTER)]
    matches = sorted(x for x in files if x.name.lower().endswith(_EXPORTS + _DATABASES))
    if not matches:
        raise InputError(
            f"{folder} holds no match file. Give a folder of Oracle's Elixir exports "
            "(.csv or .csv.gz), or one with swainBot's database (.db)."
        )
    if others := sorted(x.name for x in set(files) - set(matches) if x.name != "champions.json"):
        more = f" and {len(others) - 5:,} more" if others[5:] else ""
        log.info(f"In {folder}, these are no match files: {', '.join(others[:5])}{more}.")
    return matches


def _unreadable(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
