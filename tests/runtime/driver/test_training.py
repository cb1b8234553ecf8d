"""Runs, from Python: what they record, how they resume, and what they refuse."""

import errno
import json
import os
import signal

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import zerojax
from tests.helpers import COOLED, contents, events, rows, sha, tiny, untimed
from zerojax import InputError, RunError
from zerojax.agents import AlphaZero
from zerojax.agents.registry import make_agent
from zerojax.runtime import driver
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.trainers.device import DeviceTrainer
from zerojax.runtime.warm_start import starting_weights
from zerojax.training.iteration import state_shapes


def saved(run):
    return sorted(name for name in os.listdir(run / "checkpoints") if "damaged" not in name)


def test_a_run_records_itself(tiny_run):
    info = zerojax.info(tiny_run)
    assert (info["iteration"], info["frames"], info["progress"]) == (6, 384, 1)
    assert info["snapshots"] == [0, 2, 4, 6]
    assert info["starts"][0]["versions"]["zerojax"] == zerojax.__version__
    assert saved(tiny_run) == ["4", "6"]
    assert zerojax.load_config(tiny_run / "config.yaml") == tiny()
    assert [x.step for x in events(tiny_run)] == [64, 128, 192, 256, 320, 384]
    last = rows(tiny_run)[-1]
    assert last["loss"] == pytest.approx(last["policy_loss"] + last["value_loss"])
    assert last["simulations_per_second"] == pytest.approx(4 * last["frames_per_second"])
    assert 5 <= last["game_length"] <= 9
    assert 0 < last["replay_age"] < 4


def test_ctrl_c_saves_and_the_resume_is_exact(tiny_run, tmp_path):
    def interrupt(row):
        assert zerojax.info(tmp_path)["iteration"] <= row["iteration"]  # it opens while live
        if row["iteration"] == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        zerojax.train(tiny(), tmp_path, on_metrics=interrupt)
    assert zerojax.info(tmp_path)["iteration"] == 3
    seen = []
    assert zerojax.train(tiny(), tmp_path, on_metrics=seen.append)["params_sha256"] == sha(tiny_run)
    assert seen == rows(tmp_path)[3:]
    assert untimed(rows(tmp_path)) == untimed(rows(tiny_run))


