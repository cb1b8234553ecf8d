"""The draft board of the play page, in Chromium."""

import numpy as np
import pytest

import zerojax
from tests.web.clients import click, settled
from tests.web.conftest import serving
from tests.web.made_up import with_any_weights
from zerojax.integrations.draft.rules import STEPS


@pytest.fixture
def site():
    config = zerojax.load_config("draft", "network.channels=8", "data.path=made-up")
    drafter = with_any_weights(config)
    drafter.notes["counts"] = np.ones((STEPS, drafter.agent.env.num_actions), np.float32)
    with serving(drafter, "tic_tac_toe") as address:
        yield address


def test_a_draft_by_typing_and_by_taking_suggestions(page, site):
    page.goto(site)
    assert settled(page) == "Move 1: blue bans."
    assert "made-up matches" in page.inner_text("#draft")
    assert page.evaluate("getComputedStyle(teams).display") == "grid"
    name = page.locator("#suggestions button span").first.inner_text()
    for expected in ("Move 2: red bans.", name):
        page.fill("#champion", name.upper())
        page.keyboard.press("Enter")
        assert expected in settled(page)
    assert page.get_attribute("#status", "class") == "error"
    assert name not in page.inner_text("#suggestions")
    assert click(page, "#forfeit") == "Move 3: blue bans."
    for _ in range(18):
        status = click(page, "#suggestions button")
    assert status.startswith("Match scores")
    assert click(page, "#draft-undo") == "Move 20: red picks."

    page.select_option("#agent", "tic_tac_toe")
    assert settled(page) == "Your move."
    assert not page.is_visible("#draft")
