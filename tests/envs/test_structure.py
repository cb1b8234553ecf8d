"""Pytrees of observations, as one array."""

import jax
import jax.numpy as jnp
import numpy as np

from tests.toys import Coin
from zerojax.envs import Category, Cell, check_env, observation_spec
from zerojax.envs.structure import arranged


def test_a_grid_has_its_cells_drawn_and_the_rest_repeated():
    walls, kinds = np.eye(3, 4, dtype=bool), Category(np.arange(12).reshape(3, 4) % 2, 2)
    parts = walls, kinds, Cell(2, 1), Cell(np.array([0, 1]), np.array([3, 3])), Category(1, 2)
    board = np.asarray(arranged(parts, 4))
    assert (board.shape, board.dtype) == ((3, 4, 8), bool)
    assert (board[..., 0] == walls).all()
    assert (board[..., 2] == [False, True, False, True]).all()
    assert np.argwhere(board[..., 3:6]).tolist() == [[0, 3, 1], [1, 3, 2], [2, 1, 0]]
    assert (board[..., 6:] == [False, True]).all()


def test_a_set_has_an_item_for_each_action_and_indices_mark_them():
    places, route = np.arange(16.0).reshape(8, 2), np.array([5, 2, -1, -1, -1, -1, -1, -1])
    items = np.asarray(arranged([places, Category(2, 8), Category(route, 8), 0.5], 8))
    assert (items.shape, items.dtype) == ((8, 1, 6), np.float32)
    np.testing.assert_array_equal(items[:, 0, :2], places)
    assert [np.flatnonzero(x).tolist() for x in items[:, 0, 2:5].T] == [[2], [5], [2, 5]]
    assert (items[..., 5] == 0.5).all()


def test_anything_else_is_a_vector():
    parts = {"a": np.ones(4), "b": Category(-1, 2), "c": Cell(3, 4), "d": np.zeros((4, 2))}
    assert arranged(parts, 4).tolist() == [1] * 4 + [0, 0, 3, 4] + [0] * 8
    assert arranged([np.ones((5, 5)), np.ones(8)], 8).shape == (5, 5, 9)


class Room:
    def observe(self, state, player):
        return {"walls": jnp.eye(3, dtype=bool), "you": Cell(state.data, 2)}


class InRoom(Room, Coin):
    pass


class Brighter(InRoom):
    def observe(self, state, player):
        return 2.0 * super().observe(state, player)


def test_a_game_may_show_a_pytree_and_its_subclass_gets_the_array():
    check_env(InRoom(), games=2)
    assert observation_spec(InRoom()) == jax.ShapeDtypeStruct((3, 3, 2), bool)
    assert Brighter().observe(InRoom().init(jax.random.key(0)), 0).sum() == 8
