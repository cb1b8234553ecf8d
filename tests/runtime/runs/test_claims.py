"""The claim on a folder on a disk. tests/runtime/hosts has it in a bucket."""

import errno
import fcntl
import itertools
import json
import socket
import time
from unittest.mock import Mock

import pytest

from zerojax import InputError, RunError
from zerojax.runtime.runs import claims


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(claims, "_interval", lambda _: 0.02)


@pytest.fixture(params=["no locks", "a lock on each node"])
def network_disk(request, monkeypatch):
    """Each launch comes from another node, and sees no other's lock."""
    failure = OSError(errno.ENOLCK, "No locks") if request.param == "no locks" else None
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=failure))
    monkeypatch.setattr(socket, "gethostname", (f"node{n}" for n in itertools.count()).__next__)


def test_a_second_launch_is_refused_until_the_first_ends(network_disk, tmp_path):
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


def test_on_its_own_node_a_claim_is_judged_with_no_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "time", Mock(wraps=time, sleep=Mock(side_effect=AssertionError)))
    with claims.claim(tmp_path, 600):
        note = (tmp_path / ".claim-1").read_bytes()
        with pytest.raises(InputError, match="live run"), claims.claim(tmp_path, 600):
            pass
    (tmp_path / ".claim-1").write_bytes(note)  # as a kill leaves it
    with claims.claim(tmp_path, 600):
        assert [x.name for x in tmp_path.iterdir()] == [".claim-2"]


def test_a_run_that_slept_through_a_takeover_writes_no_more(network_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "in_background", lambda _: None)  # neither renews its claim
    with claims.claim(tmp_path, 0.05) as sleeper, claims.claim(tmp_path, 600):
        with pytest.raises(RunError, match="Another launch took"):
            sleeper()
        assert [x.name for x in tmp_path.iterdir()] == [".claim-2"]


def test_of_two_that_start_at_once_one_is_refused(network_disk, tmp_path, monkeypatch):
    with claims.claim(tmp_path, 600), monkeypatch.context() as patch:
        patch.setattr(claims, "_numbers", lambda _: [])  # as it was a moment before
        with pytest.raises(InputError, match="live run"), claims.claim(tmp_path, 600):
            pass
