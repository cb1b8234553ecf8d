"""The claim on a folder that has no locks. tests/runtime/hosts has it in a bucket."""

import errno
import fcntl
import json
import time
from unittest.mock import Mock

import pytest

from zerojax import InputError, RunError
from zerojax.runtime.runs import claims


@pytest.fixture(autouse=True)
def no_locks(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks")))
    monkeypatch.setattr(claims, "_interval", lambda _: 0.02)


def test_a_second_launch_is_refused_until_the_first_ends(tmp_path):
    with claims.claim(tmp_path, 600) as check:
        with pytest.raises(InputError, match="live run"), claims.claim(tmp_path, 600):
            pass
        check()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("age", [0, 10**6, -(10**6)])
def test_a_dead_runs_claim_expires_whatever_its_clock_said(age, tmp_path):
    note = {"holder": "dead", "written": time.time() - age, "seconds": 0.1}
    (tmp_path / ".claim-7").write_text(json.dumps(note))
    with claims.claim(tmp_path, 600):
        assert [x.name for x in tmp_path.glob(".claim*")] == [".claim-8"]


def test_a_run_that_slept_through_a_takeover_writes_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "in_background", lambda _: None)  # neither renews its claim
    with claims.claim(tmp_path, 0.05) as sleeper, claims.claim(tmp_path, 600):
        with pytest.raises(RunError, match="Another launch took"):
            sleeper()
        assert [x.name for x in tmp_path.iterdir()] == [".claim-2"]


def test_of_two_that_start_at_once_one_is_refused(tmp_path, monkeypatch):
    with claims.claim(tmp_path, 600), monkeypatch.context() as patch:
        patch.setattr(claims, "_numbers", lambda _: [])  # as it was a moment before
        with pytest.raises(InputError, match="live run"), claims.claim(tmp_path, 600):
            pass
