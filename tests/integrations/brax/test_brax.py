"""The Brax adapter."""

import jax
import numpy as np
import pytest

from zerojax.envs import make_env
from zerojax.envs.episodes import Game, advance

pytest.importorskip("brax")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Brax System", "ignore:JAXopt")
def test_a_fall_terminates_and_the_time_limit_truncates():
    env = make_env("brax", id="inverted_pendulum", episode_length=8)

    @jax.jit
    @jax.vmap
    def play(push):
        def move(game, _):
            game = advance(env, game, push[None], key)
            return game, (
                env.observe(game.state, 0)[1],
                game.state.terminated,
                game.state.truncated,
            )

        key = jax.random.key(0)
        return jax.lax.scan(move, Game.start(env, key), length=8)[1]

    angle, terminated, truncated = jax.device_get(play(np.float32([0, 1])))
    np.testing.assert_array_equal(terminated, np.abs(angle) > 0.2)
    assert (terminated.any(1).tolist(), truncated.sum(1).tolist()) == ([False, True], [1, 0])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Brax System", "ignore:JAXopt")
def test_the_swimmer_swims_as_in_mujoco():
    mujoco = pytest.importorskip("mujoco")
    env, key = make_env("brax", id="swimmer"), jax.random.key(0)
    state, step = jax.jit(env.init)(key), jax.jit(env.step)
    model, start = env.game.sys.mj_model, state.data[0].pipeline_state
    referee = mujoco.MjData(model)
    referee.qpos, referee.qvel, referee.ctrl = start.q, start.qd, [1, -1]
    for _ in range(10):
        state = step(state, np.float32([1, -1]), key)
        mujoco.mj_step(model, referee, round(env.game.dt / model.opt.timestep))
    assert model.opt.viscosity > 0
    np.testing.assert_allclose(state.data[0].pipeline_state.q, referee.qpos, atol=1e-3)
