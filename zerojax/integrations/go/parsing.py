"""Turns the bytes of an SGF file into game trees, with sgfmill's parser.

sgfmill reads bytes, and in Shift JIS, GBK or Big5 the second byte of a character can be that of a
backslash or a closing bracket. So the parser is given the text as UTF-8.
"""

import re
from collections.abc import Iterator

import webencodings
from sgfmill import sgf_grammar
from sgfmill.sgf_grammar import Coarse_game_tree

Node = dict[str, list[bytes]]
REMEDY = "Mend it in an SGF editor, or download it again."

_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[(?!(?i:utf-?16))([\w-]+)\]")
# What may be a character's second byte: a backslash before a bracket, or a bracket before text.
_HALF_CHARACTER = re.compile(rb"[\x80-\xff](?:\\+\]|\](?!\s*(?:[;()]|[A-Za-z]*\[)))")
_VALUE_OR_BARE_START = re.compile(rb"(\[(?:[^\\\]]++|\\.)*+\]?)|\((?=\s*[A-Z]+\[)", re.DOTALL)
_GAME_OR_MOVE = re.compile(rb"\(\s*;|;\s*([BW])\[")
# The end of a value that has lost its bracket to a character, and so holds the next property.
_RUN_ON = re.compile(rb"[\x80-\xff](?:\\\])?[\s;()]*[A-Z][A-Za-z]*\[[^\[\]]*\Z")


def parse(data: bytes) -> list[Coarse_game_tree]:
    """Returns a file's games, or raises a `ValueError` that says what is wrong and what to do."""
    declared = (found := _CHARSET.search(data)) and webencodings.lookup(found[1].decode())
    text, encoding = webencodings.decode(data, declared or "utf-8", "surrogateescape")
    if encoding.name != "utf-8":
        trees = _parse_doubtful(text, f"It may not be in {encoding.name}")
        for tree in trees:
            tree.sequence[0]["CA"] = [b"UTF-8"]
        return trees
    if not re.search("[\udc80-\udcff]", text):  # every byte was decoded
        return _parse_text(text)
    return _parse_unknown(data)


def _parse_unknown(data: bytes) -> list[Coarse_game_tree]:
    """Parses a file whose encoding is unknown, and leaves each value in that encoding.

    Only the brackets must be found. Every two-byte character of Shift JIS, GBK and Big5 is also one
    of GB 18030, so that finds them for all three.
    """
    encoding = "gb18030" if _HALF_CHARACTER.search(data) else "utf-8"
    trees = _parse_doubtful(data.decode(encoding, "surrogateescape"), "It is not in UTF-8")
    for values in _value_lists(trees):
        texts = [value.decode(errors="surrogateescape") for value in values]
        values[:] = [text.encode(encoding, "surrogateescape") for text in texts]
    return trees


def _parse_doubtful(text: str, doubt: str) -> list[Coarse_game_tree]:
    """Parses text that may have been decoded wrongly, and refuses it if that hid a property."""
    cause = f"{doubt}: name the right encoding in its first node, as in CA[Shift_JIS] or CA[GBK]."
    try:
        trees = _parse_text(text)
    except ValueError as error:
        raise ValueError(f"{error} {cause}") from error
    if any(_RUN_ON.search(value) for values in _value_lists(trees) for value in values):
        raise ValueError(f"a name or comment runs on into the next property. {cause}")
    return trees


def _parse_text(text: str) -> list[Coarse_game_tree]:
    data = text.encode(errors="surrogateescape")
    # The Nihon Ki-in writes no semicolon before a game's first node.
    data = _VALUE_OR_BARE_START.sub(lambda found: found[1] or b"(;", data)
    try:
        trees, end = sgf_grammar.parse_sgf_collection(data), 0
    except ValueError as error:
        raise ValueError(_explain(str(error))) from error
    for _ in range(len(trees) + 1):  # sgfmill skips whatever lies between games
        if (first := _GAME_OR_MOVE.search(data, end)) and first[1]:
            line = data.count(b"\n", 0, first.start()) + 1
            raise ValueError(
                _explain(f"line {line} has a move outside any game; check the brackets")
            )
        end = sgf_grammar.tokenise(data, end)[1]
    return trees


def _explain(error: str) -> str:
    if "no SGF data" in error:
        return "it holds no game, which would start with '(;'. Unpack it, or convert it to SGF."
    error = re.sub(r"error parsing game (\d+)", lambda x: f"in game {int(x[1]) + 1}", error)
    cut = " (it is cut off, or has stray text between moves)" if "unexpected end" in error else ""
    return f"{error}{cut}. {REMEDY}"


def _value_lists(trees: list[Coarse_game_tree]) -> Iterator[list[bytes]]:
    """Yields the values of each property, in every variation."""
    waiting = list(trees)
    while waiting:
        tree = waiting.pop()
        waiting += tree.children
        for node in tree.sequence:
            yield from node.values()
