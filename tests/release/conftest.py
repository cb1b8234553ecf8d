import json
import tarfile
from dataclasses import asdict
from pathlib import Path

import pytest

import zerojax
from tests.helpers import events, rows
from tests.release.write import RUNS
from zerojax.config import Config


@pytest.fixture
def said(tmp_path, monkeypatch):
    """What the release said of the files, which are unpacked into the current folder."""
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("said.json").read_text())


def check_trains_on(name, old, caplog, *upgrade):
    """The run opens as the release described it, and trains on. Returns its new `info`."""
    run, opened = Path(name), zerojax.info(name)
    assert (old | {"config": opened["config"]}).items() <= opened.items()
    for section in old["config"].keys() & asdict(Config()).keys():  # a guest may be absent
        then, now = old["config"][section], opened["config"][section]
        assert then.items() <= now.items() if isinstance(then, dict) else then == now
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
    return new
