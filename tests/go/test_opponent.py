"""Matches against other programs."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from sgfmill import sgf, sgf_moves

import zerojax
from benchmarks.gnugo import gnugo
from tests.helpers import require_program
from zerojax import InputError


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("hangs", "did not answer 'genmove"),
        ("dies", "saying 'out of cheese'"),
        ("cheats", "'C3', is illegal"),
        ("refuses", "it refused 'genmove"),
        ("resigns", None),
    ],
)
def test_a_faulty_engine_loses_and_leaves_no_process(fault, message, tmp_path, caplog):
    ids, script = tmp_path / "process ids", Path(__file__).with_name("faulty_engine.py")
    engine = f"gtp:{shlex.join([sys.executable, str(script), fault, str(ids)])}"
    timeout = 3 if fault == "hangs" else 60
    result = zerojax.match("random", engine, game="go5", games=2, timeout=timeout, sgf=tmp_path)
    assert (result["wins"], result["forfeits"]) == (2, 2 * bool(message))
    assert message in caplog.text if message else "forfeits" not in caplog.text
    assert f"RE[W+{'F' if message else 'R'}]" in (tmp_path / "game-0002.sgf").read_text()
    for number in ids.read_text().split():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(number))
            psutil.wait_procs([process], timeout=0.05)
            assert process.status() == psutil.STATUS_ZOMBIE  # dead, in a container with no init


@pytest.mark.parametrize(
    ("engine", "game", "cause"),
    [
        ("gtp:", "go5", "Name the engine"),
        ("gtp:'open", "go5", "Cannot read the command"),
        ("gtp:no-such-engine; true", "go5", "Cannot start the engine no-such-engine;"),
        ("gtp:true", "tic_tac_toe", "are for Go"),
    ],
)
def test_a_bad_engine_is_named(engine, game, cause):
    with pytest.raises(InputError, match=cause):
        zerojax.match("random", engine, game=game)


def test_a_real_match_with_gnu_go(tmp_path):
    opponent = gnugo(require_program("gnugo"), level=1)
    result = zerojax.match("go7", opponent, games=4, simulations=100, opening_moves=2, sgf=tmp_path)
    assert (result["forfeits"], result["distinct_games"]) == (0, 4)
    assert result["score"] >= 0.5

    points = 0
    for file in tmp_path.iterdir():  # sgfmill plays each game again, and counts it
        game = sgf.Sgf_game.from_bytes(file.read_bytes())
        board, moves = sgf_moves.get_setup_and_moves(game)
        for colour, point in moves:
            if point:
                board.play(*point, colour)
        margin = board.area_score() - game.get_komi()
        winner = "b" if margin > 0 else "w" if margin < 0 else None
        assert game.get_winner() == winner
        points += game.get_player_name(winner) == "go7" if winner else 0.5
    assert points == 4 * result["score"]
