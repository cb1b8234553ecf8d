"""Saving a game of Go from the play page."""

import pytest
from sgfmill import sgf

from tests.web.clients import post, settled
from tests.web.conftest import serving, small_go
from tests.web.made_up import with_any_weights


@pytest.fixture(scope="module")
def site():
    with serving(with_any_weights(small_go()), "tic_tac_toe") as address:
        yield address


def test_a_record_has_the_moves_the_players_and_the_result(site):
    game = sgf.Sgf_game.from_string(post(site, 0, "sgf", moves=[4, 0, 9, 9], you=1)[1]["sgf"])
    moves = [node.get_move() for node in game.get_main_sequence()[1:]]
    assert moves == [("b", (1, 1)), ("w", (2, 0)), ("b", None), ("w", None)]
    assert (game.get_player_name("w"), game.get_root().get("RE")) == ("You", "W+0.5")


def test_only_go_has_the_button_that_saves_the_game_as_it_was_played(page, site):
    page.goto(site)
    settled(page)
    page.focus("#agent")
    for key in ("Tab", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    settled(page)
    with page.expect_download() as download:
        page.click("#sgf")
    game = sgf.Sgf_game.from_bytes(download.value.path().read_bytes())
    assert game.get_main_sequence()[1].get_move() == ("b", (2, 2))

    page.select_option("#agent", "tic_tac_toe")
    settled(page)
    assert not page.locator("#sgf").count()
