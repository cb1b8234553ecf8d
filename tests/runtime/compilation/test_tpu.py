"""`compile --topology`: with libtpu where it is installed, and always with a stand-in for it."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import zerojax
from tests.helpers import COMMAND, missing, tiny
from tests.runtime.compilation.hlo import copies

STAND_IN = Path(__file__).with_name("stand_in")


def without_a_network():
    """The start of a command that cannot reach the cloud's metadata address."""
    if importlib.util.find_spec("libtpu") is None:
        pytest.skip("libtpu is not installed, so nothing was compiled for a TPU")
    for flags in ("-n", "-rn") if shutil.which("unshare") else ():
        if subprocess.run(["unshare", flags, "true"], capture_output=True).returncode == 0:
            return ["unshare", flags]
    return missing("`unshare -n` does not work here")


@pytest.mark.parametrize(
    ("compiler", "preset"),
    [
        ("libtpu", "tic_tac_toe"),
        ("libtpu", "tic_tac_toe_muzero"),
        pytest.param("stand-in", "tic_tac_toe_muzero", marks=pytest.mark.slow),
    ],
)
def test_a_preset_compiles_to_a_lean_program(compiler, preset, tmp_path, monkeypatch):
    monkeypatch.setenv("TPU_WORKER_HOSTNAMES", "first,second")  # as on a slice
    monkeypatch.setenv("TPU_HOST_BOUNDS", "2,1,1")
    start = without_a_network() if compiler == "libtpu" else []
    if compiler == "stand-in":
        monkeypatch.setenv("PYTHONPATH", str(STAND_IN), prepend=os.pathsep)
    options = ["--topology", "v5litepod-4", "--hlo", tmp_path / "hlo", "--json"]
    command = [*start, *COMMAND, "compile", preset, "replay.capacity=524288", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    report, program = json.loads(done.stdout), (tmp_path / "hlo").read_text()
    assert (report["topology"], report["devices"], report["fits"]) == ("v5e:2x2", 4, True)
    assert ("TPU" in report["device_kind"]) == (compiler == "libtpu")
    assert report["state_bytes"] < report["bytes_per_device"] < report["bytes_limit"] < 16 * 2**30
    assert report["argument_bytes"] < 1.5 * report["state_bytes"], "the replay is padded"
    assert not re.search(r"callback|is_host_transfer=true| (in|out)feed\(", program)
    lanes, nodes, actions, time = 32, 17, 9, 4096
    assert f"[{lanes},{nodes},{actions}]" in program
    assert f"[{lanes},{time}" in program
    assert not copies(program, lanes, nodes, actions, loops=2)  # each move plants new trees
    assert not copies(program, lanes, time, loops=1)


def test_libtpus_failures_do_not_end_the_caller(monkeypatch):
    monkeypatch.syspath_prepend(STAND_IN)
    with pytest.raises(zerojax.RunError, match=r"status 134:\n.*no such chip"):
        zerojax.compile(tiny(), "v4-8")
    with pytest.raises(zerojax.InputError, match=r"cannot describe v6e:2x2.*too new"):
        zerojax.compile(tiny(), "v6e-4")
