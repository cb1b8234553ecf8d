"""Compiled programs do not pile up. Freeing them would slow other tests, so it has a process."""

import subprocess
import sys

import pytest

from tests.helpers import ROOT

SCRIPT = """
import sys
from jax.extend.backend import get_backend
import zerojax
from tests.helpers import TINY
from zerojax.runtime import machine
from zerojax.web.board_table import BoardTable
from zerojax.web.routes import make_app

machine.programs.allowed_growth = machine.Footprint(maps=100, resident_bytes=2**40)

def count(*_):
    print(len(get_backend().live_executables()))

if sys.argv[1] == "sweep":
    fixed = [x for x in TINY if not x.startswith("replay.")]
    fixed += ["seed=0", "run.iterations=1", "play.simulations=0"]
    swept = "replay.capacity=256,264,272"
    zerojax.sweep("tic_tac_toe", sys.argv[2], *fixed, swept, on_metrics=count)
else:
    agent = zerojax.load_agent("tic_tac_toe", "play.policy=gumbel", "play.simulations=1")
    client = make_app([BoardTable("", agent)], None).test_client()
    for simulations in (2, 3, 4):
        answer = client.post("/api/agents/0/think", json={"moves": [], "simulations": simulations})
        assert answer.json["simulations"] == simulations
        count()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's memory maps")
@pytest.mark.parametrize("work", ["sweep", "serve"])
def test_a_third_variant_leaves_no_more_programs_than_the_second(work, tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, work, tmp_path], cwd=ROOT)
    _, second, third = map(int, printed.split())
    assert 0 < third <= second