def test_a_second_ctrl_c_stops_at_once_and_loses_no_checkpoint(tiny_run, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def interrupt(row):
        for _ in range(2 * (row["iteration"] == 3)):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        zerojax.train(tiny(), tmp_path, on_metrics=interrupt)
    assert saved(tmp_path) == ["2"]
    assert zerojax.train(tiny(), tmp_path)["params_sha256"] == sha(tiny_run)
    assert untimed(rows(tmp_path)) == untimed(rows(tiny_run))


def test_a_finished_run_stays_as_it_is_until_the_budget_is_raised(run, tiny_run):
    assert zerojax.train(tiny(), run)["params_sha256"] == sha(tiny_run)
    info = zerojax.train(tiny("run.frames=450", "eval.every=7", "eval.games=8"), run)
    assert (info["iteration"], info["frames"]) == (8, 512)
    assert ["eval_score" in row for row in rows(run)] == [False] * 6 + [True] * 2


def test_minutes_are_summed_over_resumes(run):
    before = zerojax.info(run)
    assert zerojax.train(tiny(f"run.minutes={before['seconds'] / 61}"), run)["iteration"] == 6
    after = zerojax.train(tiny(f"run.minutes={(before['seconds'] + 1e-3) / 60}"), run)
    assert (after["iteration"], after["progress"]) == (7, 1)


def test_a_seed_changes_the_run_and_a_warm_start_keeps_the_weights(tiny_run, tmp_path):
    zerojax.train(tiny("seed=1", "run.iterations=1"), tmp_path / "other")
    assert sha(f"{tmp_path}/other@0") != sha(f"{tiny_run}@0")
    zerojax.train(tiny(f"run.init_from={tiny_run}@4", "run.iterations=1"), tmp_path / "warm")
    assert sha(f"{tmp_path}/warm@0") == sha(f"{tiny_run}@4")
    with pytest.raises(InputError, match="same game and network"):
        zerojax.train(tiny(f"run.init_from={tiny_run}", "network.channels=8"), tmp_path / "no")


def test_grown_weights_keep_the_tower_and_stretch_the_board():
    larger = zerojax.load_config("go9_small", "run.init_from=go7", "run.grow=true")
    shapes = state_shapes(make_agent(larger)).learner.variables
    fresh = jax.tree.map(lambda x: np.ones(x.shape), shapes)
    small = zerojax.load_agent("go7").variables["params"]
    grown = starting_weights(fresh, larger)["params"]
    old, new = small["Tower_0"], grown["Tower_0"]
    np.testing.assert_array_equal(new["Layer_6"]["kernel"], old["Layer_6"]["kernel"])
    np.testing.assert_array_equal(new["Layer_0"]["kernel"][:, :, :10], old["Layer_0"]["kernel"])
    assert not new["Layer_0"]["kernel"][:, :, 10:].any()
    assert (new["Layer_7"]["kernel"] == 1).all()
    cells = np.ix_(*[[0, 1, 2, 3, 3, 3, 4, 5, 6]] * 2)
    np.testing.assert_array_equal(new["cell_bias"], old["cell_bias"][cells])
    summary = small["Dense_1"]["kernel"].reshape(7, 7, 4, 64)[cells]
    np.testing.assert_array_equal(grown["Dense_1"]["kernel"], summary.reshape(-1, 64))
    assert (grown["Dense_2"]["kernel"] == np.ones((64, 82))).all()


class Same(AlphaZero):
    pass


@pytest.mark.parametrize("grow", [False, True])
def test_a_subclass_starts_from_its_parents_weights(grow, tiny_run):
    config = tiny(f"agent.name={__name__}:Same", f"run.init_from={tiny_run}", f"run.grow={grow}")
    weights = starting_weights(state_shapes(make_agent(config)).learner.variables, config)
    np.testing.assert_equal(weights, zerojax.load_agent(tiny_run).variables)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ("go9_small run.grow=false", r"is \[196, 64\].*run.grow=true"),
        ("go9_small network.channels=64", "differs in more than network.blocks"),
        ("go9_small network.blocks=4", "in pairs"),
        ("go9_small network.blocks=1", "should be absent"),
        ("go7 env.size=5", r"is \[196, 64\]"),
        ("go7 train.score_weight=0", "should be"),
        ("go7 agent.name=muzero model.kind=latent", "should be"),
        ("hex", "it is alphazero for go"),
        ("go7 run.grow=false network.activation=relu", "it has network.activation=swish"),
    ],
)
def test_only_what_is_smaller_can_grow(settings, why):
    preset, *overrides = settings.split()
    config = zerojax.load_config(preset, "run.init_from=go7", "run.grow=true", *overrides)
    with pytest.raises(InputError, match=why):
        starting_weights(state_shapes(make_agent(config)).learner.variables, config)


