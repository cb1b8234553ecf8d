from functools import cache

import pytest

import zerojax
from tests.helpers import shared
from tests.integrations.draft.made_up import export, league, small
from tests.release.conftest import said  # noqa: F401
from tests.web.conftest import browser, page  # noqa: F401
from zerojax.integrations.draft import dataset
from zerojax.integrations.draft.reading import load_matches

_read_once = cache(load_matches)


@pytest.fixture
def real_path(file, monkeypatch):
    """Of the real `file` that a test names. As a `data.path`, it is read once for all tests."""
    monkeypatch.setattr(dataset, "load_matches", _read_once)
    return str(shared(f"draft/{file}"))


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    return export(tmp_path_factory.mktemp("league") / "games.csv", league())


@pytest.fixture(scope="session")
def draft_run(games):
    zerojax.train(small(games), games.with_name("run"))
    return games.with_name("run")


@pytest.fixture(scope="session")
def drafter(draft_run):
    return zerojax.load_agent(draft_run)
