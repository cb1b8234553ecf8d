"""The environment, against swainBot's rules as they are stated: on whole lists of moves."""

from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.integrations.draft.made_up import league, one
from zerojax.integrations.draft import rules
from zerojax.integrations.draft.env import MADE_UP, Draft

TEAMS = [int(x == "R") for x in "BRBRBRBRRBBRRBRBRBBRB"]
PICKS = [x == "p" for x in "bbbbbbppppppbbbbpppp"]
MATCHES = league(4)


def referee(moves, locked):
    """`moves` are (champion or None, slot), of which only the last may be illegal."""
    bans = [champion for champion, slot in moves if slot == 0]
    picks = [champion for champion, slot in moves if slot]
    team = TEAMS[min(len(moves), 20) - 1]
    roles = [slot for i, (_, slot) in enumerate(moves) if slot and TEAMS[min(i, 19)] == team]
    twice = lambda xs: max(Counter(x for x in xs if x is not None).values(), default=0) > 1  # noqa: E731
    faults = {
        102: twice(bans) or twice(picks),
        101: set(bans) & set(picks),
        103: twice(roles),
        105: len(bans) > 10,
        106: len(picks) > 10,
        104: len(picks) != sum(PICKS[: len(moves)]),
        107: moves[-1][0] in locked,
    }
    return next((code for code, found in faults.items() if found), int(len(moves) == 20))


def test_every_action_in_every_position_gets_the_stated_status():
    @jax.jit
    def judge(board):
        statuses = jax.vmap(rules.status, (None, 0))(board, jnp.arange(6 * len(MADE_UP)))
        return statuses, rules.legal(board, board.mover)

    seen = set()
    for match in MATCHES[:2]:  # one has a null ban, and the other locks
        moves = [(x.champion, x.slot) for x in match.moves]
        for step in range(21):
            statuses, legal = judge(one(match).board._replace(step=jnp.int32(step)))
            tries = [[*moves[:step], (name, slot)] for name in MADE_UP for slot in range(6)]
            wanted = [referee(x, match.locked) for x in tries]
            assert statuses.tolist() == wanted
            assert legal.tolist() == [x <= 1 for x in wanted]
            seen |= set(wanted)
    assert seen >= {0, 1, 101, 102, 103, 104, 105, 107}


def test_a_side_sees_swainbots_matrix():
    match, step = MATCHES[1], 17
    board = one(match).board._replace(step=jnp.int32(step))
    for player in (0, 1):
        wanted = np.zeros((len(MADE_UP), 7), bool)
        for team, move in zip(TEAMS, match.moves[:step], strict=False):
            column = 1 + move.slot if team == player or not move.slot else 0
            wanted[MADE_UP.index(move.champion), column] = True
        assert (Draft(view="matrix").see(board, player) == wanted.ravel()).all()
        flags = [*wanted[:, 2:].any(0), True]
        assert Draft(view="flags").see(board, player).tolist() == [*flags, *wanted.ravel()]


def test_the_full_view_hides_the_opponents_roles_and_the_future():
    see, board = jax.jit(Draft().see), one(MATCHES[1]).board._replace(step=jnp.int32(10))
    swap = lambda x, i, j: x.at[i].set(x[j]).at[j].set(x[i])  # noqa: E731
    other_roles = board._replace(slots=swap(board.slots, 7, 8))
    other_future = board._replace(champions=board.champions.at[10:].set(0))
    assert (see(board, 0) == see(other_roles, 0)).all()
    assert (see(board, 0) == see(other_future, 0)).all()
    assert (see(board, 1) != see(other_roles, 1)).any()
    assert (see(board, 0) != see(board._replace(locked=~board.locked), 0)).any()


@pytest.mark.parametrize("view", ["matrix", "flags", "full"])
def test_more_champions_only_lengthen_an_observation(view):
    board = one(MATCHES[1]).board._replace(step=jnp.int32(15))
    longer = board._replace(locked=jnp.pad(board.locked, (0, 2)))
    old = jax.jit(Draft(view=view).see)(board, 1)
    new = jax.jit(Draft([*MADE_UP, "A", "B"], view).see)(longer, 1)
    assert (new[: len(old)] == old).all()
