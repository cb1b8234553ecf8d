"""MuZero's memory. What self-play carried from move to move referees what the replay rebuilds."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import zerojax
from tests.helpers import MUZERO, TINY
from tests.runtime.hosted.runs import SMALL, lanes_of, replay_of
from zerojax.agents import MuZero
from zerojax.agents.registry import make_agent
from zerojax.agents.remembering import MEMORY, recollect
from zerojax.envs import Env, State
from zerojax.networks import Model, Transition
from zerojax.replay import read
from zerojax.runtime.trained_agent import Spent, TrainedAgent
from zerojax.training import Loop, parallel
from zerojax.training.batches import sample
from zerojax.training.iteration import trace_iteration
from zerojax.training.sampling import offer

HERE = "tests.agents.test_remembering"


class Cue(Env):
    """Shows one of three cues at the start, and pays for naming it with the fourth move."""

    num_actions, max_steps, num_players, hidden_information = 3, 4, 1, True

    def init(self, key):
        data = jax.random.randint(key, (), 0, 3), jnp.int32(0)
        return State.first(data, jnp.ones(3, bool), players=1)

    def step(self, state, action, key):
        cue, moves = state.data
        reward = jnp.float32((moves == 3) & (action == cue))[None]
        return state._replace(data=(cue, moves + 1), rewards=reward, terminated=moves == 3)

    def observe(self, state, player):
        cue, moves = state.data
        return jnp.append((jnp.arange(3) == cue) & (moves == 0), jnp.arange(4) == moves)


def config(*overrides):
    game = f"env.name={HERE}:Cue", "model.memory=8", "model.memory_steps=5", "network.name=mlp"
    return zerojax.load_config("cartpole", *TINY, *MUZERO, *game, *overrides)


@pytest.fixture(scope="module")
def trained():
    sizes = "selfplay.games=32", "train.batch_size=64", "replay.capacity=1344", "selfplay.steps=6"
    rates = "train.learning_rate=1e-2", "search.value_scale=0.1", "model.value_limit=1"
    fresh = "train.reanalyse=0.25", "train.target_period=8", "train.horizon=3"
    loop = Loop(config(*sizes, *rates, *fresh))
    state, iterate = jax.jit(loop.init)(0), jax.jit(loop.iterate)
    for _ in range(60):
        state, _ = iterate(state, 0.0)
    for _ in range(8):  # at a rate of 0, so that the last weights have filled the whole ring
        state, _ = iterate(state, 1.0)
    return TrainedAgent(loop.agent, state.learner.variables, Spent()), state.replay


@pytest.mark.long
def test_it_learns_what_only_a_memory_can_tell(trained):
    assert zerojax.evaluate(trained[0], episodes=60, simulations=0)["mean_return"] == 1


@pytest.mark.long
def test_a_batch_rebuilds_the_memory_of_self_play_across_ends_and_the_rings_edge(trained):
    (agent, variables), replay = (trained[0].agent, trained[0].variables), trained[1]

    def both(variables, replay, key):
        everything = offer(agent, replay)
        batch, rows, _ = sample(agent, variables, replay, everything, key)
        # Only the memory at the start of each unbroken stretch may be read.
        past = batch.past._replace(memory=batch.past.memory + 9 * batch.past.follows[..., None])
        stored = read(replay, rows.lane, rows.number).extras[MEMORY]
        age = replay.written[rows.lane] - rows.number
        return recollect(agent, variables, past)[-1], stored, age

    key = jax.random.key(0)
    rebuilt, stored, age = jax.jit(parallel.on_one_device(both))(variables, replay, key)
    np.testing.assert_allclose(rebuilt, stored, atol=1e-5)
    assert age.max() >= replay.length - 1
    assert 0.5 < stored.any(1).mean() < 1


@pytest.mark.long
def test_python_carries_the_memory_and_refuses_to_forget(trained):
    agent = trained[0]
    for seed in range(6):
        position, memory = agent.new_game(seed), agent.blank_memory()
        while not position.over:
            action = agent.search(position.observation, memory=memory, simulations=0).action
            assert agent.predict([position.observation], memory=[memory])[0].argmax() == action
            memory, position = agent.remember(memory, position, action), position.step(action)
        assert position.score == 1
    start = agent.new_game()
    for forget in (partial(agent.search, start), partial(agent.predict, [start.observation])):
        with pytest.raises(zerojax.InputError, match="blank_memory"):
            forget()
    with pytest.raises(zerojax.InputError, match="remembers its episode"):
        zerojax.play(agent)


@pytest.mark.slow
def test_each_copy_outside_jax_has_its_own_memory(tmp_path):
    pytest.importorskip("gymnasium")
    settings = "model.memory=4", "train.backprop=false", "env.options.max_episode_steps=12"
    zerojax.train(zerojax.load_config("gym", *SMALL, *settings, "eval.every=6"), tmp_path)
    agent, replay = zerojax.load_agent(tmp_path), replay_of(tmp_path)
    for steps in lanes_of(replay):
        memory = agent.blank_memory()
        for t, stored in enumerate(steps.extras[MEMORY]):
            np.testing.assert_allclose(stored, memory, atol=1e-6)
            memory = agent.remember(memory, steps.observation[t], steps.action[t])
            memory = memory * ~(steps.terminated[t] | steps.truncated[t])
    assert replay.steps.truncated.any()
    last = zerojax.load_metrics(tmp_path)[-1]
    assert last["reward_per_frame"] == pytest.approx(1, abs=0.1)
    assert 8 <= last["eval_random_return"] <= 12


class Flat(Model):
    def setup(self):
        self.first, self.step, self.out = nn.Dense(4), nn.Dense(4), nn.Dense(3 + 21 + 3)

    def represent(self, observation, training):
        return {"code": self.first(observation), "moves": jnp.zeros(len(observation))}

    def dynamics(self, hidden, action, training):
        logits = self.out(code := self.step(hidden["code"] + action[:, None]))
        return Transition(hidden | {"code": code}, logits[:, 3:24], logits[:, 24:])

    def predict(self, hidden, training):
        logits = self.out(hidden["code"])
        return logits[:, :3], logits[:, 3:24]


@pytest.mark.parametrize(
    "settings",
    [
        f"network.name={HERE}:Flat model.consistency_weight=1",
        "agent.name=stochastic_muzero model.codes=2 model.value_prefix=true network.norm=batch",
        "env.name=pendulum model.kind=plain_latent network.standardise=true",
        "env.name=minatar_breakout network.name=resnet network.dtype=bfloat16",
    ],
)
def test_it_goes_with_other_features(settings):
    assert "value_loss" in trace_iteration(make_agent(config("train.horizon=3", *settings.split())))


class Forgetful(MuZero):
    def root_from_observation(self, variables, observation, legal):
        return super().root_from_observation(variables, observation, legal)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("env.name=tic_tac_toe", "one player.*no equilibrium"),
        ("model.kind=observation", "model.kind=latent"),
        ("data.path=games.npz", "own play"),
        (f"agent.name={HERE}:Forgetful", "memory=None"),
        ("agent.name=alphazero", "agent.name=muzero.*model.memory"),
    ],
)
def test_what_cannot_remember_is_refused(settings, cause):
    with pytest.raises(zerojax.InputError, match=cause):
        trace_iteration(make_agent(config(*settings.split())))
