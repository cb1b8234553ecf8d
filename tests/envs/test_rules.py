"""The rules, against published counts and against OpenSpiel."""

from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pyspiel
import pytest

from tests.envs.compiled import KEY, OPTIMISED, compiled, on_host


def levels(name, depth):
    """For each ply: the distinct positions, and the number of move sequences to each."""
    env, init, *_ = compiled(name)

    @partial(on_host, compiler_options=OPTIMISED)
    @jax.vmap
    def step(state, action):
        state = env.step(state, action, KEY)
        return state, env.observe(state, 0).ravel()

    def rows(tree, index):
        return jax.tree.map(lambda x: x[index], tree)

    states, paths = rows(init(KEY), None), np.ones(1, np.int64)
    for _ in range(depth):
        parent, action = np.nonzero(states.legal & ~states.terminated[:, None])
        chunks = np.resize(np.arange(len(parent)), (-(-len(parent) // 2048), 2048))
        parts = [step(rows(states, parent[chunk]), action[chunk]) for chunk in chunks]
        states, boards = rows(
            jax.tree.map(lambda *xs: np.concatenate(xs), *parts), slice(len(parent))
        )
        packed = np.packbits(boards, 1)
        _, first, which = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, True)
        states, paths = (
            rows(states, first),
            np.bincount(which, paths[parent]).astype(np.int64),
        )
        yield states, paths


def test_tic_tac_toe_counts():
    plies = list(levels("tic_tac_toe", 9))
    assert [len(paths) for _, paths in plies] == [9, 72, 252, 756, 1260, 1520, 1140, 390, 78]
    assert sum(states.terminated.sum() for states, _ in plies) == 958
    assert [paths[s.terminated].sum() for s, paths in plies[4:]] == [
        1440,
        5328,
        47952,
        72576,
        127872,
    ]
    results = [
        sum(n[s.terminated & (s.rewards[:, 0] == r)].sum() for s, n in plies) for r in (1, -1, 0)
    ]
    assert results == [131184, 77904, 46080]


def test_connect_four_counts():
    plies = list(levels("connect_four", 8))  # OEIS A212693
    assert [len(paths) for _, paths in plies] == [7, 49, 238, 1120, 4263, 16422, 54859, 184275]
    assert [states.terminated.sum() for states, _ in plies[5:]] == [0, 728, 1892]
    assert plies[-1][1].sum() == 5673234


def test_othello_perft():
    counts = [paths.sum() for _, paths in levels("othello", 7)]  # OEIS A124004
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092]


@pytest.mark.parametrize(
    ("name", "options", "referee", "games"),
    [
        ("tic_tac_toe", {}, "tic_tac_toe", 50),
        ("connect_four", {}, "connect_four", 50),
        ("othello", {}, "othello", 50),
        ("hex", {"size": 5}, "hex(board_size=5,swap=true)", 200),
        ("hex", {}, "hex(board_size=11,swap=true)", 10),
        ("gomoku", {"size": 7}, "gomoku(size=7)", 50),
        ("gomoku", {}, "gomoku", 10),
    ],
)
def test_random_games_agree_with_open_spiel(name, options, referee, games):
    (_, init, step, _), rng = compiled(name, **options), np.random.default_rng(0)
    game = pyspiel.load_game(referee)
    for number in range(games):
        ours, theirs = init(jax.random.key(number)), game.new_initial_state()
        while not theirs.is_terminal():
            assert not ours.terminated
            assert ours.player == theirs.current_player()
            assert np.flatnonzero(ours.legal).tolist() == theirs.legal_actions()
            action = int(rng.choice(theirs.legal_actions()))
            ours = step(ours, np.int32(action), KEY)
            theirs.apply_action(action)
        while name == "othello" and not ours.terminated:  # pgx plays out the two last passes
            assert np.flatnonzero(ours.legal).tolist() == [64]
            ours = step(ours, np.int32(64), KEY)
        assert ours.terminated
        assert ours.rewards.tolist() == theirs.returns()


def test_random_chess_games_agree_with_open_spiel(monkeypatch):
    (env, init, step, _), rng = compiled("chess"), np.random.default_rng(0)
    # Naming a move calls this, which takes long when it is run one operation at a time.
    monkeypatch.setattr(env, "moves", SimpleNamespace(_from_label=on_host(env.moves._from_label)))
    for _ in range(3):
        ours, theirs = init(KEY), pyspiel.load_game("chess").new_initial_state()
        while not (theirs.is_terminal() or ours.terminated):
            board = theirs.board()
            moves = {
                pyspiel.chess.action_to_move(a, board).to_lan().removesuffix("q"): a
                for a in theirs.legal_actions()
            }
            assert ours.legal.sum() == len(moves)
            action = int(rng.choice(np.flatnonzero(ours.legal)))
            name = env.action_name(ours, action)
            ours = step(ours, np.int32(action), KEY)
            theirs.apply_action(moves[name])
        assert ours.terminated
        assert theirs.is_terminal() or len(theirs.history()) == env.max_steps
        assert ours.rewards.tolist() == theirs.returns()[::-1]  # its player 0 is Black


def test_gardner_chess_starts_with_seven_moves():
    env, init, *_ = compiled("gardner_chess")
    state = init(KEY)
    names = {env.action_name(state, action) for action in np.flatnonzero(state.legal)}
    assert names == {"a2a3", "b2b3", "c2c3", "d2d3", "e2e3", "b1a3", "b1c3"}
    assert env.render(state).splitlines()[4] == "1 R N B Q K"
