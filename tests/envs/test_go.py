"""Go's rules, refereed by OpenSpiel and sgfmill."""

import math
from collections import Counter
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest
from open_spiel.python.observation import make_observation
from sgfmill import boards

from tests.envs.compiled import KEY, OPTIMISED, compiled, on_host
from tests.helpers import NO_KO, SUPERKO
from zerojax import InputError
from zerojax.envs import make_env
from zerojax.envs.episodes import random_action
from zerojax.envs.go import Go, rules


def random_games(env, count):
    """Arrays `[games, moves]`: each action, the legal ones before it, and the state after it."""

    def move(state, key):
        weights = state.legal.astype(jnp.float32).at[-1].set(0.3)  # passes end few games early
        action = random_action(weights / weights.sum(), jax.random.uniform(key))
        new = env.step(state, action, key)
        return new, (action, state.legal, new.data.stones, new.terminated, new.rewards)

    def game(key):
        return jax.lax.scan(move, env.init(key), jax.random.split(key, env.max_steps))[1]

    play = on_host(jax.vmap(game), compiler_options=OPTIMISED)
    return play(jax.random.split(jax.random.key(0), count))


def stones_of(referee):
    """Black's and White's, as sets of bits."""
    planes = observer(referee.num_distinct_actions())
    planes.set_from(referee, 0)
    return as_bits(planes.tensor.reshape(4, -1)[:2] > 0)


@cache
def observer(actions):
    return make_observation(pyspiel.load_game("go", {"board_size": math.isqrt(actions)}))


def as_bits(stones):
    black, white = np.packbits(stones.reshape(2, -1), 1, bitorder="little")
    return int.from_bytes(black, "little"), int.from_bytes(white, "little")


def repeats(referee, allowed, earlier):
    """OpenSpiel knows only simple ko. A move removes no own stone, so few can repeat a board."""
    mover = referee.current_player()
    own = earlier[-1][mover]
    added = {board[mover] ^ own for board in earlier if board[mover] & own == own}
    suspects = {x.bit_length() - 1 for x in added if x.bit_count() == 1}
    return {action for action in suspects & allowed if stones_of(referee.child(action)) in earlier}


def area(size, stones):
    board = boards.Board(size)
    board.apply_setup(*(np.argwhere(colour).tolist() for colour in stones), [])
    return board.area_score()


@pytest.mark.parametrize(("size", "komi", "games"), [(5, 2.0, 2000), (9, 7.5, 100), (19, -3.0, 6)])
def test_random_games_agree_with_the_referees(size, komi, games):
    env, met = make_env("go", size=size, komi=komi), Counter()
    game = pyspiel.load_game("go", {"board_size": size, "max_game_length": env.max_steps})
    for actions, legal, stones, over, rewards in zip(*random_games(env, games), strict=True):
        referee, earlier, last = game.new_initial_state(), [(0, 0)], over.argmax()
        for move in range(last + 1):
            assert not referee.is_terminal()
            allowed = set(referee.legal_actions())
            forbidden = repeats(referee, allowed, earlier)
            assert set(legal[move].nonzero()[0].tolist()) == allowed - forbidden
            referee.apply_action(actions[move])
            earlier.append(stones_of(referee))
            assert as_bits(stones[move]) == earlier[-1]
            met["superko"] += len(forbidden)
        assert referee.is_terminal()
        result = np.sign(area(size, stones[last]) - komi)
        assert rewards[last].tolist() == [result, -result]
        assert not rewards[:last].any()
        met[result] += 1
    assert size > 5 or min(met[kind] for kind in ("superko", 1, 0, -1)) >= 10


def serpent(size):
    """One winding corridor between Black's walls, with a white stone at its far end."""
    black = np.zeros((size, size), bool)
    black[1::4, :-1] = black[3::4, 1:] = True
    return np.stack([black, np.arange(size * size).reshape(size, size) == 0])


@pytest.mark.parametrize("size", [2, 5, 9, 19])
def test_an_accelerators_flood_counts_as_sgfmill_does(size):
    rng = np.random.default_rng(size)
    draws = rng.random((6, size, size)) / np.linspace(0, 0.9, 7)[1:, None, None]
    stones = np.stack([draws < 0.9, (draws >= 0.9) & (draws < 1)], 1)
    stones = np.concatenate([stones, [serpent(size), serpent(size).swapaxes(1, 2), 0 * stones[0]]])
    stones = stones.astype(bool)
    found = np.asarray(jax.jit(jax.vmap(rules.flood_by_doubling))(stones))
    np.testing.assert_array_equal(found, jax.jit(jax.vmap(rules.flood))(stones))
    for board, (black, white) in zip(stones, found, strict=True):
        referee = boards.Board(size)
        for colour, row, column in np.argwhere(board):  # with no captures
            referee.board[row][column] = "bw"[colour]
        assert int(black.sum()) - int(white.sum()) == referee.area_score()


