"""Episodes that last longer than the time between a run's evaluations."""

import gymnasium
import numpy as np
import pytest

import zerojax
from tests.helpers import rows
from tests.runtime.hosted.runs import SMALL, replay_of
from zerojax.agents.registry import make_agent
from zerojax.evaluation import host_episodes
from zerojax.evaluation.players import Player
from zerojax.runtime.hosted.connecting import connect, with_spec
from zerojax.runtime.trainers import hosted


class March(gymnasium.Env):
    """Has CartPole's shapes, and rewards only its last move."""

    observation_space = gymnasium.spaces.Box(0, 1, (4,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, seed=None, options=None):
        self.moves = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self.moves += 1
        ends = self.moves == self.length
        return np.zeros(4, np.float32), float(ends), ends, False, {}


gymnasium.register("March-v0", March, disable_env_checker=True)


def march(length, *overrides):
    game = "env.id=March-v0", f"env.options.length={length}"
    return zerojax.load_config("gym", *SMALL, *game, *overrides)


@pytest.mark.slow
def test_evaluation_leaves_the_episodes_of_training_alone(tmp_path):
    measured = zerojax.train(march(20, "eval.every=1"), tmp_path / "measured")
    unmeasured = zerojax.train(march(20), tmp_path / "unmeasured")
    assert measured["params_sha256"] == unmeasured["params_sha256"]
    assert replay_of(tmp_path / "measured").steps.reward.sum() == 2 * 8
    assert [row["eval_return"] for row in rows(tmp_path / "measured")] == [1] * 6


@pytest.mark.slow
def test_the_only_environment_is_measured_once_its_episodes_have_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(hosted, "opens_twice", lambda _: False)
    zerojax.train(march(20, "eval.every=1", "run.iterations=7"), tmp_path)
    assert [row["iteration"] for row in rows(tmp_path) if "eval_return" in row] == [3, 6, 7]
    assert replay_of(tmp_path).steps.reward.sum() == 2 * 8


def played(config):
    with connect(config) as host:
        agent = make_agent(with_spec(config, host.spec, "March"))
    player = Player(lambda states, keys: np.zeros(len(keys), int), deterministic=True)
    return np.ravel(host_episodes.connect_and_play(agent, player, episodes=1, seed=0)).tolist()


@pytest.mark.slow
def test_a_long_episode_is_scored_whole():
    assert played(march(15_000)) == [1, 15_000, False]


def test_an_episode_with_a_time_limit_is_never_taken_to_be_endless(monkeypatch):
    monkeypatch.setattr(host_episodes, "_ENDLESS", 10)
    assert played(march(20, "env.options.max_episode_steps=30")) == [1, 20, False]
    assert played(march(20)) == [0, 10, True]
