"""How `make gpu-check` runs its steps, and that its checks can fail. CI rehearses the real ones."""

import asyncio
import json
import os
import pkgutil
import subprocess
import sys
from zipfile import ZipFile

import jax
import numpy as np
import pytest

from benchmarks.gpu_check.checks import agreement, configs, learning
from benchmarks.gpu_check.context import CheckError, Context
from benchmarks.gpu_check.report import Report
from benchmarks.gpu_check.stage import Stage
from benchmarks.gpu_check.stages import STAGES, chosen
from benchmarks.gpu_check.step import Ratio, Step
from benchmarks.gpu_check.wheels import unpack_missing
from tests.helpers import ROOT
from zerojax.agents.registry import make_agent
from zerojax.runtime.machine import size_in_bytes

FULL_SIZE = Context("step", "scratch", "out", rehearsal=False, overrides=[])


def step(name, function, *arguments, **options):
    return Step(name, f"tests.benchmarks.pretend_steps:{function}", arguments, **options)


@pytest.fixture
def run(tmp_path):
    def run(*steps, platform="gpu"):
        (tmp_path / "scratch").mkdir()
        context = FULL_SIZE._replace(scratch=str(tmp_path / "scratch"))._asdict()
        stage = Stage(Report("test", tmp_path, {}), context, {"PYTHONPATH": str(ROOT)}, 600)
        asyncio.run(stage.run(step("machine", "machine", platform), steps))
        return json.loads((tmp_path / "test.json").read_text())

    return run


def statuses(results):
    return [x["status"] for x in results["steps"].values()][1:]


def test_a_stage_outlives_an_error_a_crash_and_a_hang(run, tmp_path, capsys):
    ratios = Ratio("times", "speed", "slow"), Ratio("missing", "speed", "error")
    results = run(
        step("error", "raises"),
        step("crash", "dies"),
        step("hang", "hangs", seconds=0.5),
        step("slow", "measures", 2),
        step("fast", "measures", 6, ratios=ratios, xla_flags="--more"),
    )
    assert (results["passed"], statuses(results)) == (False, 3 * ["failed"] + 2 * ["passed"])
    assert results["steps"]["crash"]["error"] == "Its process ended with status -9. last words"
    flags = f"{os.environ['XLA_FLAGS']} --more"
    assert results["steps"]["fast"]["figures"] == {"speed": 6, "flags": flags, "times": 3}
    assert "| ValueError: a / wrong answer |" in (tmp_path / "test.md").read_text()
    printed = capsys.readouterr().out
    assert "slow: measuring" in printed
    assert printed == (tmp_path / "log.txt").read_text()


def test_a_step_that_should_die_fails_if_it_lives(run):
    results = run(step("a", "dies", exit_status=-9), step("b", "measures", 1, exit_status=-9))
    assert statuses(results) == ["passed", "failed"]


@pytest.mark.parametrize("optional", [False, True])
def test_the_deadline_ends_a_stage(optional, tmp_path):
    report = Report("test", tmp_path, {})
    steps = [step(name, "hangs", optional=optional) for name in "ab"]
    report.expect(steps)
    stage = Stage(report, FULL_SIZE._asdict(), {"PYTHONPATH": str(ROOT)}, seconds=0.5)
    for each in steps:
        assert asyncio.run(stage.run_one(each)).status == "no time"
    assert report.passed == optional
    assert 'STEPS="a b"' in report.table()


def test_untimed_steps_share_a_gpu(run, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    pair = (step(a, "meets", b, shares_device=True) for a, b in ("ab", "ba"))
    results = run(*pair)
    assert results["passed"]
    assert results["steps"]["a"]["figures"] == {"preallocates": "false"}


def test_a_tpu_is_spared_the_gpus_flags(run):
    results = run(step("flag", "raises", gpu_only=True), platform="tpu")
    assert (results["passed"], statuses(results)) == (True, [])


@pytest.mark.slow
def test_a_machine_with_no_accelerator_is_refused(tmp_path):
    command = ["make", "gpu-check", f"PYTHON={sys.executable}", "STAGES=learns", f"OUT={tmp_path}"]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    assert "JAX finds no GPU or TPU" in (tmp_path / "learns.md").read_text()
    assert statuses(json.loads((tmp_path / "learns.json").read_text())) == 3 * ["not run"]


def test_only_missing_packages_are_unpacked(tmp_path):
    for name in ("ml_dtypes", "absent_package"):
        with ZipFile(tmp_path / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
    assert unpack_missing(tmp_path, tmp_path / "site") == ["absent_package-1.0-py3-none-any.whl"]
    assert os.listdir(tmp_path / "site") == ["absent_package.py"]


@pytest.mark.parametrize("stage", STAGES)
def test_a_rehearsal_runs_every_kind_of_step(stage):
    """A step that CI leaves out must differ from one that it runs only in its arguments."""
    rehearsed = {x.function for x in chosen(stage, [], rehearsal=True)}
    earlier = set()
    for each in STAGES[stage]:
        assert pkgutil.resolve_name(each.function)
        assert each.function in rehearsed
        assert {*each.needs, *(ratio.baseline for ratio in each.ratios)} <= earlier
        earlier.add(each.name)


def test_a_chosen_step_brings_those_that_it_needs():
    assert [x.name for x in chosen("learns", ["export"], rehearsal=False)] == ["train", "export"]


def test_the_full_sized_networks_are_the_promised_ones():
    def weights(config):
        return size_in_bytes(jax.eval_shape(make_agent(config).init, jax.random.key(0)))

    assert weights(configs.go9_gpu(FULL_SIZE)) < 0.9 * learning.MOST_BYTES
    pgx = configs.like_pgx(FULL_SIZE)
    assert (pgx.network.blocks, pgx.network.channels, pgx.search.simulations) == (6, 128, 32)
    assert pgx.updates_per_iteration * pgx.train.batch_size == pgx.frames_per_iteration


def test_a_device_that_disagrees_fails():
    state = {"legal": np.array([True, False]), "reward": np.float32([1, 0])}
    assert agreement.differences(state, state | {"reward": np.float32([1 + 1e-6, 0])}) == []
    wrong = {"legal": np.array([True, True]), "reward": np.float32([1, np.nan])}
    assert agreement.differences(wrong, state) == ["['legal']", "['reward']"]

    actions, policies = np.arange(10), np.eye(10)
    for other in (actions % 9, policies), (actions, 0.9 * policies + 0.01):
        with pytest.raises(CheckError):
            agreement.compare_searches(other, (actions, policies))
    for ours, referees in (1.1, 1), (np.nan, 1), (0, 0):
        with pytest.raises(CheckError):
            agreement.compare_updates(np.full(3, ours), np.full(3, referees), 0.01)


def test_an_agent_that_always_loses_fails(monkeypatch):
    monkeypatch.setattr("zerojax.match", lambda *players, **options: {"score": 0.0})
    with pytest.raises(CheckError, match="scored only"):
        learning.judge(FULL_SIZE)
