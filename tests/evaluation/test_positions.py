import csv
import subprocess

import jax.numpy as jnp
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

import zerojax
from tests.helpers import ROOT, require_program, shared
from tests.toys import Dice
from zerojax import InputError
from zerojax.envs import make_env
from zerojax.evaluation.players import Player
from zerojax.evaluation.positions import SolvedSet
from zerojax.evaluation.solved_csv import Notation, read_positions
from zerojax.runtime.runs.saved_agents import BUNDLED

CLEAN = """set,moves,c1,c2,c3,c4,c5,c6,c7
a,,-1,-1,0,1,0,-1,-1
a,111111,,1,1,1,1,1,1
b,44,0,0,-1,0,0,0,0
"""
DICE = Dice()
LEFTMOST = Player(lambda states, keys: jnp.argmax(states.legal, -1), deterministic=True)


@pytest.fixture(scope="module")
def env():
    return make_env("connect_four")


def write(folder, text):
    path = folder / "solved.csv"
    path.write_text(text, encoding="utf-8", newline="")
    return path


def test_the_measure(env, tmp_path):
    assert SolvedSet(env, write(tmp_path, CLEAN)).judge(LEFTMOST) == {
        "positions": 3,
        "error_rate": 1 / 3,
        "decisive_positions": 2,
        "decisive_error_rate": 1 / 2,
        "by_set": {"a": 1 / 2, "b": 0},
        "chosen": [1, 2, 1],
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Solved positions, by moves\n,,,\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("44", "4 4"),
        CLEAN.replace("set,moves,c1", "Set,MOVES,C1"),
        CLEAN.replace("-1", "-1.0").replace("44", '"44.0"'),
        "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    ],
)
def test_reads_a_table_as_people_save_it(text, tmp_path):
    seven = Notation(7, dict, scored=False)
    clean, found = (
        [row[1:] for row in read_positions(write(tmp_path, x), seven)] for x in (CLEAN, text)
    )
    assert found == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (CLEAN, "", "no header"),
        (CLEAN, CLEAN.splitlines()[0], "no positions"),
        (CLEAN, CLEAN + "The end", "line 5 has no outcomes"),
        (",c7", "", "c1 to c7"),
        (",c7", ",c6", "once each"),
        ("44", "4.4E+01", "line 4.*as text"),
        ("44", "48", "line 4.*1 to 7"),
        ("44", "4444444", "line 4: move 7 is illegal"),
        ("44", "1212121", "line 4: the game is over"),
        ("44", "12121213", "line 4: move 8"),
        ("44", "1" * 50, "line 4 has more moves"),
        ("44,0", "44,2", "line 4: c1 must be"),
        ("44,0", "44,", "line 4: the legal moves"),
        ("111111,", "111111,0", "line 3: the legal moves"),
        ("44", "44,0", "line 4 has more cells"),
        ("44", '"44', "Cannot read"),
    ],
)
def test_a_bad_table_names_its_line_and_cause(env, old, new, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        SolvedSet(env, write(tmp_path, CLEAN.replace(old, new)))


def test_a_game_of_many_actions_has_numbers_or_names(tmp_path):
    env, header = make_env("gomoku", size=4, connect=3), ",".join(f"c{i}" for i in range(1, 17))
    outcomes = ",".join("" if i in (1, 10, 11, 16) else str(int(i == 12)) for i in range(1, 17))
    spellings = ("10 1 11 16", '"10,1, 11;16"', "B3 a1 c3 d4")
    table = "\n".join([f"moves,{header}", *(f"{moves},{outcomes}" for moves in spellings)])
    solved = SolvedSet(env, write(tmp_path, table))
    twelfth = Player(lambda states, keys: jnp.full(len(keys), 11), deterministic=True)
    assert [solved.judge(x)["error_rate"] for x in (twelfth, LEFTMOST)] == [0, 1]
    with pytest.raises(InputError, match="line 2: moves must be numbers, with spaces between"):
        SolvedSet(env, write(tmp_path, table.replace("10 1 11 16", "1011116")))


def test_a_game_with_a_score_has_any_outcomes_and_no_chance(tmp_path):
    table = "moves;c1;c2\n;2,5;12\n"
    assert SolvedSet(DICE, write(tmp_path, table)).outcomes.tolist() == [[2.5, 12]]
    with pytest.raises(InputError, match="line 3: the position depends on chance"):
        SolvedSet(DICE, write(tmp_path, table + "1;0;0\n"))
    with pytest.raises(InputError, match="c1 must be a plain number"):
        SolvedSet(DICE, write(tmp_path, table.replace("2,5", "2,500")))


def test_reads_pascal_ponss_positions(env):
    result = SolvedSet(env, shared("connect4/solved.csv")).judge(LEFTMOST)
    assert (result["positions"], result["decisive_positions"], len(result["by_set"])) == (
        6000,
        3273,
        6,
    )


def test_search_mends_the_networks_errors(tiny_run, tmp_path):
    header = "moves," + ",".join(f"c{i}" for i in range(1, 10))
    path = write(tmp_path, f"{header}\n152,,,0,-1,,-1,-1,-1,-1\n957,-1,-1,-1,-1,,-1,,0,\n")
    assert zerojax.evaluate(f"{tiny_run}@0", path, simulations=0)["error_rate"] > 0
    assert zerojax.evaluate(f"{tiny_run}@0", path, simulations=300)["chosen"] == [3, 8]


@pytest.mark.parametrize("table", ["bundled", "shared"])
def test_the_solver_gives_the_tables_labels(table, tmp_path):
    path = (
        BUNDLED / "connect_four_solved.csv" if table == "bundled" else shared("connect4/solved.csv")
    )
    source = ROOT / "tools/connect_four_solver.c"
    subprocess.run([require_program("cc"), "-O2", "-o", tmp_path / "solver", source], check=True)
    late = [row[1:] for row in csv.reader(path.read_text().splitlines()) if len(row[1]) >= 24]
    games = "\n".join(row[0] for row in late)
    output = subprocess.run(
        [tmp_path / "solver"], input=games, text=True, capture_output=True, check=True
    )
    assert len(late) > 100
    assert output.stdout.split() == [",".join(row) for row in late]


def test_the_tic_tac_toe_table_agrees_with_openspiels_search():
    game = pyspiel.load_game("tic_tac_toe")
    _, *table = csv.reader((BUNDLED / "tic_tac_toe_solved.csv").read_text().splitlines())
    assert len(table) == 765 - 138  # the known counts of positions, and of finished ones
    for moves, *outcomes in table[5::7]:
        state = game.new_initial_state()
        for move in moves:
            state.apply_action(int(move) - 1)
        for action in state.legal_actions():
            mover = state.current_player()
            value, _ = alpha_beta_search(game, state.child(action), maximizing_player_id=mover)
            assert int(outcomes[action]) == value
