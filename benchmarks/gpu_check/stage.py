"""Runs a stage's steps until its deadline."""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.gpu_check.process import run_step
from benchmarks.gpu_check.report import Report
from benchmarks.gpu_check.step import Figures, Outcome, Status, Step

_CORES_A_STEP = 3  # for compiling
_MOST_AT_ONCE = 6


class Stage:
    """One run of a stage. Its clock starts when it is made.

    Args:
        report: is told of all that happens.
        context: the fields of the steps' `Context`, but for each one's name.
        environment: more variables for the steps' processes.
        seconds: until the deadline.
        patience: multiplies that time, and each step's own limit.
    """

    def __init__(
        self,
        report: Report,
        context: Mapping[str, Any],
        environment: Mapping[str, str],
        seconds: float,
        patience: float = 1,
    ) -> None:
        self._report, self._context, self._environment = report, context, environment
        self._deadline = time.monotonic() + patience * seconds
        self._patience = patience

    async def run(self, machine: Step, steps: Sequence[Step]) -> None:
        """Runs `machine`, which finds the platform, and only if that passes the other steps."""
        self._report.expect([machine, *steps])
        found = await self.run_one(machine)
        if found.status != Status.PASSED:
            return
        platform = found.figures["platform"]
        steps = [step for step in steps if not (step.gpu_only and platform == "tpu")]
        self._report.expect([machine, *steps])
        slots = asyncio.Semaphore(_at_once(platform))

        async def in_a_slot(step: Step) -> None:
            async with slots:
                await self.run_one(step)

        await asyncio.gather(*(in_a_slot(step) for step in steps if step.shares_device))
        for step in steps:
            if not step.shares_device:
                await self.run_one(step)

    async def run_one(self, step: Step) -> Outcome:
        """Runs a step if there is time, and reports how it ended."""
        outcome = await self._within_limit(step)
        outcome = outcome._replace(figures=outcome.figures | self._ratios(step, outcome.figures))
        self._report.add(step, outcome)
        return outcome

    async def _within_limit(self, step: Step) -> Outcome:
        left, limit = self._deadline - time.monotonic(), self._patience * step.seconds
        if left <= 0:
            return Outcome(Status.NO_TIME, 0, {})
        say = partial(self._report.say, step.name)
        say("started")
        context = {**self._context, "name": step.name}
        limited = replace(step, seconds=min(left, limit))
        try:
            return await run_step(limited, context, self._environment, say)
        except TimeoutError:
            if left < limit:
                return Outcome(Status.NO_TIME, left, {})
            return Outcome(Status.FAILED, limit, {}, f"It was killed after {limit:.0f} seconds.")

    def _ratios(self, step: Step, figures: Figures) -> Figures:
        ratios = {}
        for name, figure, baseline in step.ratios:
            earlier = self._report.outcomes.get(baseline)
            if figure in figures and earlier and figure in earlier.figures:
                ratios[name] = figures[figure] / earlier.figures[figure]
        return ratios


def _at_once(platform: str) -> int:
    """Returns how many untimed steps run together. A TPU takes only one process."""
    if platform != "gpu":
        return 1
    return max(1, min(_MOST_AT_ONCE, (os.cpu_count() or 1) // _CORES_A_STEP))
