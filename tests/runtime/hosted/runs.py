"""For the guests' tests of whole runs in an environment outside JAX."""

import jax
import pytest

import zerojax
from tests.helpers import MUZERO, TINY, with_booleans
from zerojax.runtime.runs import checkpoints
from zerojax.runtime.runs.folder import RunFolder
from zerojax.training.iteration import state_shapes

SMALL = (*TINY, *MUZERO, "replay.capacity=4096", "train.horizon=3", "eval.games=4")


def replay_of(run):
    shapes = state_shapes(zerojax.load_agent(run).agent)
    return with_booleans(checkpoints.restore(RunFolder(run), shapes).state.replay)


def lanes_of(replay):
    for lane, written in enumerate(replay.written):
        yield jax.tree.map(lambda x, part=(lane, slice(written)): x[part], replay.steps)


def check_refused(preset, overrides, cause, out):
    with pytest.raises(zerojax.InputError, match=cause):
        zerojax.train(zerojax.load_config(preset, *overrides), out)
    assert not out.exists()
