"""A run that is not learning says so, and one that is says nothing."""

import jax.numpy as jnp
import pytest

import zerojax
from tests.helpers import tiny
from zerojax.config import Config
from zerojax.networks import Network
from zerojax.runtime.runs.symptoms import symptoms


def run_of(early, late, last=None):
    start = {"progress": 0.5, "entropy": 1.3, "return": 0.1, "reward_per_frame": 0.01}
    rows = [start | early] * 20 + [start | early | late] * 30
    return [*rows, rows[-1] | (last or {})]


def judged(own, random, **more):
    return {"eval_return": own, "eval_random_return": random, "eval_random_error": 0.5} | more


NO_ENDS = {"return": None, "reward_per_frame": 0.0}


@pytest.mark.parametrize(
    ("rows", "kinds"),
    [
        (run_of({}, {}, judged(0, 5.8)), {"random"}),
        (run_of({}, {}, judged(6.2, 5.8)), {"random"}),
        (run_of({}, {}, judged(6.4, 5.8)), set()),
        (run_of({}, {}, judged(0, 5.8, progress=0.1)), set()),
        (run_of({}, {}, {"eval_score": 0.52, "first_player_wins": 0.6}), {"random"}),
        (run_of({}, {}, {"eval_score": 0.9, "first_player_wins": 0.6}), set()),
        (run_of({}, NO_ENDS), {"endless"}),
        (run_of({}, NO_ENDS | {"reward_per_frame": 1.0}), set()),  # it balances a pole
        (run_of({"return": -1.0}, NO_ENDS), set()),  # it has learned not to die
        (run_of(NO_ENDS, {}), set()),  # its episodes were always long
        (run_of({}, {"entropy": 0.05, "return": 0.0}), {"collapse"}),
        (run_of({}, {"entropy": 0.05, "return": 0.9}), set()),
    ],
)
def test_each_symptom_is_told_from_the_success_that_resembles_it(rows, kinds):
    config = Config()
    config.eval.opponent = "random"
    assert symptoms(config, rows).keys() == kinds


@pytest.mark.slow
def test_the_terminal_and_the_report_say_it_once(tmp_path, caplog):
    game = "env.name=tests.corridor:Corridor", "network.name=tests.runtime.runs.test_symptoms:Rests"
    judging = "eval.every=2", "eval.games=8", "eval.simulations=0", "train.horizon=3"
    zerojax.train(tiny(*game, *judging), run := tmp_path / "run")
    last = zerojax.load_metrics(run)[-1]
    assert last["eval_return"] == 0
    assert 11 <= last["eval_random_return"] <= 24  # by steps alone, and by jumps alone
    assert caplog.text.count("not be learning: its return is 0, and random play's is") == 1
    zerojax.report(run, out=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("may not be learning") == 1
    assert "eval_return 0 (random play " in page


class Rests(Network):
    def __call__(self, observation, training):
        return jnp.tile(-jnp.arange(3.0), (len(observation), 1)), None
