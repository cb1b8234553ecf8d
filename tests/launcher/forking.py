"""The launcher, with each call of `gcloud` a fork into the stand-in, and not a new Python."""

import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import stand_in

run_program = subprocess.run


def run(command, **options):
    if command[0] != "gcloud":
        return run_program(command, **options)
    sys.stdout.flush()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if not (child := fork()):
            be_gcloud(command[1:], out, err)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, code, out.read(), err.read())


def fork():
    """Holds signals back, as Python would swallow a KeyboardInterrupt in its hooks of a fork."""
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    child = os.fork()
    signal.pthread_sigmask(signal.SIG_SETMASK, usual)
    return child


def be_gcloud(words, out, err):
    code = 1
    try:
        os.dup2(out.fileno(), 1)
        os.dup2(err.fileno(), 2)
        os.closerange(3, 256)  # the launcher's lock is among them
        code = stand_in.main(Path(os.environ["CLOUD"]), words) or 0
        sys.stdout.flush()
    except (SystemExit, Exception) as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(code)


subprocess.run = run
sys.path.insert(0, os.getcwd())
runpy.run_module("experiments.tpu", run_name="__main__")
