"""Stochastic MuZero learns what chance does, and plans on all of it."""

import json

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import zerojax
from tests.helpers import optimised, tiny
from zerojax.agents.registry import make_agent
from zerojax.envs import ChanceEnv, Env, State, make_env
from zerojax.envs.chance import outcome_between
from zerojax.errors import InputError
from zerojax.networks import StochasticModel, Transition
from zerojax.training import Loop

SHARES = [0.5, 0.3, 0.2]


class Shell(ChanceEnv):
    """Take a sure 0.6, or see where a pea is put and then name the shell for 1.

    A model that cannot tell the outcomes apart names the likeliest, and so expects only 0.5.
    """

    num_actions, num_outcomes, num_players, max_steps = 3, 3, 1, 2

    def at(self, place, reward, over):
        legal = jnp.array([True, True, place > 0])
        rewards, no = jnp.float32(reward)[None], jnp.bool(False)
        return State(jnp.int32(place), jnp.int32(0), legal, rewards, jnp.bool(over), no)

    def init(self, key):
        return self.at(0, 0, False)

    def afterstate(self, state, action):
        reward = jnp.where(state.data == 0, 0.6 * (action == 0), action == state.data - 1)
        return reward, (state.data > 0) | (action == 0)

    def outcome_probabilities(self, afterstate):
        return jnp.where(afterstate[1], jnp.array([1.0, 0, 0]), jnp.array(SHARES))

    def resolve(self, afterstate, outcome):
        return self.at(1 + outcome, *afterstate)

    def observe(self, state, player):
        return jax.nn.one_hot(state.data, 4)


class HiddenShell(Env):
    """The same game, which only draws from its key."""

    num_actions, num_players, max_steps = 3, 1, 2
    init, step, observe = Shell().init, Shell().step, Shell().observe


class BooleanShell(Shell):
    def observe(self, state, player):
        return state.data == jnp.arange(4)


class Lamps(ChanceEnv):
    """Name the lamp that is lit, of three. The move also turns a ring of bits that mean nothing."""

    num_actions, num_outcomes, num_players, max_steps = 3, 3, 1, 16

    def at(self, ring, lamp):
        return State.first((ring, jnp.int32(lamp)), jnp.ones(3, bool), players=1)

    def init(self, key):
        return self.at(jax.random.bernoulli(key, shape=(16,)), 0)

    def afterstate(self, state, action):
        ring, lamp = state.data
        return jnp.roll(ring, 1 + action), action == lamp

    def outcome_probabilities(self, afterstate):
        return jnp.array(SHARES)

    def resolve(self, afterstate, outcome):
        ring, is_right = afterstate
        return self.at(ring, outcome)._replace(rewards=jnp.float32(is_right)[None])

    def observe(self, state, player):
        ring, lamp = state.data
        return jnp.append(ring, lamp == jnp.arange(3))


class Forecasting(StochasticModel):
    """A user's model, which has a forecast and no encoder."""

    default_coding = "surprise"

    def setup(self):
        self.reader = nn.Dense(4)

    def represent(self, observation, training):
        return observation

    def afterstate(self, hidden, action, training):
        return hidden

    def predict(self, hidden, training):
        return hidden[:, :3], jnp.zeros((len(hidden), *self.value_shape))

    def predict_afterstate(self, afterstate, training):
        return jnp.zeros((len(afterstate), self.num_codes)), self.predict(afterstate, False)[1]

    def resolve(self, afterstate, code, training):
        return Transition(afterstate, *self.predict(afterstate, False)[::-1])

    def forecast(self, observation, action):
        return self.resolve(self.reader(observation), None, False)


def settings(game, *more):
    learning = ("selfplay.games=64", "replay.capacity=8192", "train.batch_size=128")
    learning += ("selfplay.random_moves=0.5", "run.iterations=60", "run.checkpoint_every=60")
    model = ("agent.name=stochastic_muzero", "model.unroll=2", "model.blocks=0", "model.codes=8")
    model += ("network.channels=32", "play.simulations=64", "play.policy=gumbel")
    return tiny(f"env.name={__name__}:{game}", *learning, *model, *more)


@pytest.fixture(scope="module")
def with_learned_codes(tmp_path_factory):
    zerojax.train(settings("HiddenShell"), out := tmp_path_factory.mktemp("shell"))
    return zerojax.load_agent(out)


@pytest.mark.long
def test_learned_codes_let_search_see_that_looking_pays(with_learned_codes):
    choice = with_learned_codes.search(with_learned_codes.new_game())
    assert choice.action == 1
    assert choice.value > 0.85


