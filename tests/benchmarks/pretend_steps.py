"""Steps that need no device, and end in each way that a real one can."""

import os
import signal
import time


def machine(context, platform):
    return {"platform": platform}


def measures(context, speed):
    print("measuring")
    return {"speed": speed, "flags": os.environ["XLA_FLAGS"]}


def raises(context):
    raise ValueError("a | wrong\nanswer")


def dies(context):
    print("last words")
    os.kill(os.getpid(), signal.SIGKILL)


def hangs(context):
    time.sleep(3600)


def meets(context, other):
    """Returns only if the other step runs at the same time."""
    context.run_folder().touch()
    while not context.run_folder(other).exists():
        time.sleep(0.01)
    return {"preallocates": os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"]}
