"""The gymnax adapter, refereed by gymnax's own `step`."""

from dataclasses import asdict
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct

import zerojax
from tests.helpers import command, untrained
from zerojax import plugins
from zerojax.agents.registry import make_agent
from zerojax.config.stored import from_stored
from zerojax.envs import check_env, make_env
from zerojax.envs.registry import env_from_config
from zerojax.runtime import migrations

pytest.importorskip("gymnax")


@pytest.mark.parametrize(
    ("name", "ends"), [("CartPole-v1", {True, False}), ("Pendulum-v1", {False})]
)
def test_steps_and_endings_are_the_librarys(name, ends):
    env, rng = make_env("gymnax", id=name, max_steps_in_episode=14), np.random.default_rng(0)
    check_env(env, games=2)
    init, step, seen = jax.jit(env.init), jax.jit(env.step), set()
    for key in jax.random.split(jax.random.key(0), 12):
        state = init(key)
        while not (state.terminated or state.truncated):
            action = np.float32(
                rng.uniform(-1, 1, 1) if env.continuous else rng.integers(2, size=1)
            )
            own = 2 * action if env.continuous else np.int32(action[0])
            *_, reward, terminated, truncated, info = env.game.step(
                key, state.data[0], own, env.params
            )
            state = step(state, action, key)
            np.testing.assert_allclose(state.data[1], info["final_observation"], atol=1e-5)
            assert state.rewards[0] == pytest.approx(float(reward), abs=1e-4)
            assert (state.terminated, state.truncated) == (terminated, truncated & ~terminated)
        seen.add(bool(state.terminated))
    assert seen == ends


def test_a_discrete_observation_is_one_hot_unless_the_weights_are_for_its_index():
    def seen_one_row_down(stored):
        env, key = env_from_config(from_stored(migrations.config(stored, 1)).env), jax.random.key(0)
        return jax.jit(lambda: env.observe(env.step(env.init(key), 1, key), 0))().tolist()

    lake = "env.id=FrozenLake-misc", "env.options.is_slippery=false"
    stored = asdict(zerojax.load_config("gymnax", *lake))
    assert seen_one_row_down(stored) == [cell == 4 for cell in range(16)]
    del stored["env"]["one_hot"]  # as release 0.1.0 wrote it
    assert seen_one_row_down(stored) == [4]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("env.id=CartPol-v1", "Did you mean 'CartPole-v1'"),
        ("env.id=MemoryChain-bsuite agent.name=alphazero", "agent.name=muzero"),
        ("env.options.colour=red", "colour"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(zerojax.InputError, match=cause):
        make_agent(zerojax.load_config("gymnax", *settings.split()))


class Walk:
    """In the style of Craftax: no base class, its own spaces, a stored key and no time limit."""

    def __init__(self, stride):
        self.stride, self.default_params = stride, Params()

    def reset_env(self, key, params):
        return jnp.zeros((3, 3)), (jnp.int32(0), key)

    def step_env(self, key, state, action, params):
        place = state[0] + self.stride * action
        return jnp.full((3, 3), place), (place, key), 1.0, place >= params.goal, {}

    def action_space(self, params):
        return SimpleNamespace(n=2)

    def observation_space(self, params):
        return SimpleNamespace(low=0, high=9, shape=(3, 3))


@struct.dataclass
class Params:
    goal: int = 3
    max_steps_in_episode: int = 1  # as in POPGym Arcade, which ignores it


def walk(stride):
    return Walk(stride)


def walk_and_params(name, **options):
    return Walk(**{"stride": 1} | options), Params(goal=len(name))


HERE = "tests.integrations.gymnax.test_gymnax"


@pytest.mark.parametrize(
    ("maker", "options", "moves"),
    [
        ("walk", {"stride": 2, "goal": 7}, 4),
        ("Walk", {"stride": 1}, 3),
        ("walk_and_params", {"name": "sixsix", "stride": 3}, 2),
    ],
)
def test_any_function_may_make_an_environment_in_its_style(maker, options, moves):
    env = make_env("gymnax", id=f"{HERE}:{maker}", structured=True, **options)
    state, ends = env.init(key := jax.random.key(0)), []
    for _ in range(moves):
        state = env.step(state, np.ones(1), key)
        ends.append(bool(state.terminated))
    assert ends == [False] * (moves - 1) + [True]
    assert env.hidden_information
    assert env.max_steps > moves
    assert env.observe(state, 0).shape == (3, 3, 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (f"env.id={HERE}:walk", "missing a required argument: 'stride'"),
        (f"env.id={HERE}:walk env.options.stride=1 env.options.gaol=2", "gaol"),
        (f"env.id={HERE}:Params", "reset_env.*It made Params"),
    ],
)
def test_a_function_that_makes_none_is_refused(settings, cause):
    with pytest.raises(zerojax.InputError, match=cause):
        make_agent(zerojax.load_config("gymnax", *settings.split()))


def test_an_agent_file_has_no_function_called_until_the_user_names_it(tmp_path, monkeypatch):
    name, file = f"{HERE}:walk", tmp_path / "walk.agent"
    config = zerojax.load_config("gymnax", f"env.id={name}", "env.options.stride=1")
    zerojax.export(untrained(config), file)
    monkeypatch.setattr(plugins, "_vouched_for", set())
    with pytest.raises(zerojax.InputError, match=f"--import {name}"):
        zerojax.load_agent(file)
    command("--import", name, "info", file)
    assert zerojax.load_agent(file).env.game.game.stride == 1
