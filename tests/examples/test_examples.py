import re
import runpy
import sys

import pytest

from tests.helpers import ROOT

EXAMPLES = ROOT / "examples"
QUICKER = ("search.simulations=4", "selfplay.games=64", "run.iterations=40", "run.devices=1")
QUICKER += ("train.replay_ratio=2", "eval.games=100")  # so that its matches share a program


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", ["train.py", "nim.py", "attention.py"])
def test_an_example_learns_to_beat_random_moves(run, name, tmp_path):
    printed = run(name, tmp_path / "run", *QUICKER)
    assert int(re.findall(r"(\d+)% against random", printed)[-1]) >= 75


def test_both_searches_walk_to_the_goal(run):
    steps = str([1, 1, 1, 1, 0, -1, -1, -1, -1])
    assert run("swap_search.py").splitlines() == [f"mctx:    {steps}", f"zerojax: {steps}"]
