"""Real processes, on a network of their own: it has only loopback, so nothing can leave it."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.helpers import ROOT, missing, require_program

PATIENCE = 600  # seconds, so that a hang fails its test; no measure of speed
BUCKETS = "http://127.0.0.1:9023"
CLIENTS = {
    "JAX_NUM_CPU_DEVICES": "2",
    "PYTHONPATH": str(ROOT),
    # gcsfs deletes in batches, as it does in production, only if the URL holds this name.
    "STORAGE_EMULATOR_HOST": f"{BUCKETS}/storage.googleapis.com",
    "FSSPEC_GS_TOKEN": "anon",
    "NO_GCE_CHECK": "true",
    "TENSORSTORE_GCS_HTTP_URL": BUCKETS,
    "TENSORSTORE_GCS_HTTP_VERSION": "1.1",
    "TENSORSTORE_GCS_BACKEND": "gcs",
    "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
}
# Gloo listens on the address of the host's name. 0x8914 sets an interface's flags; 1 is "up".
SET_UP = """
import fcntl, os, socket, struct, sys
socket.sethostname("localhost")
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


class Process:
    def __init__(self, command, environment, logs):
        self._out, self._err = logs.with_suffix(".out"), logs.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(command, env=environment, stdout=out, stderr=err)

    def result(self):
        """The exit code, standard output and standard error."""
        return self.popen.wait(PATIENCE), self._out.read_text(), self._err.read_text()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.popen.poll() is None, self._err.read_text()
            assert time.monotonic() < deadline
            time.sleep(0.02)


class Island:
    """The network, held open by the buckets' server."""

    def __init__(self, folder):
        self.folder, self.store, self.started = folder, folder / "store", []
        self.store.mkdir()
        self._ports = itertools.count(8476)
        user = ["--map-root-user"] if os.geteuid() else []
        command = [require_program("unshare"), "--net", "--uts", *user, sys.executable, "-c"]
        command += [SET_UP, Path(__file__).with_name("bucket_server.py"), self.store, "9023"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        if self.server.stdout.readline() != "ready\n":
            missing("no network namespaces here")
        user = ["--user", "--preserve-credentials"] if user else []
        self._enter = [require_program("nsenter"), "-t", str(self.server.pid), "-n", "-u", *user]

    def python(self, *arguments, **environment):
        """Starts Python. A variable given as None is unset."""
        merged = os.environ | CLIENTS | environment
        merged = {k: x for k, x in merged.items() if x is not None and "proxy" not in k.lower()}
        command = [*self._enter, sys.executable, *map(str, arguments)]
        self.started.append(Process(command, merged, self.folder / str(len(self.started))))
        return self.started[-1]

    def pair(self, *arguments, **environment):
        """The same command, as two hosts."""
        keys = self.keys()
        return [self.python(*arguments, *keys(process), **environment) for process in range(2)]

    def keys(self):
        shared = [
            f"distributed.coordinator=127.0.0.1:{next(self._ports)}",
            "distributed.processes=2",
        ]
        return lambda process: [*shared, f"distributed.process_id={process}"]

    def objects(self, prefix):
        """The files that hold the objects under gs://PREFIX, by the rest of their names."""
        names = {unquote(path.name): path for path in self.store.iterdir()}
        return {n.removeprefix(prefix): path for n, path in names.items() if n.startswith(prefix)}


@pytest.fixture(scope="session")
def island(tmp_path_factory):
    island = Island(tmp_path_factory.mktemp("island"))
    yield island
    for popen in [*(process.popen for process in island.started), island.server]:
        popen.kill()
        popen.wait()
