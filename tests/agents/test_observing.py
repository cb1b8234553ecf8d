"""MuZero with a model that predicts the next observation."""

import json

import jax
import numpy as np
import pytest

import zerojax
from tests.helpers import MUZERO, optimised, rows, tiny
from zerojax import InputError
from zerojax.agents.registry import make_agent
from zerojax.envs.episodes import open_at_random
from zerojax.runtime.preparation import check_game, suited_to_weights
from zerojax.runtime.runs.folder import RunFolder
from zerojax.search import is_legal
from zerojax.training import Loop


@pytest.mark.long
def test_it_learns_the_rules_and_search_in_them_pays(tmp_path):
    settings = ("agent.name=muzero", "model.bins=3", "network.channels=64", "run.devices=1")
    settings += ("selfplay.games=64", "selfplay.random_moves=0.5", "train.batch_size=64")
    settings += ("replay.capacity=8192", "run.iterations=120", "run.checkpoint_every=120")
    zerojax.train(tiny(*settings, "train.learning_rate=0.01"), tmp_path)
    assert rows(tmp_path)[-1]["observation_errors"] < 0.01
    trained = zerojax.load_agent(tmp_path)
    agent, env = trained.agent, trained.env

    @jax.jit
    def imagined_and_real(keys):
        states = jax.vmap(lambda key: open_at_random(env, key, 0, 7)[0].state)(keys)
        actions = jax.random.categorical(keys[0], np.float32(50) * states.legal)
        hidden = agent.root(trained.variables, states).embedding
        after = jax.vmap(env.step)(states, actions, keys)
        guess, hidden = agent.recurrent(trained.variables, keys, actions, hidden)
        return guess, hidden.state, after, jax.vmap(env.observe)(after, after.player)

    found = imagined_and_real(jax.random.split(jax.random.key(1), 300))
    guess, imagined, after, real = jax.device_get(found)
    live = ~after.terminated
    assert (imagined == real).all((1, 2, 3))[live].mean() > 0.97
    assert (is_legal(guess.prior_logits) == after.legal).all(1)[live].mean() > 0.97
    assert ((guess.discount == 0) == after.terminated).mean() > 0.9
    alone, searching = (zerojax.evaluate(trained, simulations=n)["error_rate"] for n in (0, 100))
    assert searching < alone / 2


@pytest.mark.long
def test_it_learns_endings_that_take_a_chain_of_stones():
    """At their full weight, the observation's bits drown these, and the loss stays near 0.1."""
    settings = ("agent.name=muzero", "env.size=5", "model.bins=3", "network.blocks=0")
    settings += ("search.simulations=2", "selfplay.games=64", "train.batch_size=64")
    loop = Loop(zerojax.load_config("hex", *settings, "replay.capacity=65536"))
    state, iterate = loop.init(0), optimised(loop.iterate)
    for iteration in range(40):
        state, metrics = iterate(state, iteration / 40)
    assert metrics["sequel_loss"] < 0.04


@pytest.mark.parametrize(
    ("overrides", "kind"),
    [
        ((), "observation"),
        (("model.kind=latent",), "latent"),
        (("env.name=cartpole",), "latent"),
        (("env.name=minatar_freeway",), "latent"),
        (("network.name=tests.corridor:Exact",), "latent"),
    ],
)
def test_the_game_settles_the_kind(overrides, kind):
    assert make_agent(tiny("agent.name=muzero", *overrides)).config.model.kind == kind


def test_real_values_cannot_be_rounded():
    with pytest.raises(InputError, match=r"float32\[4\]. Set model.kind=latent"):
        make_agent(tiny("agent.name=muzero", "env.name=cartpole", "model.kind=observation"))


def test_an_unroll_has_no_effect_and_says_so(caplog):
    config = tiny("agent.name=muzero", "model.unroll=2")
    check_game(make_agent(config), config)
    assert "model.unroll=2 has no effect: only a latent model" in caplog.text


def test_a_run_from_before_there_were_kinds_keeps_its_model(run):
    record = json.loads((run / "run.json").read_text())
    record["config"]["agent"]["name"] = "muzero"
    del record["config"]["model"]["kind"]
    (run / "run.json").write_text(json.dumps(record | {"zerojax_format": 1}))
    config = tiny(*(x for x in MUZERO if "kind" not in x))
    assert suited_to_weights(config, RunFolder(run)) == tiny(*MUZERO, "model.kind=plain_latent")
    config.run.init_from = "cartpole"
    assert suited_to_weights(config, RunFolder(run / "new")).model.kind == "plain_latent"
