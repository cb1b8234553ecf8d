"""The compiled loop on several devices, against the host's loop on one."""

from dataclasses import replace

import chex
import jax
import numpy as np
import pytest

import zerojax
from tests.helpers import tiny
from tests.web.made_up import with_any_weights
from zerojax.agents import AlphaZero
from zerojax.agents.registry import make_agent
from zerojax.envs import make_env
from zerojax.evaluation import loops
from zerojax.evaluation.episodes import play_episodes
from zerojax.evaluation.periodic import PeriodicEvaluation
from zerojax.evaluation.players import Bound, Player, agent_player, spread_player
from zerojax.evaluation.positions import SolvedSet, bundled_positions


@pytest.mark.parametrize("devices", [1, 3])
def test_a_runs_match_is_the_commands_on_any_number_of_devices(devices):
    settings = "eval.every=1", "eval.games=101", "eval.opponent=random"
    trained = with_any_weights(tiny(*settings))
    row = PeriodicEvaluation(trained.agent, jax.devices()[:devices]).measure(trained)
    expected = zerojax.match(trained, "random", games=101, simulations=0)
    assert row == {"eval_score": expected["score"]}


def test_a_runs_episodes_are_the_commands_and_new_weights_compile_nothing():
    trained = with_any_weights(tiny("env.name=cartpole", "eval.every=1", "eval.games=7"))
    evaluation = PeriodicEvaluation(trained.agent, jax.devices()[:2])
    opposite = replace(trained, variables=jax.tree.map(np.negative, trained.variables))
    expected = [zerojax.evaluate(x, episodes=7, simulations=0) for x in (trained, opposite)]
    assert expected[0]["returns"] != expected[1]["returns"]
    row = evaluation.measure(trained)
    assert row["eval_return"] == expected[0]["mean_return"]
    assert (
        abs(row["eval_random_return"] - 22) < 3 * row["eval_random_error"] < 22
    )  # CartPole's mean
    with jax.no_tracing():
        assert evaluation.measure(opposite) == row | {"eval_return": expected[1]["mean_return"]}


def test_a_compiled_loop_narrows_and_returns_to_python_on_the_way_to_the_same_ends(monkeypatch):
    env, sizes, calls = make_env("cartpole"), set(), []

    def toss(states, keys):
        sizes.add(len(keys))
        return jax.vmap(lambda key: jax.random.randint(key, (), 0, 2))(keys)

    def counted(devices, program=loops._program):
        calls.append(devices)
        return program(devices)

    player = Player(Bound(jax.jit(toss)), deterministic=False)
    expected = play_episodes(env, player, episodes=20, seed=0)
    monkeypatch.setattr(loops, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(loops, "_program", counted)
    loop = loops.CompiledLoop(jax.devices()[:2])
    found = play_episodes(env, player, episodes=15, seed=0, first=5, loop=loop)
    chex.assert_trees_all_close(found, jax.tree.map(lambda x: x[5:], expected), atol=1e-5)
    assert sizes == {20, 8, 2}
    assert len(calls) == -(-found.moves.max() // loops._ROUNDS_A_CALL) > 1


def test_a_player_spread_over_devices_makes_the_same_moves():
    trained = with_any_weights(tiny("play.simulations=0"))
    solved = SolvedSet(trained.env, bundled_positions("tic_tac_toe"))
    spread = spread_player(trained, jax.devices()[:2])
    assert solved.judge(spread) == solved.judge(agent_player(trained))


class Reflex(AlphaZero):
    searches = False


def test_an_agent_that_does_not_search_is_judged_by_its_network():
    settings = "env.name=cartpole", "eval.every=1", "eval.games=7"
    searching = with_any_weights(tiny(*settings))
    reflex = replace(searching, agent=make_agent(tiny(*settings, f"agent.name={__name__}:Reflex")))
    expected = zerojax.evaluate(searching, episodes=7, simulations=0)
    assert zerojax.evaluate(reflex, episodes=7) == expected
    row = PeriodicEvaluation(reflex.agent, jax.devices()[:1]).measure(reflex)
    assert row["eval_return"] == expected["mean_return"]