@pytest.mark.long
def test_codes_keep_their_meanings_in_every_position_and_through_training():
    loop = Loop(settings("Lamps", "network.channels=64", "model.blocks=1", "train.discount=0.9"))
    agent, env, iterate = loop.agent, loop.agent.env, optimised(loop.iterate)

    @jax.jit
    def learned(variables):
        states = jax.vmap(env.init)(jax.random.split(jax.random.key(1), 90))
        actions, outcomes = jnp.arange(90) // 30, jnp.arange(90) % 3
        after = jax.vmap(env.resolve)(jax.vmap(env.afterstate)(states, actions), outcomes)
        hidden = agent.root(variables, states).embedding
        shares = agent.code_probabilities(variables, hidden, actions).mean(0)
        return agent.outcome_of(variables, states, actions, after).reshape(-1, 3), shares

    for seed in range(2):
        state = loop.init(seed)
        for iteration in range(120):
            state, _ = iterate(state, iteration / 120)
            if iteration == 40:
                early = np.median(learned(state.learner.variables)[0], 0)
        codes, shares = learned(state.learner.variables)
        assert (codes == early).all()
        np.testing.assert_allclose(shares[codes[0]], SHARES, atol=0.05)


@pytest.mark.long
def test_the_papers_encoder_learns_a_plain_games_outcomes(tmp_path):
    zerojax.train(settings("HiddenShell", "model.coding=encoder"), tmp_path)
    trained = zerojax.load_agent(tmp_path)
    assert trained.search(trained.new_game()).value > 0.85


def test_a_users_model_may_forecast_in_place_of_encoding():
    agent = make_agent(settings("Shell", own := f"network.name={__name__}:Forecasting"))
    variables = jax.eval_shape(agent.init, jax.random.key(0))
    assert variables["codebook"]["centres"].shape == (8, 4 + 1 + 3)
    agent = make_agent(settings("Shell", own, "model.coding=encoder"))
    with pytest.raises(NotImplementedError, match="Forecasting must define encode"):
        jax.eval_shape(agent.init, jax.random.key(0))


@pytest.mark.slow
def test_the_codebook_is_the_same_on_any_number_of_devices(tmp_path):
    found = []
    for devices in (1, 2):
        short = f"run.devices={devices}", "run.iterations=2"
        zerojax.train(settings("HiddenShell", *short), out := tmp_path / str(devices))
        found.append(zerojax.load_agent(out).variables["codebook"])
    assert np.count_nonzero(found[0]["count"]) > 1
    chex.assert_trees_all_close(*found, rtol=1e-2, atol=1e-3)


@pytest.mark.long
@pytest.mark.parametrize(
    "model", ["model.kind=observation", "model.kind=plain_latent", "model.value_prefix=true"]
)
def test_chance_goes_with_any_kind_of_model_and_with_a_prefix(model, tmp_path):
    zerojax.train(settings("BooleanShell", "model.true_codes=true", model), tmp_path)
    trained = zerojax.load_agent(tmp_path)
    choice = trained.search(trained.new_game())
    assert choice.action == 1
    assert choice.value > 0.85


@pytest.mark.long
def test_diagnosis_sets_learned_frequencies_beside_the_true_ones(with_learned_codes, tmp_path):
    found = zerojax.diagnose(with_learned_codes, horizon=2, starts=32, games=0, out=tmp_path)
    chance = found.chance
    assert sorted(chance.outcomes)[-4:] == [0, 1, 1, 1]
    np.testing.assert_allclose(sorted(chance.true)[:-4:-1], SHARES, atol=0.06)
    np.testing.assert_allclose(chance.learned, chance.true, atol=0.08)
    assert chance.code_bits == pytest.approx(chance.outcome_bits)
    assert chance.outcome_bits > 0.3
    assert found.errors.reward[1] < 0.1  # the model follows the outcome that really came
    assert "chance.png" in (tmp_path / "index.html").read_text()
    assert json.loads((tmp_path / "diagnosis.json").read_text())["chance"]["moves"] == 32


@pytest.mark.long
def test_true_codes_are_the_games_outcomes(tmp_path):
    zerojax.train(settings("Shell", "model.true_codes=true"), tmp_path)
    trained = zerojax.load_agent(tmp_path)
    agent, variables = trained.agent, trained.variables
    root = agent.root_from_observation(variables, np.eye(4)[[0, 0]], np.ones((2, 3), bool))
    learned = agent.code_probabilities(variables, root.embedding, np.arange(2))
    np.testing.assert_allclose(learned, [[1, 0, 0], SHARES], atol=0.04)


def test_a_symmetry_turns_an_outcome_with_its_board():
    agent, env = make_agent(zerojax.load_config("play2048_muzero")), make_env("play2048")

    @jax.jit
    @jax.vmap
    def both_ways(key, symmetry):
        def turned(state):
            board = state.data.board[jnp.asarray(env.symmetries.cells)[symmetry]]
            return state._replace(data=state.data._replace(board=board))

        action = (state := env.init(key)).legal.argmax()
        after, image = env.step(state, action, key), np.argsort(env.symmetries.actions)
        found = outcome_between(
            env, turned(state), jnp.asarray(image)[symmetry, action], turned(after)
        )
        return agent.turn("code", outcome_between(env, state, action, after), symmetry), found

    ours, found = both_ways(jax.random.split(jax.random.key(0), 64), np.arange(64) % 8)
    np.testing.assert_array_equal(ours, found)
    assert len(np.unique(found)) > 12


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.true_codes=true", "does not list its outcomes"),
        ("model.kind=observation", "rounds to boolean observations"),
        ("network.name=tests.corridor:Exact", "StochasticModel"),
    ],
)
def test_what_it_cannot_do_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        make_agent(settings("HiddenShell", setting))
