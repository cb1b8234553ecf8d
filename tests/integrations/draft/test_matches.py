"""Reading matches: made-up files whose drafts are known, and real ones whose counts are."""

import csv
import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timedelta

import pytest

import zerojax
from tests.helpers import COMMAND
from zerojax.integrations.draft import oracle
from zerojax.integrations.draft.dataset import matches_at
from zerojax.integrations.draft.reading import load_matches

POSITIONS = ["top", "jng", "mid", "bot", "sup"]
PICK_ORDER = [3, 0, 4, 1, 2]  # bot, top, support, jungle, mid
START = datetime(2026, 1, 13, 17, 8)


def game(name, number=1, hours=0, pool="a", **changes):
    """Twelve rows. Blue's top laner is `ab0`, and its first ban `xb0`. `Red_ban1=` edits a team."""
    players, teams = [], []
    for side in ("Blue", "Red"):
        mark, blue = side[0].lower(), int(side == "Blue")
        row = {
            "gameid": name,
            "league": "L",
            "date": START + timedelta(hours=hours),
            "game": number,
        }
        row |= {"side": side, "teamname": f"Équipe {side}", "firstPick": blue, "result": 1 - blue}
        row |= {f"ban{n + 1}": f"x{mark}{n}" for n in range(5)}
        players += [
            row | {"position": x, "champion": f"{pool}{mark}{n}"} for n, x in enumerate(POSITIONS)
        ]
        row |= {f"pick{n + 1}": f"{pool}{mark}{role}" for n, role in enumerate(PICK_ORDER)}
        edits = {key.partition("_")[2]: x for key, x in changes.items() if key.startswith(side)}
        teams.append(row | {"position": "team", "champion": ""} | edits)
    return players + teams


def export(path, *games, delimiter=",", encoding="utf-8", edit=dict):
    rows = [edit(row) for rows in games for row in rows]
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(rows[-1]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def written(match):
    return " ".join(f"{move.champion}/{move.slot}" for move in match.moves)


def test_a_game_is_read_in_the_order_of_the_draft(tmp_path):
    red_first = game("2", hours=1, Blue_firstPick=0, Red_firstPick=1, Red_ban2="")
    (blue, red), dropped = load_matches(export(tmp_path / "a.csv", red_first, game("1")))
    assert written(blue) == (
        "xb0/0 xr0/0 xb1/0 xr1/0 xb2/0 xr2/0 ab3/1 ar3/1 ar0/3 ab0/3 ab4/5 ar4/5 "
        "xr3/0 xb3/0 xr4/0 xb4/0 ar1/4 ab1/4 ab2/2 ar2/2"
    )
    assert written(red).startswith("xr0/0 xb0/0 None/0 xb1/0 xr2/0 xb2/0 ar3/1 ab3/1")
    assert [move.side for move in red.moves] == [1 - move.side for move in blue.moves]
    assert (blue.winner, blue.date, dropped) == (1, START, [])


IN_ROLE_ORDER = {
    f"{x}_pick{n + 1}": f"a{x[0].lower()}{n}" for x in ("Blue", "Red") for n in range(5)
}


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (game("bad", Red_ban4="xb0"), "DUPLICATE_SUBMISSION (102): at move 13, red bans xb0"),
        (game("bad", Red_ban1="AB3"), "BAN_AND_SUBMISSION (101): at move 7, blue picks ab3"),
        (game("bad", Red_pick5=""), "red has 4 of its 5 picks"),
        (game("bad", Blue_pick1="ar3"), "none of its players plays"),
        (game("bad", **IN_ROLE_ORDER), "role order"),
        (game("bad", Blue_result=1), "`result` must be 1 for one team"),
        (game("bad", Red_firstPick=1), "`firstpick` must be 1 for one team"),
        (game("bad")[1:], "no row for blue top"),
        (game("bad") + game("bad", pool="b"), "two different rows"),
        ([row | {"date": "soon"} for row in game("bad")], "'soon', cannot be read"),
    ],
)
def test_a_bad_game_is_dropped_with_its_reason(rows, reason, tmp_path):
    report = zerojax.validate_drafts(export(tmp_path / "a.csv", game("1"), rows, game("2")))
    assert (report["games"], report["usable"], report["dropped"][0]["game"]) == (3, 2, "bad")
    assert reason in report["dropped"][0]["reason"]


