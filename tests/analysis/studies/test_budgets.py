"""Budgets in FLOPs, the curves' axes, and speed-ups."""

import csv
import json
import math

import pytest

import zerojax
from tests.analysis.studies.made_up import study_file, study_of
from tests.helpers import MUZERO, TINY
from zerojax import InputError
from zerojax.analysis.studies import reporting
from zerojax.analysis.studies.growth import grown
from zerojax.analysis.studies.summary import summarise
from zerojax.analysis.studies.tables import as_markdown, as_text

SMALL = {key: x for key, x in (x.split("=") for x in TINY) if key != "run.iterations"}
OWN = "tests.runtime.compilation.test_flops"


def test_a_budget_in_flops_buys_each_variant_as_many_iterations_as_fit(tmp_path):
    config = SMALL | dict(x.split("=") for x in MUZERO) | {"model.kind": "plain_latent"}
    again = {"train.reanalyse": 0.25, "train.value_target": "search"}
    variants = {"plain": {}, "again": again, "longer": {"budget": 2.5}}
    file = study_file(tmp_path, config=config, variants=variants, flops="1e8", confirm=None)
    # These are the counts by hand of test_flops.py.
    represent, predict, dynamics = 576, 4608, 1248
    search = represent + predict + 4 * (dynamics + predict)
    plain = 64 * search + 256 * (2 * represent + 3 * (2 * dynamics + 3 * predict))
    expected = [(1e8, plain), (1e8, plain + 64 * 3 * search), (2.5e8, plain)]
    for variant, (budget, each) in zip(zerojax.plan_study(file)["variants"], expected, strict=True):
        assert variant["frames"] == 64 * (budget // each)
        assert variant["flops"] == each * (budget // each)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"flops": 1000}, "'few'.*One iteration takes .* FLOPs, and the budget is 1e"),
        ({"flops": "1e9", "evaluations": 5}, "one budget"),
        ({"flops": "lots"}, "`flops` must be"),
        ({"flops": "1e9", "variants": {"a": {"agent.name": f"{OWN}:Pondering"}}}, "fixed length"),
        ({"flops": "1e9", "variants": {"a": {"flops": "2e9"}}}, "write `budget: 2`"),
        ({"flops": "1e9", "variants": {"a": {"budget": 0}}}, "a multiple"),
        ({"evaluations": 99, "axis": "flop"}, "Did you mean 'flops'"),
        ({"evaluations": 99, "baseline": "fiew"}, "Did you mean 'few'"),
    ],
)
def test_a_bad_budget_is_refused(changes, cause, tmp_path):
    file = study_file(tmp_path, config=SMALL, confirm=None, **changes)
    with pytest.raises(InputError, match=cause):
        zerojax.run_study(file, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("where", ["config", "variant"])
def test_an_agent_with_no_search_is_compared_only_with_bare_networks(where, tmp_path):
    variants = {"few": {"agent.name": f"{OWN}:Searchless"}, "many": {}}
    with pytest.raises(InputError, match=r"'few' does not search, so set play\.simulations=0"):
        study_of(tmp_path, variants=variants)
    config = {"run.frames": 4096}
    (config if where == "config" else variants["many"])["play.simulations"] = 0
    study = study_of(tmp_path, variants=variants, config=config)
    assert "Each run has a budget of 4,096 frames. Lower" in as_markdown(summarise(study, {}))


def test_a_new_variant_needs_the_budget_that_the_others_had(tmp_path):
    def study(flops, **variants):
        return study_of(tmp_path, config=SMALL, confirm=None, flops=flops, variants=variants)

    stored, new = study("1e8", old={}), {"train.replay_ratio": 1, "budget": 2}
    assert len(grown(stored, study("1e8", new=new), "out", has_results=True).variants) == 2
    with pytest.raises(InputError, match="the budget is"):
        grown(stored, study("2e8", new=new), "out", has_results=True)


def test_a_variant_that_learns_as_much_from_half_the_evaluations_has_a_speed_up_of_two(tmp_path):
    variants = {"quick": {"search.simulations": 3}, "slow": {"search.simulations": 7, "budget": 4}}
    changes = {"confirm": None, "baseline": "slow", "axis": "evaluations", "points": 8}
    study = study_of(tmp_path, variants=variants, config={"run.iterations": 8}, **changes)

    def curve(variant, seed):  # a frame teaches both as much
        noise = 1e-3 * (seed - 1) * (variant.name == "quick")
        steps = [variant.iterations * point // 8 for point in range(1, 9)]
        return [
            {"iteration": x, "frames": 1024 * x, "error_rate": 0.5 - 0.1 * math.log(x) + noise}
            for x in steps
        ]

    results = {
        run.name: {"curves": {x.name: curve(x, run.seed) for x in run.variants}}
        for run in study.runs()
    }
    summary = summarise(study, results)
    quick, slow = summary["variants"]
    found = quick["speed_up"]["at_its_score"]
    assert found["ratio"] == pytest.approx(2, rel=0.01)
    assert 1.9 < found["low"] < 2 < found["high"] < 2.1
    assert slow["speed_up"] is None
    assert "| quick | 2.00 (1.9" in as_markdown(summary)
    assert "8,192 frames, times its variant's budget." in as_text(summary)
    found |= {"low": None, "high": None}
    assert "| quick | 2.00 (no bounds) |" in as_markdown(summary)
    assert "Speed-ups are in network evaluations." in as_text(summary)


def test_curves_are_redrawn_against_any_unit_that_was_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "draw", lambda *_: {})
    out, shared = tmp_path / "out", [f"{key}={x}" for key, x in SMALL.items()]
    options = "flops=2e7", "budget=1,2", "points=1", "measure=policy_loss"
    short, long = zerojax.sweep("tic_tac_toe", out, *shared, *options)["variants"]
    assert 1e7 < short["curve"][-1]["flops"] <= 2e7 < long["curve"][-1]["flops"] <= 4e7
    assert json.loads((out / "report.json").read_text())["baseline_budgets"] == 2
    rows = list(csv.DictReader((out / "runs.csv").read_text().splitlines()))
    assert [int(row["flops"]) for row in rows] == [short["flops"], long["flops"]]
    timed = zerojax.report_study(out, axis="seconds")["variants"]
    assert [x["curve"][-1]["seconds"] for x in timed] == [float(row["seconds"]) for row in rows]

    manifest = json.loads((out / "study.json").read_text())  # as it was before FLOPs were kept
    del manifest["study"]["axis"], manifest["study"]["baseline"], manifest["study"]["budget"]
    for variant in manifest["study"]["variants"]:
        del variant["flops"]
    (out / "study.json").write_text(json.dumps(manifest))
    assert zerojax.report_study(out)["axis"] == "evaluations"
    with pytest.raises(InputError, match="no record of their FLOPs"):
        zerojax.report_study(out, axis="flops")
