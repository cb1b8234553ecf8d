"""The play page, in Chromium."""

import pytest

from tests.web.clients import click, settled
from tests.web.conftest import AGENTS, chromium

MOVES = '#board .target[aria-disabled="false"], #board button'


@pytest.fixture(scope="module")
def browser():
    """One for all these tests, none of which trains. Each has its own context in it."""
    with chromium() as browser:
        yield browser


def choose(page, site, agent):
    page.goto(site)
    settled(page)
    page.select_option("#agent", index=AGENTS.index(agent))
    return settled(page)


def stones(page):
    return page.locator("#board .stone").count()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_game_is_played_to_its_end_by_clicking(page, site, agent):
    status = choose(page, site, agent)
    while status.endswith("Your move."):
        status = click(page, MOVES)
    assert "wins" in status or "draw" in status
    assert not page.locator(MOVES).count()
    assert click(page, "#undo") == "Your move."


def test_the_other_colour_a_hint_undo_and_a_new_game(page, site):
    choose(page, site, "tic_tac_toe")
    page.select_option("#you", label="O")
    assert settled(page).startswith("The agent played")
    assert page.is_disabled("#undo")
    page.select_option("#strength", label="16 simulations")
    assert "would play" in click(page, "#hint")
    assert "from 16 simulations" in page.inner_text("#thought")
    assert "→" in page.inner_text("#line")
    assert page.locator("circle.prior").count()
    assert page.locator("circle.visits").count()
    for button, count in [(MOVES, 3), ("#undo", 1), (MOVES, 3), ("#new", 1)]:
        click(page, button)
        assert stones(page) == count


def test_two_tabs_keep_two_games_through_a_reload(page, site):
    other = page.context.new_page()
    for tab, moves in {page: 1, other: 2}.items():
        choose(tab, site, "connect_four")
        for _ in range(moves):
            click(tab, MOVES)
    for tab, count in {page: 2, other: 4}.items():
        tab.reload()
        settled(tab)
        assert stones(tab) == count


def test_go_by_keyboard_on_a_phone_with_ownership(page, site):
    page.set_viewport_size({"width": 360, "height": 740})
    choose(page, site, "go")
    page.focus("#agent")
    for key in ("Tab", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    settled(page)
    assert page.locator("#board .owned").count() == 9
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_agents_name_stays_text_and_a_lost_server_is_reported(page, site, first_agent):
    page.goto(site)
    assert settled(page) == "Your move."
    assert page.input_value("#agent") == str(first_agent)
    page.route("**/api/**", lambda route: route.abort("connectionrefused"))
    assert "does not answer" in click(page, MOVES)
