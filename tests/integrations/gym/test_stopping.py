"""A run is saved however its environment fails, and whenever it is stopped."""

import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import zerojax
from tests.runtime.hosted.runs import SMALL
from zerojax.runtime import signals

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*(os.fork|WARN)")]

RUN = os.getpid()


class Faulty(CartPoleEnv):
    """One of the eight copies has a fault in the run's third iteration."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.calls, self.is_due = getattr(self, fault), 0, False

    def reset(self, seed=None, options=None):
        self.calls += 1
        if seed is not None:
            self.is_due = seed % 8 == 7
        return super().reset(seed=seed)

    def step(self, action):
        self.calls += 1
        if self.is_due and self.calls >= 21:
            self.is_due = False
            self.fault()
        return super().step(action)

    def exit(self):
        sys.exit()

    def hang(self):
        os.kill(RUN, signal.SIGINT)
        for _ in range(60):
            with suppress(Exception):
                time.sleep(1)

    def ctrl_c(self):
        for process in {RUN, os.getpid()}:
            os.kill(process, signal.SIGINT)


gymnasium.register("Faulty-v0", Faulty, disable_env_checker=True)


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize(
    ("fault", "error", "saved"),
    [
        ("exit", zerojax.RunError, 2),
        ("hang", KeyboardInterrupt, 2),
        ("ctrl_c", KeyboardInterrupt, 3),
    ],
)
def test_every_finished_iteration_is_saved(fault, error, saved, mode, tmp_path, monkeypatch):
    if fault == "hang":
        monkeypatch.setattr(signals, "_PATIENCE", 0.5)
    options = f"env.options.fault={fault}", f"env.options.vectorization_mode={mode}"
    config = zerojax.load_config(
        "gym", *SMALL, "env.id=Faulty-v0", "run.checkpoint_every=100", *options
    )
    alarm = signal.getsignal(signal.SIGALRM)
    with pytest.raises(error):
        zerojax.train(config, tmp_path)
    assert zerojax.info(tmp_path)["iteration"] == saved
    assert not multiprocessing.active_children()
    assert signal.getsignal(signal.SIGALRM) == alarm
