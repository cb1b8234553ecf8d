"""What an earlier release stored opens whole, and trains on. write.py made the files."""

import json
import tarfile
from pathlib import Path

import pytest

import zerojax
from tests.helpers import command, events, rows, sha, tiny
from tests.release.write import RUNS
from zerojax.agents.registry import make_agent
from zerojax.config.made_up import MADE_UP_NOTICE
from zerojax.runtime.experience.files import read_experience
from zerojax.training.iteration import state_shapes


@pytest.fixture
def said(tmp_path, monkeypatch):
    """What the release said of the files, which are unpacked into the current folder."""
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("said.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_and_the_same_command_trains_it_on(name, said, caplog):
    old, run = said[name], Path(name)
    upgrade = ["data.path=made-up"] if name == "draft" else []
    old["config"]["data"]["path"] = "made-up" if upgrade else None
    assert old.items() <= zerojax.info(name).items()
    assert zerojax.load_agent(name).params_sha256 == old["params_sha256"]
    before, more = (rows(run), events(run)), f"run.iterations={old['iteration'] + 1}"
    with pytest.raises(zerojax.InputError, match="seed is 0 there"):
        zerojax.train(zerojax.load_config(*RUNS[name], *upgrade, "seed=1"), name)

    new = zerojax.train(zerojax.load_config(*RUNS[name], *upgrade, more), name)
    assert "damaged" not in caplog.text
    assert (rows(run)[:-1], events(run)[:-1]) == before
    assert new["starts"][-1]["iteration"] == old["iteration"]
    assert list(new["starts"][-1]["changes"]) == ["run.iterations"]
    assert new["params_sha256"] != old["params_sha256"]
    assert not (run / "set_aside").exists()
    assert new.get("made_up", False) == (MADE_UP_NOTICE in command("info", name)) == bool(upgrade)
    assert (MADE_UP_NOTICE in command("export", name, "again.agent")) == bool(upgrade)


def test_agent_files_open_and_play_as_they_did(said):
    for name in ("alphazero", "muzero", "draft"):
        assert zerojax.load_agent(f"{name}.agent").params_sha256 == said[name]["params_sha256"]
    assert zerojax.load_agent("muzero.agent").variables["scales"] == {"value": 1, "reward": 1}
    assert zerojax.evaluate("muzero.agent", episodes=4, simulations=0)["returns"] == said["returns"]
    zerojax.train(tiny("run.init_from=alphazero.agent", "run.iterations=1"), "warm")
    assert sha("warm@0") == said["alphazero"]["params_sha256"]


def test_an_experience_file_is_trained_on(said):
    agent = make_agent(tiny())
    games = read_experience(Path("games.npz"), agent, state_shapes(agent).replay.steps)
    assert (len(games), sum(len(x.action) for x in games)) == (8, said["games.npz"]["positions"])
    zerojax.train(tiny("data.path=games.npz", "run.iterations=1"), "taught")
    assert rows(Path("taught"))[0]["updates"] > 0


def test_a_study_is_reported_and_finished(said):
    assert said["study"].items() <= zerojax.report_study("study").items()
    report = zerojax.run_study("study.yaml", "study")
    assert (report["pending"], report["failed"]) == ([], {})
    assert [x["seeds"] for x in report["variants"]] == [[0, 1], [0, 1]]
