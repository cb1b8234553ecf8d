"""Self-play saved to files, and training from those and from Go records."""

import jax
import numpy as np
import pytest
from sgfmill import boards

import zerojax
from tests.helpers import rows, tiny, tiny_go, untrained_go
from zerojax import InputError
from zerojax.agents.registry import make_agent
from zerojax.integrations.go.training_data import games_from_records
from zerojax.runtime.experience.replays import recorded_replay
from zerojax.runtime.preparation import check_sizes


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("experience") / "games.npz"
    zerojax.selfplay(untrained_go(), file, "selfplay.games=4", games=7, simulations=5)
    return file


def replay_of(config):
    agent = make_agent(config)
    return recorded_replay(agent, check_sizes(agent, jax.devices()[:1]).replay)


def test_the_file_holds_whole_games_that_sgfmill_scores_alike(saved):
    data = dict(np.load(saved))
    assert set(data["game"]) == set(range(7))
    assert (data["visits"].sum(1) == 5).all()
    assert not (data["visits"] * ~data["legal"]).any()
    for game in range(7):
        board, (own,) = boards.Board(5), np.nonzero(data["game"] == game)
        for row in own:
            colour = "bw"[data["mover"][row]]
            stones = {tuple(point) for point in np.argwhere(data["observation"][row, ..., 0])}
            assert stones == {point for c, point in board.list_occupied_points() if c == colour}
            if data["action"][row] < 25:
                board.play(*divmod(data["action"][row], 5), colour)
        for_black = np.where(data["mover"][own], -1, 1) * data["outcome"][own]
        assert (np.sign(for_black) == np.sign(board.area_score() - 7.5)).all()


def test_training_from_a_file_learns_it_and_plays_no_game(saved, tmp_path):
    config = tiny_go(f"data.path={saved}", "run.iterations=40", "run.checkpoint_every=40")
    zerojax.train(config, tmp_path / "run")
    first, *_, last = rows(tmp_path / "run")
    assert "game_length" not in last
    for name in ("loss", "ownership_loss", "value_loss"):
        assert last[name] < first[name]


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
    replay = replay_of(tiny_go(f"data.path={tmp_path}"))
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


def test_bad_data_names_its_cause(saved, tmp_path):
    (cut := tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:-50])
    np.savez(objects := tmp_path / "objects.npz", zerojax=np.array({}))
    (empty := tmp_path / "empty").mkdir()
    for config, cause in [
        (tiny_go(f"data.path={cut}"), "is damaged"),
        (tiny_go(f"data.path={objects}"), "is damaged"),
        (tiny_go(f"data.path={empty}"), "holds no game"),
        (tiny_go(f"data.path={tmp_path / 'none'}"), "does not exist"),
        (tiny_go(f"data.path={saved}", "env.komi=0.5"), "holds games of"),
        (tiny(f"data.path={saved}"), "holds games of"),
    ]:
        with pytest.raises(InputError, match=cause):
            replay_of(config)


def test_selfplay_replaces_no_other_file(tmp_path):
    (file := tmp_path / "notes.npz").write_text("mine")
    with pytest.raises(InputError, match="no experience file"):
        zerojax.selfplay(untrained_go(), file)
    assert file.read_text() == "mine"
