"""Training from Go records."""

import jax
import numpy as np
import pytest

from tests.helpers import starting_replay, tiny, tiny_go, untrained_go
from zerojax import InputError
from zerojax.integrations.go.training_data import games_from_records


def test_a_folder_of_records_fills_the_replay_and_names_what_it_leaves_out(tmp_path, caplog):
    (tmp_path / "deeper").mkdir()
    for name, text in {
        "deeper/WON.SGF": "(;SZ[5]KM[7.5]RE[W+17.5]HA[2]AB[aa][ba];W[cc];B[ee])",
        "no result.sgf": "(;SZ[5]KM[0];B[ab])",
        "large.sgf": "(;SZ[9];B[aa])",
        "illegal.sgf": "(;SZ[5];B[aa];W[aa])",
        "cut.sgf": "(;SZ[5];B[a",
    }.items():
        (tmp_path / name).write_text(text)
    replay = starting_replay(tiny_go(f"data.path={tmp_path}"))
    held = np.arange(replay.steps.action.shape[1]) < replay.written[:, None]
    steps = jax.tree.map(lambda x: x[held], replay.steps)
    found = zip(steps.policy.argmax(-1), steps.mover, steps.has_outcome, steps.value, strict=True)
    assert set(found) == {(12, 1, True, 1), (24, 0, True, -1), (5, 0, False, 0)}
    assert not steps.extras["ending"].counted.any()  # our count of that board is not the record's
    for name in (
        "Records left out: 3",
        "large.sgf",
        "illegal.sgf: move 2",
        "cut.sgf",
        "komi=7.5 and their last boards cannot be counted again: 1.",
    ):
        assert name in caplog.text


WALLS = ";B[ca];W[da];B[cb];W[db];B[cc];W[dc];B[cd];W[dd];B[ce];W[de]"  # Black has 15 of 25 points


@pytest.mark.parametrize(
    ("root", "value", "margin"),
    [
        ("KM[7.5]RE[W+2.5]", -1, -2.5),
        ("KM[0.5]RE[B+4.5]", -1, -2.5),
        ("AP[foxwq]KM[50]RE[B+4.5]", -1, -2.5),
        ("KM[5]RE[Draw]", -1, -2.5),
        ("RE[B+5]", -1, -2.5),
        (";KM[7.5]RE[B+R]", 1, None),
        ("KM[0.5]RE[B+R]", None, None),
        ("KM[0.5]RE[W+R]", None, None),
        ("KM[0.5]RE[B+12.5]", None, None),
        ("RE[B+R]", None, None),
        ("KM[7.5]RE[B+Forfeit]", None, None),
        ("KM[7.5]RE[W+T]", None, None),
    ],
)
def test_a_record_teaches_only_its_result_at_our_komi(root, value, margin, tmp_path):
    (file := tmp_path / "game.sgf").write_text(f"(;SZ[5]{root}{WALLS})")
    (game,) = games_from_records(untrained_go().agent.env, [file])
    assert game.has_policy.all()
    assert game.value[game.has_outcome].tolist() == ([value, -value] * 5 if value else [])
    ending = game.extras["ending"]
    assert ending.margin[ending.counted].tolist() == ([margin] if margin else [])


def test_a_file_that_is_named_alone_may_have_any_suffix_and_needs_go(tmp_path):
    (file := tmp_path / "game.txt").write_text(f"(;SZ[5]{WALLS})")
    assert starting_replay(tiny_go(f"data.path={file}")).written.min() >= 10
    with pytest.raises(InputError, match=r"SGF records need env\.name=go"):
        starting_replay(tiny(f"data.path={file}"))
