"""An engine that resigns, but at some moves commits the fault named by its first argument.

It starts a child, and adds both their process ids to the file named by its second. Its third has a
character for each `genmove` of all its starts, `x` for a fault, and the last one repeats.
"""

import os
import sys
import time

fault, ids, plan = sys.argv[1:]
quiet = [(os.POSIX_SPAWN_CLOSE, 0), (os.POSIX_SPAWN_CLOSE, 1)]
child = os.posix_spawnp("sleep", ["sleep", "600"], os.environ, file_actions=quiet)
with open(ids, "a") as file:
    print(os.getpid(), child, file=file)


def is_faulty():
    with open(f"{ids}.moves", "a") as moves:
        moves.write(".")
        return plan[: moves.tell()][-1] == "x"


print("Welcome to the faulty engine.", flush=True)
for line in sys.stdin:
    if line == "quit\n":
        break
    if fault == "other size" and line.startswith("boardsize"):
        print("? unacceptable size\n", flush=True)
    elif not line.startswith("genmove"):
        print("=\r\n\r", flush=True)
    elif not is_faulty():
        print("= Resign\n", flush=True)
    elif fault == "hangs":
        time.sleep(600)
    elif fault == "dies":
        sys.exit("out of cheese")
    else:
        print({"cheats": "= C3", "refuses": "? no"}[fault], end="\n\n", flush=True)
