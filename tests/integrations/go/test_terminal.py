"""Go in the terminal. The agent's moves are scripted, and its network only counts."""

import io

import pytest

import zerojax
from zerojax.evaluation.terminal import Terminal
from zerojax.integrations.go.notation import vertex
from zerojax.integrations.go.terminal import GoTerminal


@pytest.fixture
def play(monkeypatch, capsys):
    def played(typed, replies, **options):
        script = (vertex(7, name) for name in replies.split())
        monkeypatch.setattr(GoTerminal, "choice", lambda *_: next(script))
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(" ", "\n")))
        return zerojax.play("go7", simulations=0, **options), capsys.readouterr().out

    return played


def test_a_dead_stone_is_taken_off_before_the_count(play):
    """If White's A1 were alive, Black would lose."""
    black, white = (" ".join(f"{column}{row}" for row in range(1, 8)) for column in "EF")
    reward, said = play(f"{black} B2 B4 B6 C4 A4 pass", f"{white} G2 G4 G6 A1 pass")
    assert said.splitlines()[-4:] == [
        "Dead, in the agent's judgement: A1.",
        "Black has 35 points. White has 14, and 9 of komi.",
        "Both sides have passed. Black wins by 12.",
        "You win.",
    ]
    assert reward > 0


def test_it_says_why_a_move_is_illegal(play):
    reward, said = play("B5 A4 B3 G7 G6 C4 c4 a1 b5 j9 quit", "C5 D4 C3 A2 B1 B4")
    assert reward is None
    assert "You are Black (X). Area scoring, with a komi of 9" in said
    ko, suicide, taken, off_board = said.split("Your move: ")[-5:-1]
    assert ko.startswith("C4 is not a legal move: it would repeat an earlier board")
    assert suicide.startswith("A1 is not a legal move: your stone would have no liberty")
    assert taken.startswith("B5 is not a legal move: a stone is there")
    assert off_board.startswith("That is not a point")


def test_the_agent_passes_when_the_game_is_settled(monkeypatch, capsys):
    """By its search alone, it would first capture the dead stone."""
    black, white = (" ".join(f"{column}{row}" for row in range(1, 8)) for column in "EF")
    opening = iter(vertex(7, name) for name in f"{black} B2 B4 B6 A2 C4".split())

    def reply(self, state):
        return (
            action if (action := next(opening, None)) is not None else Terminal._reply(self, state)
        )

    monkeypatch.setattr(GoTerminal, "_reply", reply)
    typed = f"{white} G2 G4 G6 A1 pass"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(" ", "\n")))
    assert zerojax.play("go7", second=True, simulations=0) < 0
    assert "The agent plays pass." in capsys.readouterr().out


def test_a_misspelled_legal_point_is_not_called_suicide(play):
    _, said = play("c03 quit", "")
    assert "Your move: That is not a point" in said
