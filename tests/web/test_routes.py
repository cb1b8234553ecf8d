"""The server, over real sockets."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspiel
import pytest

import zerojax
from tests.web.clients import JSON, post
from tests.web.conftest import AGENTS
from zerojax import InputError


@pytest.fixture
def ask(site):
    return lambda agent, *more, **fields: post(site, AGENTS.index(agent), *more, **fields)


@pytest.mark.parametrize(
    ("question", "body", "status", "cause"),
    [
        ("position", '{"moves": [4, 4]}', 400, "Move 2, b2, is illegal"),
        ("position", '{"moves": [-1]}', 400, "Move 1"),
        ("position", '{"moves": [0, 3, 1, 4, 2, 5]}', 400, "the game is over"),
        ("position", '{"moves": [true]}', 400, "moves.0"),
        ("position", '{"moves": [], "seed": 99999999999999999999}', 400, "seed"),
        ("position", '{"moves": [], "colour": 1}', 400, "colour"),
        ("position", "{}", 400, "moves"),
        ("position", '{"moves": [', 400, "Invalid JSON"),
        ("position", "[" * 100_000, 400, "Invalid JSON"),
        ("position", b"\xff", 400, "Invalid JSON"),
        ("position", "[]", 400, "object"),
        ("position", " " * 300_000, 413, "at most 262,144 bytes"),
        ("think", '{"moves": [], "simulations": 1000000000}', 400, "simulations"),
        ("think", '{"moves": [0, 3, 1, 4, 2]}', 400, "over"),
        ("sgf", '{"moves": []}', 404, "answers 'sgf'"),
        ("replay", '{"moves": []}', 404, "answers 'replay'"),
    ],
    ids=lambda x: str(x)[:24],
)
def test_a_bad_request_gets_its_cause_and_the_server_goes_on(ask, question, body, status, cause):
    got, answer = ask("tic_tac_toe", question, body)
    assert got == status
    assert cause in answer["error"]
    assert ask("tic_tac_toe", "position", moves=[4])[1]["cells"] == [0, 0, 0, 0, 1, 0, 0, 0, 0]


def test_another_sites_page_cannot_use_it(ask):
    assert ask("tic_tac_toe", "open", headers={"Content-Type": "text/plain"})[0] == 415
    assert ask("tic_tac_toe", "open", headers=JSON | {"Host": "other.example"})[0] == 400


@pytest.mark.parametrize("name", ["tic_tac_toe", "connect_four", "othello"])
def test_moves_and_results_are_open_spiels(ask, name):
    state, rng = pyspiel.load_game(name).new_initial_state(), np.random.default_rng(1)
    while not state.is_terminal():
        _, position = ask(name, "position", moves=state.history())
        assert [x["action"] for x in position["legal"]] == state.legal_actions()
        assert position["player"] == state.current_player()
        state.apply_action(rng.choice(state.legal_actions()))
    assert ask(name, "position", moves=state.history())[1]["score"] == state.returns()[0]


def test_games_at_once_get_their_own_answers_with_values_for_the_first_player(ask):
    wins = [([0, 3, 1, 4], 2, 1), ([0, 3, 1, 4, 8], 5, -1)] * 4
    with ThreadPoolExecutor(8) as pool:
        thoughts = pool.map(lambda x: ask("tic_tac_toe", "think", moves=x[0], simulations=16), wins)
    assert [(x["action"], x["value"]) for _, x in thoughts] == [x[1:] for x in wins]


def test_refuses_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InputError, match="--port"):
        zerojax.serve(port=busy.getsockname()[1])
