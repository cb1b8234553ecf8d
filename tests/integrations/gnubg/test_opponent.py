"""Matches with the real GNU Backgammon, which so also referees our rules."""

import jax
import psutil
import pytest

import zerojax
from tests.envs.test_chance_games import BACKGAMMON, position
from tests.helpers import require_program
from zerojax.evaluation.external import ForfeitError
from zerojax.integrations.gnubg import fibs
from zerojax.integrations.gnubg.opponent import GnubgPlayer


def test_it_beats_random_play_and_leaves_nothing_running():
    require_program("gnubg")
    result = zerojax.match("gnubg:0", "random", game="backgammon", games=4)
    assert (result["wins"], result["forfeits"]) == (4, 0)
    assert "gnubg" not in [child.name() for child in psutil.Process().children()]


def test_it_makes_its_five_point_listens_on_loopback_and_may_die():
    require_program("gnubg")
    start = jax.device_get(BACKGAMMON.init(jax.random.key(0)))
    sides = [point + 1 for point, count in enumerate(start.data.own) for _ in range(count)]
    state, player = position(sides, sides, (3, 1)), GnubgPlayer("0", BACKGAMMON, 20)
    try:
        assert BACKGAMMON.action_name(state, player.reply([], state)) == "8/5"
        (child,) = (x for x in psutil.Process().children() if x.name() == "gnubg")
        assert {x.laddr.ip for x in child.net_connections()} == {"127.0.0.1"}
        child.kill()
        player.end_game()
        with pytest.raises(ForfeitError, match="no answer"):
            player.reply([], state)
    finally:
        player.close()


@pytest.mark.parametrize(
    ("answer", "actions"),
    [
        ("20/19* bar/20", [24, 19]),
        ("25/24 24/19", [49, 23]),
        ("bar/20", None),
        ("bar/20 20/19 19/18", None),
        ("double", None),
        ("", None),
    ],
)
def test_a_turn_is_put_in_a_legal_order(answer, actions):
    assert fibs.actions_of(BACKGAMMON, position([25], [6], (5, 1)), answer) == actions


@pytest.mark.parametrize(
    ("player", "game", "cause"),
    [("gnubg:0", "tic_tac_toe", "only backgammon"), ("gnubg:deep", "backgammon", "from 0 to 4")],
)
def test_bad_players_are_refused(player, game, cause):
    with pytest.raises(zerojax.InputError, match=cause):
        zerojax.match(player, "random", game=game)
