import json
import os
import shutil
import struct
import sys
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event
from typer.testing import CliRunner

import zerojax
from zerojax.agents import Batch
from zerojax.agents.registry import make_agent
from zerojax.cli.app import app
from zerojax.replay.packing import unpacked
from zerojax.runtime.experience.replays import recorded_replay
from zerojax.runtime.preparation import check_sizes
from zerojax.runtime.trained_agent import Spent, TrainedAgent
from zerojax.training.iteration import state_shapes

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
MUZERO = ("agent.name=muzero", "model.kind=latent", "model.blocks=0", "model.unroll=2")
EXTRAS = (
    "replay.priority_exponent=0.5",
    "train.target_period=3",
    "train.reanalyse=0.3",
    "model.consistency_weight=1",
)
# Each new setting costs a compilation, so tests share these where they can.
COOLED = (
    "network.norm=batch",
    "train.cooldown_batches=3",
    "train.optimizer=sgd",
    "train.learning_rate=0.1",
    "selfplay.steps=9",
)
FULL_MUZERO = (*MUZERO, *EXTRAS, "network.norm=batch")
STEADY_MUZERO = (
    *MUZERO,
    *EXTRAS,
    "train.optimizer=sgd",
    "train.learning_rate=0.01",
    "selfplay.steps=9",
)
# On 5 x 5. After the first, 21 looks like a ko and is none. After the second, 1 repeats a board.
NO_KO = [1, 16, 9, 11, 14, 6, 24, 4, 25, 17, 21, 18, 13, 23, 8, 0, 5, 25, 15, 19, 22, 25, 12, 10]
NO_KO += [2, 25, 3, 20]
SUPERKO = [20, 17, 6, 9, 11, 1, 25, 4, 24, 19, 16, 18, 5, 0, 3, 21, 12, 13, 7, 8, 22, 25, 21, 23]
SUPERKO += [10, 2, 3, 0, 25]


def optimised(function):
    """Jits a function that runs long enough to repay the optimising that tests leave out."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 1})


def optimising():
    """The environment for a process that trains that long."""
    return os.environ | {"XLA_FLAGS": os.environ["XLA_FLAGS"].replace("level=0", "level=1")}


def tiny(*overrides):
    return zerojax.load_config("tic_tac_toe", *TINY, *overrides)


def tiny_go(*overrides):
    smaller = ("network.blocks=1", "network.channels=8", "replay.capacity=2048")
    return zerojax.load_config("go5", *TINY, *smaller, "play.simulations=30", *overrides)


def untrained(config):
    agent = make_agent(config)
    return TrainedAgent(agent, jax.jit(agent.init)(jax.random.key(0)), Spent())


@cache
def untrained_go(*overrides):
    return untrained(tiny_go(*overrides))


def step_shapes(agent):
    return jax.eval_shape(unpacked, state_shapes(agent).replay.steps)


def with_booleans(replay):
    return replay._replace(steps=jax.device_get(jax.jit(unpacked)(replay.steps)))


def starting_replay(config):
    agent = make_agent(config)
    return with_booleans(recorded_replay(agent, check_sizes(agent, jax.devices()[:1]).replay))


def batch_of(size=8, steps=1, value_weight=1.0):
    """Made-up tic-tac-toe."""
    rng, shape = np.random.default_rng(0), (steps, size)
    return Batch(
        observation=rng.random((*shape, 3, 3, 2)) < 0.3,
        legal=np.ones((*shape, 9), bool),
        policy=rng.dirichlet(np.ones(9), shape).astype(np.float32),
        value=rng.uniform(-1, 1, shape).astype(np.float32),
        action=rng.integers(9, size=shape),
        reward=rng.uniform(-1, 1, shape).astype(np.float32),
        sequel=rng.integers(3, size=shape),
        policy_weight=np.ones(shape, np.float32),
        value_weight=np.full(shape, value_weight, np.float32),
        move_weight=np.full(shape, value_weight, np.float32),
    )


def missing(why):
    """Skips a test that lacks some data or program. CI must have them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        missing(f"{path} is absent")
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


def sha(agent):
    return zerojax.info(agent)["params_sha256"]


def events(run):
    """The rows in a run's one TensorBoard file."""
    (path,) = (run / "tensorboard").glob("events.out.*")
    data, found = path.read_bytes(), []
    while data:  # a record is a length, its checksum, an event and its checksum
        (length,) = struct.unpack_from("<Q", data)
        found, data = [*found, Event.FromString(data[12 : 12 + length])], data[16 + length :]
    return [event for event in found if event.summary.value]


def command(*arguments, **options):
    """Standard output of a command, run in this process, where its programs may be compiled."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == 0, done.output
    return done.stdout


def untimed(rows):
    return [{name: x for name, x in row.items() if "second" not in name} for row in rows]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def require_program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/games")
    if not path:
        missing(f"{name} is not installed")
    return path
