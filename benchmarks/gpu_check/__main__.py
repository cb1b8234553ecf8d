"""Checks that zerojax is right, fast and able to learn on this machine's GPU or TPU."""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.gpu_check.report import Report
from benchmarks.gpu_check.stage import Stage
from benchmarks.gpu_check.stages import MACHINE, STAGES, chosen
from benchmarks.gpu_check.step import Step
from benchmarks.gpu_check.wheels import unpack_missing

ROOT = Path(__file__).parents[2]
SECONDS = 525  # a stage's deadline, which leaves time to clean up within nine minutes
REHEARSAL_PATIENCE = 5  # a rehearsal must not fail because its CPU is busy
REHEARSAL_ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",
    "JAX_NUM_CPU_DEVICES": "2",  # one stands in for the accelerator
    "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m benchmarks.gpu_check", description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(STAGES)}; by default all")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--steps", nargs="*", default=[], help="run only these")
    parser.add_argument("--overrides", nargs="*", default=[], help="key=value, for go9_gpu")
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, at tiny sizes")
    options = parser.parse_args()
    options.stages = options.stages or list(STAGES)
    if not set(options.stages) <= set(STAGES):
        parser.error(f"choose stages from {', '.join(STAGES)}")
    known = [step.name for stage in options.stages for step in STAGES[stage]]
    if not set(options.steps) <= set(known):
        parser.error(f"choose steps from {', '.join(known)}")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "log.txt").touch()
    except OSError as error:
        parser.error(f"cannot write in {options.out}: {error.strerror}")
    return options


def run_stage(name: str, steps: list[Step], options: argparse.Namespace) -> Report:
    settings = {
        "rehearsal": options.rehearse,
        "overrides": options.overrides,
        "xla_flags": os.environ.get("XLA_FLAGS", ""),
    }
    report = Report(name, options.out, settings)
    with tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as scratch:
        site = Path(scratch, "site")
        if unpacked := unpack_missing(ROOT / "build" / "wheels", site):
            report.say("wheels", f"unpacked {len(unpacked)} that this Python lacks")
        paths = filter(None, (str(ROOT), str(site), os.environ.get("PYTHONPATH")))
        environment = {"PYTHONPATH": os.pathsep.join(paths)}
        if "JAX_COMPILATION_CACHE_DIR" not in os.environ:  # steps share programs and autotuning
            environment["JAX_COMPILATION_CACHE_DIR"] = str(Path(scratch, "cache"))
        context = {
            "scratch": scratch,
            "out": str(options.out),
            "rehearsal": options.rehearse,
            "overrides": options.overrides,
        }
        patience = 1
        if options.rehearse:
            environment |= REHEARSAL_ENVIRONMENT
            patience = REHEARSAL_PATIENCE
        asyncio.run(Stage(report, context, environment, SECONDS, patience).run(MACHINE, steps))
    return report


def main() -> int:
    options, reports = parse(), []
    # As an exception, so that the running steps are killed and the scratch folder is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for name in options.stages:
        if steps := chosen(name, options.steps, rehearsal=options.rehearse):
            reports.append(run_stage(name, steps, options))
    for report in reports:
        print(f"\n{report.table()}", end="")
    return 0 if all(report.passed for report in reports) else 1


if __name__ == "__main__":
    sys.exit(main())
