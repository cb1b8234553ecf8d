"""A run's evaluation: `python -m benchmarks.evaluation [PRESET [key=value ...]]`.

It times an untrained agent in the compiled loop on the run's devices, and in the host's on one.
"""

import argparse
import time
from functools import partial
from unittest import mock

import jax

import zerojax
from zerojax.agents.registry import make_agent
from zerojax.analysis.bench.timing import machine, seconds
from zerojax.evaluation import periodic
from zerojax.evaluation.loops import ON_HOST
from zerojax.runtime.machine import choose_devices
from zerojax.runtime.trained_agent import Spent, TrainedAgent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="connect_four")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    config = zerojax.load_config(options.preset, *options.overrides)
    devices, agent = choose_devices(config), make_agent(config)
    trained = TrainedAgent(agent, jax.jit(agent.init)(jax.random.key(0)), Spent())

    evaluations = {"compiled": periodic.PeriodicEvaluation(agent, devices)}
    with mock.patch.object(periodic, "CompiledLoop", return_value=ON_HOST):
        evaluations["on the host"] = periodic.PeriodicEvaluation(agent, devices)
    calls = [partial(evaluation.measure, trained) for evaluation in evaluations.values()]
    for name, call in zip(evaluations, calls, strict=True):
        start = time.perf_counter()
        print(f"{name}: {call()}, in {time.perf_counter() - start:.1f} s with compilation")
    for name, took in zip(evaluations, seconds(*calls), strict=True):
        print(f"{name}: {1000 * took:,.0f} ms")
    print(machine())


if __name__ == "__main__":
    main()