def test_a_fearless_series_locks_its_picks_even_those_of_a_dropped_game(tmp_path):
    def locks(*games):
        return [len(x.locked) for x in load_matches(export(tmp_path / "a.csv", *games)).usable]

    broken = game("2", 2, 1, "b", Red_pick5="")
    assert locks(game("1"), broken, game("3", 3, 2, "c"), game("4", 1, 3, "d")) == [0, 20, 0]
    assert locks(game("1"), game("2", 2, 13, "b"), game("3", 4, 14, "c")) == [0, 0, 0]
    repeats = [game("1"), game("2", 2, 1), game("3", 3, 2)]
    assert locks(*repeats, game("4", 1, 3), game("5", 2, 4, "b")) == [0] * 5  # new picks by chance


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-8-sig"},
        {"edit": lambda row: {key.replace("P", " P").title(): x for key, x in row.items()}},
        {"edit": lambda row: row | {"notes, misc": 'a "remake",\nsee, later', "player": 'a"b'}},
        {"edit": lambda row: row | {key: float(row[key]) for key in ("game", "result")}},
        {"edit": lambda row: row | {"date": f"{row['date']:%m/%d/%Y %I:%M %p}"}},
        {"edit": lambda row: row | {"date": f"{row['date']:%d/%m/%y %H:%M}"}},
        {"edit": lambda row: row | {"date": f"{row['date']:%d %b %Y %H:%M}"}},
        {
            "edit": lambda row: (
                row | {"date": 46035 + (row["date"] - datetime(2026, 1, 13)) / timedelta(1)}
            )
        },
    ],
)
def test_a_spreadsheet_changes_nothing(options, tmp_path):
    games = game("1"), game("2", 2, 1, "b", Blue_firstPick=0, Red_firstPick=1), game("3", 1, 500)
    clean = load_matches(export(tmp_path / "a.csv", *games))
    saved = export(tmp_path / "b.csv", *games, **options)
    saved.write_bytes(gzip.compress(saved.read_bytes() + b"\r\n\r\nTotal\r\n"))
    assert len(clean.usable) == 3
    assert load_matches(saved) == clean


def test_of_a_game_in_two_files_the_usable_copy_counts(tmp_path):
    old = export(tmp_path / "old.csv", game("1", Red_pick1=""), game("2"))
    report = zerojax.validate_drafts(old, export(tmp_path / "new.csv", game("1"), game("2")))
    assert (report["games"], report["usable"]) == (4, 2)
    assert report["dropped"][1]["reason"] == f"it is also in {old}"


