"""Runs one step in a process of its own, and outlives its crash or its hang."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.gpu_check.step import Outcome, Status, Step

_SECONDS_TO_DIE = 3  # a process that waits on a hung device may ignore even SIGKILL
_LONGEST_LINE = 2**28  # XLA can print a whole program in an error


async def run_step(
    step: Step,
    context: Mapping[str, Any],
    environment: Mapping[str, str],
    say: Callable[[str], None],
) -> Outcome:
    """Runs the step with these fields of its `Context`, and passes on each line that it prints.

    Raises:
        TimeoutError: if it took longer than `step.seconds`, and was killed.
    """
    began, last_line = time.monotonic(), ""
    answer_file = Path(context["scratch"], f"{step.name}.json")
    request = {"function": step.function, "arguments": step.arguments, "context": context}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-u", "-m", "benchmarks.gpu_check.worker"),
        *(json.dumps(request), answer_file),
        env=_environment(step, environment),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        limit=_LONGEST_LINE,
    )
    assert process.stdout
    try:
        async with asyncio.timeout(step.seconds):
            async for line in process.stdout:
                last_line = line.decode(errors="replace").rstrip()[:500]
                say(last_line)
            status = await process.wait()
    finally:
        with suppress(ProcessLookupError, TimeoutError):
            process.kill()
            await asyncio.wait_for(process.wait(), _SECONDS_TO_DIE)

    seconds = time.monotonic() - began
    answer = json.loads(answer_file.read_text()) if answer_file.exists() else {}
    if status == step.exit_status and "error" not in answer:
        return Outcome(Status.PASSED, seconds, answer.get("figures", {}))
    crash = f"Its process ended with status {status}. {last_line}"
    return Outcome(Status.FAILED, seconds, {}, answer.get("error", crash))


def _environment(step: Step, shared: Mapping[str, str]) -> dict[str, str]:
    environment = {**os.environ, **shared, **step.environment}
    flags = os.environ.get("XLA_FLAGS"), shared.get("XLA_FLAGS"), step.xla_flags
    environment["XLA_FLAGS"] = " ".join(filter(None, flags))
    if platforms := environment.get("JAX_PLATFORMS"):  # the CPU is the referee
        environment["JAX_PLATFORMS"] = platforms if "cpu" in platforms else f"{platforms},cpu"
    if step.shares_device:
        environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return environment
