"""Sends a study's runs to Slurm as an array of jobs, through submitit."""

import logging
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zerojax.errors import InputError, check_range, needing, unknown

log = logging.getLogger("zerojax")

_MINUTES = 240
_MOST_TIMEOUTS = 100
# A job is one process, which submitit signals, and whose log we name.
_OURS = ("array", "error", "nodes", "ntasks", "ntasks-per-node", "output", "signal")


@dataclass(frozen=True)
class Launcher:
    """Where a study's runs go, each as a job of its own.

    Attributes:
        name: `slurm`, or `local` for processes on this machine's CPU.
        jobs: the most that run at once. By default 256 on Slurm, and one here.
        sbatch: options of `sbatch`, such as `partition=gpu` or `exclusive`. `time` is in minutes.
    """

    name: str
    jobs: int | None = None
    sbatch: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.name not in ("slurm", "local"):
            raise unknown("launcher", self.name, ("slurm", "local"))
        if self.jobs is not None:
            check_range("The number of jobs", self.jobs, 1, 100_000)
        self._options()
        with needing("slurm"):
            import submitit  # noqa: F401
        if self.name == "slurm" and not shutil.which("sbatch"):
            raise InputError("sbatch is not on PATH. Run this on a login node of the cluster.")

    def check_folder(self, path: str) -> None:
        if "://" in path or "%" in path or not path.isprintable():
            raise InputError(
                f"Jobs cannot keep their logs in {path!r}. Give a folder on a disk that all nodes "
                "share, with no % or line break in its path."
            )

    def run(self, commands: Sequence[Sequence[str]], logs: Path) -> list[Path]:
        """Runs `zerojax` with each list of arguments, and waits. Returns each job's log."""
        import submitit

        options, at_once = self._options(), self.jobs or (256 if self.name == "slurm" else 1)
        timeouts = {f"{self.name}_max_num_timeout": _MOST_TIMEOUTS}
        executor = submitit.AutoExecutor(logs, self.name, **timeouts)
        executor.update_parameters(
            name="zerojax",
            timeout_min=int(options.pop("time", _MINUTES)),
            stderr_to_stdout=True,
            slurm_array_parallelism=at_once,
            slurm_additional_parameters=options,
        )
        # The local executor has no queue, and starts all that it is given.
        step, ended = (len(commands) or 1) if self.name == "slurm" else at_once, []
        for first in range(0, len(commands), step):
            try:
                jobs = executor.submit_array([Job(x) for x in commands[first : first + step]])
            except submitit.core.utils.FailedJobError as error:
                raise InputError(f"Slurm refused the jobs. {error}") from error
            _wait(jobs, logs, self.name)
            ended += jobs
        return [job.paths.stdout for job in ended]

    def _options(self) -> dict[str, str | bool]:
        options: dict[str, str | bool] = {}
        for text in self.sbatch:
            if not (found := re.fullmatch(r"(?:--)?([a-z][a-z-]*)(?:=([ -~]+))?", text)):
                raise InputError(f"{text!r} is no option of sbatch. Write one as partition=gpu.")
            if found[1] in _OURS:
                raise InputError(f"sbatch's --{found[1]} is set for you. Leave it out.")
            if found[1] == "time" and not re.fullmatch(r"[1-9]\d{0,6}", found[2] or ""):
                raise InputError(f"Give a job's time in whole minutes, as time=240, not {text}.")
            options[found[1]] = found[2] or True
        return options


def _wait(jobs: Sequence[Any], logs: Path, launcher: str) -> None:
    """It reads no job's result, which is a pickle: the study's folder has all that is needed."""
    array = jobs[0].job_id.partition("_")[0]
    log.info(f"Submitted job {array}, of {len(jobs)} tasks. Their logs are in {logs}.")
    try:
        for job in jobs:
            job.wait()
    except KeyboardInterrupt:
        if launcher == "slurm":
            log.warning(f"The jobs go on, and write the report. To stop them: scancel {array}")
        raise


class Job:
    """Runs `zerojax` in a process of its own, since submitit takes over this one's signals."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments, self._child = arguments, 0

    def __call__(self) -> None:
        command = [sys.executable, "-P", "-m", "zerojax", *self.arguments]
        self._child = os.posix_spawn(sys.executable, command, os.environ)
        status, self._child = os.waitpid(self._child, 0)[1], 0
        if os.waitstatus_to_exitcode(status) == -signal.SIGTERM:
            time.sleep(600)  # Slurm will requeue or kill this job. To return would call it done.

    def checkpoint(self) -> Any:
        """submitit calls this at a preemption or a time limit. The run saves, and is requeued."""
        from submitit.helpers import DelayedSubmission

        if self._child:
            with suppress(ProcessLookupError, ChildProcessError):  # it has just ended
                os.kill(self._child, signal.SIGTERM)
                os.waitpid(self._child, 0)
        return DelayedSubmission(Job(self.arguments))
