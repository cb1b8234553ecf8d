"""The Jumanji adapter."""

import jax
import numpy as np
import pytest

import zerojax
from zerojax.agents.registry import make_agent
from zerojax.envs import check_env, make_env
from zerojax.envs.chance import has_chance
from zerojax.envs.episodes import Game, advance

pytest.importorskip("jumanji")


def test_steps_are_the_librarys_with_a_mask_over_combinations():
    env, key = make_env("jumanji", id="Minesweeper-v0"), jax.random.key(0)
    check_env(env, games=2)
    state, step, referee = jax.jit(env.init)(key), jax.jit(env.step), jax.jit(env.game.step)
    inner = state.data[0].replace(key=jax.random.PRNGKey(0))
    for cell in np.random.default_rng(0).permutation(100):
        inner, timestep = referee(inner, np.int32(divmod(cell, 10)))
        state = step(state, np.float32([cell]), key)
        assert (state.rewards[0], state.terminated) == (timestep.reward, timestep.last())
        np.testing.assert_array_equal(state.legal, timestep.observation.action_mask.ravel())
        if state.terminated:
            break
    assert state.terminated


def test_a_state_may_define_its_own_equality():
    env = make_env("jumanji", id="Connector-v3")
    assert env.branches == (5,) * env.game.num_agents


def test_2048_is_not_cut_off_before_its_end():
    env, key = make_env("jumanji", id="Game2048-v1"), jax.random.key(0)
    late = Game.start(env, key)._replace(moves=np.int32(2**17))
    assert not advance(env, late, np.float32([late.state.legal.argmax()]), key).state.truncated


def test_search_cannot_read_the_luck_to_come():
    tiles, maze = make_env("jumanji", id="Game2048-v1"), make_env("jumanji", id="Maze-v0")
    assert jax.eval_shape(tiles.init, jax.random.key(0)).data[0].key is None
    assert (has_chance(tiles), has_chance(maze)) == (True, False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("env.id=Snake-v0", "Did you mean 'Snake-v1'"),
        ("env.id=Minesweeper-v0", "agent.name=muzero"),
        ("env.options.observe=bord", "Did you mean 'board'"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(zerojax.InputError, match=cause):
        make_agent(zerojax.load_config("jumanji", *settings.split()))


def first_view(name):
    env = make_env("jumanji", id=name, structured=True)
    state = jax.jit(env.init)(key := jax.random.key(0))
    return env, state, key


def test_a_maze_is_a_board_with_its_places_drawn():
    env, state, _ = first_view("Maze-v0")
    board, maze = np.asarray(env.observe(state, 0)), state.data[0]
    places = [[*maze.agent_position, 0], [*maze.target_position, 1]]
    assert sorted(np.argwhere(board[..., :2]).tolist()) == sorted(np.array(places).tolist())
    np.testing.assert_array_equal(board[..., 2], maze.walls)


def test_cities_are_a_set_with_the_tours_ends_marked():
    env, state, key = first_view("TSP-v1")
    for city in (7, 3):
        state = jax.jit(env.step)(state, np.float32([city]), key)
    x, y, here, first, visited, free = np.asarray(env.observe(state, 0))[:, 0].T
    np.testing.assert_array_equal(np.c_[x, y], state.data[0].coordinates)
    assert [np.flatnonzero(x).tolist() for x in (here, first, visited)] == [[3], [7], [3, 7]]
    np.testing.assert_array_equal(free, state.legal)
