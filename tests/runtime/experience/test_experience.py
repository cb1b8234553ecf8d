"""Self-play saved to files, and training from those."""

import numpy as np
import pytest
from sgfmill import boards

import zerojax
from tests.helpers import rows, starting_replay, tiny, tiny_go, untrained_go
from zerojax import InputError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("experience") / "games.npz"
    zerojax.selfplay(untrained_go(), file, "selfplay.games=4", games=7, simulations=5)
    return file


@pytest.mark.slow
def test_the_file_holds_whole_games_that_sgfmill_scores_alike(saved):
    data = dict(np.load(saved))
    assert set(data["game"]) == set(range(7))
    visits, moves = data["visits"].sum(1), data["legal"].sum(1)
    assert (visits[moves >= 3] == 5).all()
    assert np.isin(visits[moves < 3] - moves[moves < 3], [1, 2]).all()  # a first call has 3 places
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


@pytest.mark.slow
def test_training_from_a_file_learns_it_and_plays_no_game(saved, tmp_path):
    config = tiny_go(f"data.path={saved}", "run.iterations=40", "run.checkpoint_every=40")
    zerojax.train(config, tmp_path / "run")
    first, *_, last = rows(tmp_path / "run")
    assert "game_length" not in last
    for name in ("loss", "ownership_loss", "value_loss"):
        assert last[name] < first[name]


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
            starting_replay(config)


def test_selfplay_replaces_no_other_file(tmp_path):
    (file := tmp_path / "notes.npz").write_text("mine")
    with pytest.raises(InputError, match="no experience file"):
        zerojax.selfplay(untrained_go(), file)
    assert file.read_text() == "mine"