def test_a_folder_stands_for_its_exports_and_a_game_in_two_counts_once(tmp_path):
    first, second, third = game("1"), game("2", 2, 1, "b"), game("3", 1, 500)
    clean = load_matches(export(tmp_path / "clean.csv", first, second, third)).usable
    (folder := tmp_path / "a, [b]" / "2026").mkdir(parents=True)
    export(folder.parent / "OLD.CSV", first, second)
    newer = export(folder / "new.Csv.GZ", second, third)
    header = newer.read_bytes().splitlines()[0]
    newer.write_bytes(gzip.compress(newer.read_bytes()))
    (folder / "next season.csv").write_bytes(header)
    for name in (".DS_Store", "._OLD.CSV", "README.md", "Thumbs.db", "__MACOSX/a.csv", ".x/a.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"\0\5\26\7")
    usable, dropped = matches_at(str(folder.parent))
    assert usable == clean
    assert len(usable[1].locked) == 10
    assert [(x.id, x.fault) for x in dropped] == [("2", f"it is also in {newer}")]
    assert load_matches(folder.parent, newer) == (usable, dropped)

    (folder / "broken.csv").write_bytes(b"<html>")
    with pytest.raises(zerojax.InputError, match=r"broken\.csv has no header"):
        load_matches(folder)
    (tmp_path / "empty").mkdir()
    with pytest.raises(zerojax.InputError, match="empty holds no match file"):
        load_matches(tmp_path / "empty")


@pytest.mark.parametrize(
    ("games", "quotes"),
    [
        (3, [(5, ",xb0", ',"xb0')]),
        (3, [(37, ",xr0", ',"xr0')]),  # the last line
        (200, [(5, ",xb0", ',"xb0')]),  # more follows than a cell may hold
        (3, [(5, ",xb0", ',"xb0'), (29, ",xb0", ',xb0"')]),  # valid CSV, without two games
        (3, [(5, ",Équipe", ',"Équipe'), (6, " Blue,", ' Blue",')]),
        (3, [(12, ",xb0", ',"xb0'), (12, ",xb2", ',xb2"')]),
        (3, [(12, ",xb0", ',xb0"')]),
        (3, [(2, ",L,", ',L",')]),
        (3, [(1, "gameid", '"gameid')]),
        (3, [(1, "pick1", '"pick1')]),
    ],
)
def test_a_stray_quote_is_refused_with_its_file_and_line(games, quotes, tmp_path):
    file = export(tmp_path / "a.csv", *(game(str(n)) for n in range(games)))
    lines = file.read_text("utf-8").splitlines(keepends=True)
    for line, old, new in quotes:
        lines[line - 1] = lines[line - 1].replace(old, new, 1)
    file.write_text("".join(lines), "utf-8")
    with pytest.raises(zerojax.InputError, match=rf"a\.csv, line {quotes[0][0]}: a quotation"):
        load_matches(file)


def test_a_file_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    whole = export(tmp_path / "a.csv", game("1")).read_bytes()
    causes = {
        whole.replace(b"2026-01-13", b"01/02/2026"): "the day from the month",
        whole.replace(b"result", b"won"): "lacks result",
        whole.splitlines()[0]: "holds no games",
        gzip.compress(whole)[:-20]: "cut off",
        b"": "no header",
        b"SQLite format 3\0": "champions.json",
        gzip.compress(whole * 9): "MiB of text",
    }
    monkeypatch.setattr(oracle, "MAX_CHARACTERS", 2 * len(whole))
    for content, cause in causes.items():
        (tmp_path / "b").write_bytes(content)
        with pytest.raises(zerojax.InputError, match=cause):
            zerojax.validate_drafts(tmp_path / "b")


def test_swainbots_games_go_by_patch_and_week(tmp_path):
    champions = {str(n): {"key": str(n), "name": f"c{n}"} for n in range(20)}
    (tmp_path / "champions.json").write_text(json.dumps({"data": champions}))
    games = [(1, "8.11", 1), (2, "8.2", 0), (3, "8.2", 9), (4, "8.1", 1), (5, "8.1", 1)]
    rows = [(g, side, n + 1, 5 * side + n) for g, *_ in games for side in (0, 1) for n in range(5)]
    with closing(sqlite3.connect(tmp_path / "a?.db")) as database, database:
        columns = "game_id, side_id, selection_order, champion_id"
        database.execute("CREATE TABLE game (id, patch, week, winning_team)")
        database.execute(f"CREATE TABLE pick ({columns}, position_id)")
        database.execute(f"CREATE TABLE ban ({columns})")
        database.executemany("INSERT INTO game VALUES (?, ?, ?, 1)", games)
        database.executemany("INSERT INTO pick VALUES (?1, ?2, ?3, ?4, ?3)", rows)
        database.executemany("INSERT INTO ban VALUES (?, ?, ?, NULLIF(? + 10, 10))", rows)
        database.execute("UPDATE pick SET position_id = 1 WHERE game_id = 4 AND side_id = 1")
        database.execute("UPDATE pick SET champion_id = 99 WHERE game_id = 5")
    usable, dropped = load_matches(tmp_path / "a?.db")
    assert [match.id for match in usable] == ["3", "2", "1"]
    assert written(usable[0]).startswith("None/0 c15/0 c11/0 c16/0 c12/0 c17/0 c0/1 c5/1 c6/2")
    assert dropped[0].fault.startswith("DUPLICATE_ROLE (103): at move 9, red")
    assert dropped[1].fault == "champion 99 is not in champions.json"


@pytest.mark.parametrize(
    ("file", "games", "usable", "blue_wins"),
    [
        ("oe_2026_drafts.csv.gz", 5770, 5563, 0.535),
        ("swainbot/competitiveMatchData.db", 2334, 2334, 0.514),
    ],
)
def test_real_files_give_their_published_counts(real_path, games, usable, blue_wins):
    matches, dropped = matches_at(real_path)
    assert (len(matches) + len(dropped), len(matches)) == (games, usable)
    latest = matches[int(0.8 * usable) :]
    assert round(sum(match.winner == 0 for match in latest) / len(latest), 3) == blue_wins


def test_the_command_prints_one_document(tmp_path):
    file = export(tmp_path / "a.csv", game("1"), game("2", Red_pick1=""))
    done = subprocess.run([*COMMAND, "draft", "validate", file, "--json"], capture_output=True)
    assert json.loads(done.stdout) == zerojax.validate_drafts(file)