def test_refuses_a_folder_that_is_not_its_own(run, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(InputError, match="seed is 0 there and 1 here"):
        zerojax.train(tiny("seed=1"), run)
    with pytest.raises(InputError, match="init_from is None there"):
        zerojax.train(tiny(f"run.init_from={run}@2"), run)
    with pytest.raises(InputError, match="other files"):
        zerojax.train(tiny(), tmp_path)
    with pytest.raises(InputError, match="as a folder"):
        zerojax.train(tiny(), run / "run.json")
    with RunFolder(run).claim(lambda: None, 60), pytest.raises(InputError, match="live run"):
        zerojax.train(tiny(), run)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("train.batch_size=15", "not divisible by the 2 devices"),
        ("selfplay.games=7", "not divisible by the 2 devices"),
        ("run.devices=8", "JAX has 4"),
        ("replay.capacity=32", "Raise it to 80"),
        ("replay.capacity=1e18", "replay.capacity"),
        (
            "search.simulations=100000 selfplay.games=100000 replay.capacity=1e6",
            "search.simulations",
        ),
        ("network.channels=10000000 network.blocks=1", "network.channels"),
        ("env.name=conect_four", "Did you mean 'connect_four'"),
        ("env.name=nowhere:Game", "Cannot import"),
        ("env.size=5", "size"),
        ("env.name=gomoku env.options.connect=4.5", "cannot be played"),
        ("agent.name=zerojax.agents:Agent", "must define init"),
        (
            "train.batch_size=1e6 replay.capacity=1e6 network.channels=4096 network.blocks=40",
            "batch_size",
        ),
        ("env.name=tests.toys:Generous", "rewards must sum to 0"),
        ("env.name=tests.toys:Wages env.options.late=flase", "late must be true or false"),
        ("eval.every=1 eval.opponent=rollout:x", "no player"),
        ("run.init_from=nobody", "Unknown agent"),
    ],
)
def test_refuses_the_impossible_before_it_makes_a_folder(overrides, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        zerojax.train(tiny(*overrides.split()), tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_divergence_stops_the_run_before_it_is_saved(tiny_run, tmp_path, monkeypatch):
    iterate = DeviceTrainer.iterate

    def spoiling(trainer, state, progress):
        if progress[0] >= 0.5:
            weights = jax.tree.map(lambda x: x * float("inf"), state.learner.variables)
            state = state._replace(learner=state.learner._replace(variables=weights))
        return iterate(trainer, state, progress)

    monkeypatch.setattr(DeviceTrainer, "iterate", spoiling)
    with pytest.raises(RunError, match="iteration 4, with non-finite"):
        zerojax.train(tiny(), tmp_path)
    assert (len(rows(tmp_path)), saved(tmp_path)) == (3, ["2"])
    assert sha(tmp_path) == sha(f"{tiny_run}@2")


@pytest.mark.parametrize("error", [BrokenPipeError(), SystemExit(1)])
def test_an_error_in_the_callback_saves_first(error, tmp_path):
    def fail(row):
        raise error

    with pytest.raises(type(error)):
        zerojax.train(tiny(), tmp_path, on_metrics=fail)
    assert saved(tmp_path) == ["1"]


def test_an_accelerator_runs_ahead_of_the_metrics_to_the_same_end(tiny_run, tmp_path, monkeypatch):
    iterate, order = DeviceTrainer.iterate, []

    def noting(trainer, state, progress):
        order.append(f"start {round(6 * float(progress[0])) + 1}")
        return iterate(trainer, state, progress)

    def read(row):
        order.append(f"read {row['iteration']}")
        if row["iteration"] == 2:
            raise BrokenPipeError

    monkeypatch.setattr(DeviceTrainer, "iterate", noting)
    monkeypatch.setattr(DeviceTrainer, "can_overlap", True)
    monkeypatch.setattr(driver, "_WORTH_OVERLAPPING", 1e9)
    config = tiny("run.checkpoint_every=5")
    with pytest.raises(BrokenPipeError):
        zerojax.train(config, tmp_path, on_metrics=read)
    assert order == ["start 1", "read 1", "start 2", "start 3", "read 2", "read 3"]
    assert saved(tmp_path) == ["3"]

    zerojax.train(config, tmp_path, on_metrics=read)
    assert order[6:] == ["start 4", "read 4", "start 5", "read 5", "start 6", "read 6"]
    assert (sha(tmp_path), untimed(rows(tmp_path))) == (sha(tiny_run), untimed(rows(tiny_run)))


def test_an_evaluation_that_fails_saves_first(tmp_path, monkeypatch):
    monkeypatch.setattr(DeviceTrainer, "measure", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        zerojax.train(tiny("eval.every=1", "eval.opponent=random"), tmp_path)
    assert (len(rows(tmp_path)), saved(tmp_path)) == (1, ["1"])


def test_a_full_disk_stops_the_run_and_keeps_its_checkpoints(run, monkeypatch):
    def no_room(_, path, *__):
        path.with_suffix(".orbax-checkpoint-tmp").mkdir()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(ocp.Checkpointer, "save", no_room)
        with pytest.raises(RunError, match="No space left"):
            zerojax.train(tiny("run.iterations=12"), run)
    assert saved(run) == ["4", "6"]
    zerojax.train(tiny("run.iterations=12"), run)
    assert [row["iteration"] for row in rows(run)] == list(range(1, 13))


@pytest.mark.long
def test_a_profile_times_each_phase(tmp_path):
    config = tiny(*COOLED, "run.profile=true", "run.iterations=2", "run.devices=1")
    zerojax.train(config, tmp_path)
    seconds = json.loads((tmp_path / "profile.json").read_text())["seconds_per_iteration"]
    assert {"search", "backward"} < set(seconds)
    assert all(seconds[name] > 0 for name in ("network", "environment", "forward", "cooldown"))
    assert list((tmp_path / "trace").rglob("*.xplane.pb"))
