"""The launcher with the real zerojax, as two processes over loopback."""

import json
import shlex
import socket
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TINY, missing, rows


@pytest.fixture
def checkout():
    if not (ROOT / ".git").exists():
        missing("the launcher needs a git checkout")
    return ROOT


@pytest.mark.slow
def test_a_slice_is_preempted_and_the_run_finishes(cloud, as_typed, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    cloud.env |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"}
    out = tmp_path / "the bucket" / "run"
    overrides = [
        *(override for override in TINY if not override.startswith("run.devices")),
        "run.iterations=2",
        f"distributed.coordinator=127.0.0.1:{port}",
        "distributed.processes=2",
        "distributed.process_id=${oc.env:WORKER}",
    ]
    hardware = ("--type=v5litepod-16", "--spot", "--retries=0", "--resumes=1", "--poll=2")
    cloud.plan(["wait"])  # the first slice runs the fake, since each real start is costly
    launcher = cloud.begin(
        "run", "t", "tic_tac_toe", *overrides, f"--out={out}", "--shared-disk", *hardware
    )
    cloud.until(lambda: cloud.count("starts") == [1, 1])
    # `-m` imports from the working folder, which is the worker's copy.
    cloud.set_zerojax(f'exec {shlex.quote(sys.executable)} -m zerojax "$@"')
    cloud.preempt()
    said = cloud.end(launcher, seconds=300)

    assert "preempted" in said
    assert "in 2 processes" in said
    assert [row["iteration"] for row in rows(out)] == [1, 2]
    (start,) = json.loads((out / "run.json").read_text())["starts"]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    assert start["git_commit"].removesuffix("-dirty") == commit
    assert len(cloud.calls("create")) == 2
    assert not cloud.tpu.exists()
