import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import toys
from tests.helpers import after
from zerojax import InputError
from zerojax.envs import Symmetries, check_env, make_env
from zerojax.envs.episodes import random_action
from zerojax.envs.gomoku import Gomoku
from zerojax.envs.registry import GAMES


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in [*GAMES, "tests.toys:Cycle", "tests.toys:TwoInARow", "tests.toys:Coin"]]
    + [("hex", {"size": 5})],
)
def test_keeps_the_contract(name, options):
    env = make_env(name, **options)
    check_env(env, games=4)
    state = after(env, [])
    names = [env.action_name(state, action) for action in np.flatnonzero(state.legal)]
    assert len(set(names)) == len(names)
    assert env.render(state)


class Generous(toys.Cycle):
    def step(self, state, action, key):
        return state._replace(rewards=jnp.ones(2))


class Stuck(toys.Cycle):
    def step(self, state, action, key):
        return state._replace(legal=jnp.zeros(2, bool))


class Drifting(toys.Cycle):
    def step(self, state, action, key):
        return state._replace(data=state.data / 2)


class Lopsided(Gomoku):
    def __init__(self):
        super().__init__(size=4, connect=3)
        grid = np.arange(16).reshape(4, 4)
        self.symmetries = Symmetries.of_grids([grid, np.roll(grid, 1, 0)])


@pytest.mark.parametrize(
    ("game", "cause"),
    [(Generous, "sum to 0"), (Stuck, "legal action"), (Drifting, "dtypes"), (Lopsided, "symmetry")],
)
def test_finds_a_breach(game, cause):
    with pytest.raises(InputError, match=cause):
        check_env(game())


def turned_othello(env, state, index):
    rest, first = state.data
    board = rest._x.board[env.symmetries.cells[index]]
    return state._replace(data=(rest.replace(_x=rest._x._replace(board=board)), first))


def turned_gardner(env, state, index):
    rest, first = state.data
    squares = np.arange(25).reshape(5, 5)[::-1].ravel()
    rest = rest.replace(_board=rest._board[squares], _board_history=rest._board_history[:, squares])
    return state._replace(data=(rest, first))


@pytest.mark.parametrize(
    ("name", "turned", "indices"),
    [("othello", turned_othello, range(8)), ("gardner_chess", turned_gardner, [1])],
)
def test_symmetries_that_do_not_fix_the_start(name, turned, indices):
    env, key, rng = make_env(name), jax.random.key(0), np.random.default_rng(0)
    step, observe = jax.jit(env.step), jax.jit(env.observe)
    for index in list(indices) * (8 // len(indices)):
        order, state = env.symmetries.actions[index], env.init(key)
        image = turned(env, state, index)._replace(legal=state.legal[order])
        while not state.terminated:
            action = int(rng.choice(np.flatnonzero(state.legal)))
            state, image = (
                step(state, action, key),
                step(image, int(np.argsort(order)[action]), key),
            )
            expected = env.symmetries.turn_board(observe(state, state.player), index)
            np.testing.assert_array_equal(observe(image, image.player), expected)
            np.testing.assert_array_equal(
                image.legal, env.symmetries.turn_actions(state.legal, index)
            )
        np.testing.assert_array_equal(image.rewards, state.rewards)


def test_a_pass_stays_a_pass():
    assert (make_env("othello").symmetries.actions[:, 64] == 64).all()


@pytest.mark.parametrize("name", ["chess", "gardner_chess"])
def test_a_chess_move_reads_its_logit_at_the_square_it_leaves(name):
    env = make_env(name)
    state = env.init(jax.random.key(0))
    mine = np.asarray(env.observe(state, state.player))[..., :2].any(-1).ravel()  # pawns, knights
    assert mine[env.action_cells[np.asarray(state.legal)] // (env.num_actions // mine.size)].all()


def test_a_draw_picks_by_weight():
    draws = jnp.append(jnp.arange(1000) / 1000, np.nextafter(np.float32(1), 0))
    picks = jax.vmap(random_action, (None, 0))(jnp.array([0, 0.25, 0, 0.75, 0]), draws)
    assert np.bincount(picks, minlength=5).tolist() == [0, 250, 0, 751, 0]