def test_superko_and_its_planes():
    go = compiled("go", size=5, history=2, liberties=True, ko=True, legality=True)
    assert go.after(NO_KO).legal[21]
    state = go.after(SUPERKO)
    assert not state.legal[1]

    planes = np.moveaxis(go.observe(state, state.player), -1, 0).reshape(-1, 25)
    own, other, own_before, other_before, is_black, *liberties, ko, passed, legal = planes
    black, white = np.reshape(state.data.stones, (2, 25))
    np.testing.assert_array_equal([own, other, own_before, other_before], [white, black] * 2)
    assert (is_black.any(), passed.all(), np.flatnonzero(ko).tolist()) == (False, True, [1])
    np.testing.assert_array_equal(legal, state.legal[:-1])
    assert np.sum(liberties, 0).max() == 1


def test_the_planes_count_liberties_and_look_back():
    go = compiled("go", size=5, liberties=True)
    state = go.after([0, 1, 12, 25, 13])  # White is to move
    planes = np.moveaxis(go.observe(state, state.player), -1, 0).reshape(20, 25)
    points = [np.flatnonzero(plane).tolist() for plane in planes]
    assert points[0:16:2] == [[1]] * 4 + [[]] * 4
    assert points[1:16:2] == [[0, 12, 13], [0, 12], [0, 12], [0], [0], [], [], []]
    assert points[17:] == [[0], [1], []]


def test_chains_that_are_kept_up_equal_those_found_afresh():
    state = compiled("go", size=5, liberties=True).after(NO_KO)
    kept, found = state.data.chains, jax.jit(rules.find_chains)(state.data.stones)
    np.testing.assert_array_equal(kept.keys, found.keys)
    np.testing.assert_array_equal(kept.liberties, found.liberties)


@jax.jit
def sensible_moves(stones):
    env = make_env("go", size=len(stones[0]))
    return env.sensible_moves(env.set_up(env.init(KEY), stones))


@pytest.mark.parametrize(
    ("rows", "sensible"),
    [
        (".X./XXX/XXX", [9]),  # two eyes, so Black can only pass
        (".X./XO./...", [0, 2, 5, 6, 7, 8]),  # the corner is false
        (".X./XX./...", [2, 5, 6, 7, 8]),
    ],
)
def test_sensible_moves_fill_no_eye(rows, sensible):
    cells = np.array([list(row) for row in rows.split("/")])
    assert (
        np.flatnonzero(sensible_moves(np.stack([cells == "X", cells == "O"]))).tolist() == sensible
    )


def test_the_margin_can_count():
    go = compiled("go", size=3, komi=3, margin_weight=0.25)
    reward = 0.75 + 0.25 * np.tanh((9 - 3) / 6)
    np.testing.assert_allclose(go.after([4, 9, 9]).rewards, [reward, -reward], rtol=1e-6)
    assert not go.env.solvable


@pytest.mark.parametrize(
    "options", [{"size": 20}, {"history": 9}, {"ko": "yes"}, {"komi": float("nan")}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        make_env("go", **options)


def test_only_self_play_varies_the_komi_and_each_player_sees_its_own():
    env = Go(5, 7.5, history=1, komi_planes=True, komi_spread=7)
    keys = jax.random.split(jax.random.key(0), 2000)
    starts = jax.jit(jax.vmap(env.init))(keys)
    varied = jax.jit(jax.vmap(env.for_self_play))(starts, keys)
    komi = np.asarray(varied.data.komi)
    assert set(starts.data.komi.tolist()) == {7.5}
    assert set(komi.tolist()) <= set(np.arange(0.5, 15, 0.5))
    assert (np.mean(komi == 7.5), komi.mean()) == pytest.approx((0.53, 7.5), abs=0.15)
    black, white = (jax.vmap(env.observe, (0, None))(varied, x)[:, 0, 0, 3:] for x in (0, 1))
    assert (white[:, :-1].sum(1) == np.ceil(komi)).all()
    assert (black[:, :-1] != white[:, :-1]).all()
    assert (black[:, -1] == (komi == komi.round())).all()
    with pytest.raises(ValueError, match="needs komi_planes"):
        Go(5, komi_spread=1)


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ("*XX.O/OOOO./...../...../.....", "nakade"),
        ("*XXX./OOOOO/...../...../.....", "waste"),  # the captor of a straight four lives
        ("*XX.O/XOOO./O..../...../.....", "waste"),
        ("X*X.O/OXOO./.O.../...../.....", "nakade"),  # a pyramid four
        ("*X.O./XXO../OO.../...../.....", "nakade"),  # a square four
        ("*XX.O/XXOO./OO.../...../.....", "nakade"),  # a bulky five
        ("*XXX./XXXOO/OOO../...../.....", "waste"),
        ("*.O../XXO../OO.../...../.....", "nakade"),  # the stone and its chain share a liberty
        ("*X.../OO.../...../...../.....", "nakade"),
        ("*X.../O..../...../...../.....", "safe"),
        ("*OX../OX.../...../...../.....", "safe"),  # it takes a ko
    ],
)
def test_a_self_atari_is_a_nakade_only_in_a_killing_shape(rows, kind):
    marks = np.array([list(row) for row in rows.split("/")])
    stones = np.stack([marks == "X", marks == "O"])
    found = jax.jit(rules.self_ataris)(jax.jit(rules.find_chains)(stones), stones, 0)
    self_atari, nakade = (x[marks == "*"].item() for x in map(np.asarray, found))
    assert (self_atari, nakade) == (kind in ("nakade", "waste"), kind == "nakade")
