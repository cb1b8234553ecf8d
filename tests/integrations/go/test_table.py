"""Go on the play page."""

import pytest
from sgfmill import sgf

from tests.web.clients import click, post, resume, settled
from tests.web.conftest import serving, small_go
from tests.web.made_up import with_any_weights
from zerojax.integrations.go.notation import vertex


def actions(text):
    return [vertex(7, x) for x in text.split()]


WALLS = " ".join(f"D{row} E{row}" for row in range(1, 8))
WITH_A_DEAD_STONE = actions(f"{WALLS} B2 F2 B4 G2 B6 F6 C4 G6 A4 A1 pass pass")


@pytest.fixture(scope="module")
def site():
    with serving(with_any_weights(small_go()), "tic_tac_toe", "go7") as address:
        yield address


def test_a_record_has_the_moves_the_players_and_the_result(site):
    game = sgf.Sgf_game.from_string(post(site, 0, "sgf", moves=[4, 0, 9, 9], you=1)[1]["sgf"])
    moves = [node.get_move() for node in game.get_main_sequence()[1:]]
    assert moves == [("b", (1, 1)), ("w", (2, 0)), ("b", None), ("w", None)]
    assert game.get_player_name("w") == "You"
    record = post(site, 2, "sgf", moves=WITH_A_DEAD_STONE)[1]["sgf"]
    assert "RE[W+2]" in record


def test_a_last_pass_has_the_value_of_the_count_with_dead_stones_off(site, monkeypatch):
    """White's A1 is dead. If it were alive, Black would lose."""
    monkeypatch.setattr("zerojax.web.board_table._MOST_SECONDS", 3600)  # however slow the machine
    walls = " ".join(f"E{row} F{row}" for row in range(1, 8))
    moves = actions(f"{walls} B2 G2 B4 G4 B6 G6 A2 A1 C4 pass")
    thought = post(site, 2, "think", moves=moves, simulations=800)[1]
    assert (thought["moves"][0]["name"], thought["moves"][0]["value"]) == ("pass", 1)


@pytest.mark.slow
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
    page.route("**/sgf", lambda route: route.abort("connectionrefused"))
    page.click("#sgf")
    page.wait_for_selector("#status.error")
    assert page.inner_text("#status").startswith("The game was not saved.")

    page.select_option("#agent", "tic_tac_toe")
    settled(page)
    assert not page.locator("#sgf").count()


@pytest.mark.slow
def test_the_page_explains_ko_suicide_and_its_count(page, site):
    page.goto(site)
    settled(page)
    page.select_option("#agent", "go7")
    settled(page)
    assert "komi of 9" in page.inner_text("#note")
    resume(page, actions("B5 C5 A4 D4 B3 C3 G7 A2 G6 B1 C4 B4"))
    assert "ko rule" in click(page, f'[data-action="{vertex(7, "C4")}"]')
    assert "suicide" in click(page, f'[data-action="{vertex(7, "A1")}"]')
    assert resume(page, WITH_A_DEAD_STONE) == "Both sides have passed. White wins by 2."
    assert "Black has 28 points. White has 21, and 9 of komi." in page.inner_text("#note")
    assert page.locator("#board .dead").count() == 1


def test_a_game_that_reaches_its_limit_says_so(site):
    moves = []
    while not (position := post(site, 0, "position", moves=moves)[1])["result"]:
        moves.append(position["legal"][0]["action"])
    assert position["result"].startswith("The game has reached its limit of 18 moves.")
