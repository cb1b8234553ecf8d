"""An engine that passes, until it commits the fault named by its first argument.

It starts a child, and adds both their process ids to the file named by its second.
"""

import os
import subprocess
import sys
import time

fault, ids = sys.argv[1:]
child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
with open(ids, "a") as file:
    print(os.getpid(), child.pid, file=file)

print("Welcome to the faulty engine.", flush=True)
for line in sys.stdin:
    if not line.startswith("genmove"):
        print("=\r\n\r", flush=True)
    elif fault == "hangs":
        time.sleep(600)
    elif fault == "dies":
        sys.exit("out of cheese")
    else:
        print({"cheats": "= C3", "refuses": "? no", "resigns": "= Resign"}[fault], end="\n\n")
        sys.stdout.flush()
