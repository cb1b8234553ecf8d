"""The parts as a library: docs/library.md runs, and they need no config."""

import re
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers import ROOT, optimising

WITHOUT_CONFIG = """
import sys
sys.modules["zerojax.config"] = None
from zerojax.envs import *
from zerojax.replay import *
from zerojax.search import *
from zerojax.targets import *
"""


def test_the_libraries_import_no_config():
    subprocess.run([sys.executable, "-c", WITHOUT_CONFIG], check=True)


@pytest.mark.slow
def test_the_manuals_page_runs():
    page, names = (ROOT / "docs/library.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["decision"].policy.shape == (8, 7)
    assert names["loss"] == pytest.approx(np.full(32, np.log(51)))
    losses = names["metrics"]["loss"][:, -1]
    assert losses[-1] < losses[0]


@pytest.mark.long
def test_the_own_loop_learns_tic_tac_toe_with_no_config():
    run = "import runpy; runpy.run_path('examples/own_loop.py', run_name='__main__')"
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_CONFIG + run], cwd=ROOT, env=optimising()
    )
    assert float(re.search(rb"([\d.]+)% of all positions", printed)[1]) < 2
