import signal
import subprocess
import sys

# Forks before JAX has any thread, so that each case costs no new import.
CASES = """
import os, signal, sys
from zerojax.runtime.signals import deferred_signals

for case in sys.argv[1:]:
    if not os.fork():
        signal.signal(signal.SIGHUP, signal.SIG_IGN if "nohup" in case else signal.SIG_DFL)
        with deferred_signals() as signalled:
            for name in case.removeprefix("nohup").split():
                signal.raise_signal(signal.Signals["SIG" + name])
            print("saved" if signalled() else "went on", end=" ", flush=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_every_ordinary_signal_waits_for_the_save():
    expected = {
        "HUP": f"saved -{signal.SIGHUP}",
        "TERM HUP TERM": f"saved -{signal.SIGTERM}",
        "TERM INT": f"saved -{signal.SIGTERM}",
        "USR1": f"saved -{signal.SIGUSR1}",
        "nohup HUP": "went on 0",
    }
    said = subprocess.check_output([sys.executable, "-c", CASES, *expected], text=True)
    assert said.splitlines() == list(expected.values())
