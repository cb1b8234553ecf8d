import gymnasium
import jax
import numpy as np
import pgx
import pytest

from tests.envs.compiled import compiled, on_host
from zerojax.envs import make_env
from zerojax.envs.episodes import Game, advance


@pytest.mark.parametrize(("skill", "seed"), [(0.0, 0), (0.0, 1), (0.6, 2), (1.0, 3), (None, 4)])
def test_cartpole_is_gymnasiums_step_for_step(skill, seed):
    env, referee, rng = (
        compiled("cartpole").env,
        gymnasium.make("CartPole-v1"),
        np.random.default_rng(0),
    )
    step, key = on_host(advance, static_argnums=0), jax.random.key(0)
    seen, _ = referee.reset(seed=seed)
    game, over = Game.start(env, key), False
    while not over:
        if skill is None:  # balances, but drifts off the track
            action = int(seen[2] - 0.03 + 0.5 * seen[3] > 0)
        else:
            action = int(seen @ [0.1, 0.3, 3, 1] > 0) if rng.random() < skill else rng.integers(2)
        # The pole is unstable, and would blow float32's rounding up: start each step level.
        game = step(env, game._replace(state=game.state._replace(data=seen)), np.int32(action), key)
        seen, reward, terminated, truncated, _ = referee.step(action)
        state, over = game.state, terminated or truncated
        np.testing.assert_allclose(env.observe(state, state.player), seen, atol=2e-6)
        assert (state.rewards[0], state.terminated, state.truncated) == (
            reward,
            terminated,
            truncated,
        )
    assert (game.score == 500) == (skill == 1) == truncated
    assert (abs(seen[0]) > 2.4) == (skill is None)


def test_cartpole_starts_where_gymnasiums_does():
    starts = jax.vmap(make_env("cartpole").init)(jax.random.split(jax.random.key(0), 2000)).data
    np.testing.assert_allclose([starts.min(0), -starts.max(0)], -0.05, atol=1e-3)


@pytest.mark.parametrize("name", ["breakout", "asterix"])
def test_minatar_is_pgxs_step_for_step(name):
    (env, init, _, observe), referee = compiled(f"minatar_{name}"), pgx.make(f"minatar-{name}")
    keys, rng = jax.random.split(jax.random.key(0), 2000), np.random.default_rng(0)
    ours, theirs = init(keys[0]), on_host(referee.init)(keys[0])
    step = on_host(lambda a, b, *move: (env.step(a, *move), referee.step(b, *move)))
    for key in keys[1:]:
        ours, theirs = step(ours, theirs, np.int32(rng.integers(env.num_actions)), key)
        assert (ours.rewards, ours.terminated) == (theirs.rewards, theirs.terminated)
        if ours.terminated:
            break
        np.testing.assert_array_equal(observe(ours, ours.player), theirs.observation)
    assert ours.terminated
