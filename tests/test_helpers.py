import pytest

from tests.helpers import require_program, shared


@pytest.mark.parametrize("find", [shared, require_program])
@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_what_is_missing_fails_in_ci_and_skips_elsewhere(find, ci, outcome, monkeypatch):
    monkeypatch.setenv("CI", ci)
    # Both are caught, since a skip that escaped would not fail this test.
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="no-such") as raised:
        find("no-such-thing")
    assert raised.type is outcome.Exception
