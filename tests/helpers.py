import json
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import zerojax

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "zerojax"]
TINY = (
    "network.channels=16",
    "network.blocks=0",
    "search.simulations=4",
    "selfplay.games=8",
    "selfplay.steps=8",
    "selfplay.random_opening=0",
    "replay.capacity=256",
    "train.batch_size=16",
    "eval.every=0",
    "run.iterations=6",
    "run.checkpoint_every=2",
    "run.devices=2",
)


def tiny(*overrides):
    return zerojax.load_config("tic_tac_toe", *TINY, *overrides)


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def after(env, moves):
    """The state after these actions."""
    key = jax.random.key(0)
    state, step = env.init(key), jax.jit(env.step)
    for action in moves:
        assert state.legal[action]
        state = step(state, jnp.int32(action), key)
    return state


def stack(*trees):
    return jax.tree.map(lambda *xs: jnp.stack(xs), *trees)


def rows(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
