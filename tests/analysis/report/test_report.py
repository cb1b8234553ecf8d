import json
import shutil

import numpy as np
import pytest

import zerojax
from tests.helpers import rows, tiny
from zerojax import InputError
from zerojax.analysis.report import curves

MARKUP = '<img src=x onerror=boom()>"<script>boom()<!--'


def test_runs_are_overlaid_and_their_text_stays_text(page, tiny_run, tmp_path):
    other = shutil.copytree(tiny_run, tmp_path / MARKUP)
    record = json.loads((other / "run.json").read_text())
    record["config"]["seed"], record["config"]["data"]["path"] = 7, f"</script>{MARKUP}"
    (other / "run.json").write_text(json.dumps(record))
    result = zerojax.report(other, tiny_run, out=tmp_path / "report.html")
    assert result["differences"] == {"seed": [7, 0], "data.path": [f"</script>{MARKUP}", None]}

    page.goto((tmp_path / "report.html").as_uri())
    assert f"</script>{MARKUP}" in page.inner_text("#differences")
    assert not result["made_up"]
    assert "made-up" not in page.inner_text("body")
    assert str(other) in page.inner_text("#runs")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.get_by_alt_text("entropy against frames").is_visible()
    page.check("#minutes")
    assert page.get_by_alt_text("entropy against minutes").is_visible()
    assert not page.get_by_alt_text("entropy against frames").is_visible()

    for move in range(int(page.get_attribute("#step", "max"))):
        assert page.locator(".stone").count() == move
        page.click("#forward")
    assert page.inner_text("#status") in ("X wins.", "O wins.", "A draw.")


def test_a_run_that_is_still_going(tmp_path):
    run, out, pages = tmp_path / "run", tmp_path / "report.html", []

    def look(row):
        if row["iteration"] == 3:
            zerojax.report(run, out=out)
            pages.append(out.read_text())

    zerojax.train(tiny(), run, on_metrics=look)
    assert '<td class="number">50%' in pages[0]

    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 7, "fra')
    zerojax.report(run, out=out)
    assert '<td class="number">100%' in out.read_text()

    (run / "metrics.jsonl").unlink()
    shutil.rmtree(run / "snapshots")
    zerojax.report(run, out=out)
    assert "Nothing was measured" in out.read_text()


def test_curves_keep_a_short_runs_points_and_average_a_long_ones(tiny_run):
    known = [[x["seconds"] / 60, x["loss"]] for x in rows(tiny_run) if x["loss"] is not None]
    np.testing.assert_allclose(curves.points(rows(tiny_run), "loss", "minutes"), known)
    saw = [{"frames": i, "loss": i % 2} for i in range(1000)]
    expected = [[1.5 + 4 * i, 0.5] for i in range(250)]
    np.testing.assert_allclose(curves.points(saw, "loss", "frames"), expected)


def test_a_validation_curve_ends_where_its_games_are_trained_on():
    logged = [{"frames": i, "validation_top5": i, "validation_trained_on": i > 1} for i in range(4)]
    assert curves.points(logged, "validation_top5", "frames").tolist() == [[0, 0], [1, 1]]


def test_refuses_what_is_no_run_and_keeps_what_is_no_report(tiny_run, tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    with pytest.raises(InputError, match="is no report"):
        zerojax.report(tiny_run, out=notes)
    assert notes.read_text() == "mine"
    with pytest.raises(InputError, match="no run"):
        zerojax.report(tmp_path, out=tmp_path / "report.html")
    with pytest.raises(InputError, match="Cannot write"):
        zerojax.report(tiny_run, out=tmp_path)
