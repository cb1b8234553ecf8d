import compileall
import json
import os
import py_compile
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.launcher import stand_in

ROOT = Path(__file__).parents[2]
PLACE = ("--zone=us-west4-a", "--project=lab")
AS_TYPED, FORKING = ("-m", "experiments.tpu"), (Path(__file__).with_name("forking.py"),)

# The workers' image. Its installers download nothing, and leave $CLOUD/zerojax as the command.
IMAGE = {
    "hostname": 'echo "t1v-n-0a1b-w-$WORKER"',
    "setsid": f'echo $$ >>~/sessions; exec {shutil.which("setsid")} "$@"',
    "python3": '[[ $* == "-m pip install "*" --target tools uv" ]] || exit 9\n'
    'mkdir -p tools/bin; ln -s "$CLOUD/bin/uv" tools/bin/uv',
    "uv": """
[[ $1 != venv ]] || { mkdir -p venv/bin; ln -s /bin/false venv/bin/python; exit; }
[[ $2 != freeze ]] || exec cat venv/libraries
[[ ${!#} == "./checkout[tpu]" && -e checkout/pyproject.toml ]] || exit 9
[[ $* =~ --constraint\\ ([^ ]+) ]] && pin=$(<"${BASH_REMATCH[1]}")
echo "${pin:-$(<"$CLOUD/newest-$WORKER")}" >venv/libraries
ln -sf "$CLOUD/zerojax" venv/bin/zerojax""",
}
# Start N on worker W does what line N of `plan-W` says, or its last line: exit with a code, or
# `wait` for the file `finish`. It notes its arguments and every SIGTERM. Only worker 1 talks.
FAKE_ZEROJAX = """
cd "$CLOUD"
trap 'echo >>"terms-$WORKER"; sleep 0.3; exit 143' TERM
printf '%s\\0' "$@" >"arguments-$WORKER"
echo >>"starts-$WORKER"
start=$(wc -l <"starts-$WORKER")
[[ $WORKER != 1 ]] || echo "progress of start $start"
step=$(head -n "$start" "plan-$WORKER" | tail -n 1)
[[ $step == wait ]] || exit "$step"
until [[ -e finish ]]; do sleep 0.1; done
[[ $WORKER != 1 ]] || echo "saved"
"""


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)  # a bash may still be reading it
    path.write_text(f"#!/usr/bin/env bash\n{body}\n")
    path.chmod(0o755)


class Cloud:
    """The stand-in cloud, and the launcher of one checkout aimed at it."""

    def __init__(self, folder, checkout):
        self.folder, self.checkout, self.launched = folder, checkout, []
        self.place, self.program = PLACE, FORKING
        self.tpu = folder / "tpus" / "t"
        compiled = py_compile.compile(stand_in.__file__, str(folder / "gcloud.pyc"))
        gcloud = shlex.join([sys.executable, "-IS", compiled])
        script(folder / "laptop" / "gcloud", f'exec {gcloud} "$@"')
        for name, body in IMAGE.items():
            script(folder / "bin" / name, body)
        self.set_zerojax(FAKE_ZEROJAX)
        self.plan(["0"])
        self.release("jax==1.0")
        (folder / "calls").touch()
        self.env = os.environ | {
            "CLOUD": str(folder),
            "PATH": f"{folder / 'laptop'}:{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(folder / "cache"),
            "XDG_STATE_HOME": str(folder / "state"),
        }

    def set_zerojax(self, body):
        script(self.folder / "zerojax", body)

    def set_uv(self, body):
        script(self.folder / "bin" / "uv", body)

    def plan(self, first, second=None):
        for worker, steps in enumerate((first, second or first)):
            (self.folder / f"plan-{worker}").write_text("\n".join(steps) + "\n")

    def release(self, first, second=None):
        """The newest version of the one library, as each worker sees it."""
        for worker, pin in enumerate((first, second or first)):
            (self.folder / f"newest-{worker}").write_text(pin)

    def libraries(self):
        return [path.read_text().strip() for path in self.tpu.glob("*/zerojax/venv/libraries")]

    def fail(self, verb, *errors):
        stand_in.write(self.folder / f"fail-{verb}", "\n".join(errors))

    def begin(self, *words):
        """-S leaves the launcher only the standard library."""
        pace = ["--poll=0.1"] if words[0] in ("run", "logs", "stop") else []
        launcher = [sys.executable, "-S", *self.program]
        command = [*launcher, words[0], *pace, *self.place, *words[1:]]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.launched.append(subprocess.Popen(command, cwd=self.checkout, env=self.env, **pipes))
        return self.launched[-1]

    def end(self, launcher, code=0, seconds=60):
        said = launcher.communicate(timeout=seconds)[0]
        assert launcher.returncode == code, said
        assert "\nTraceback" not in f"\n{said}"
        return said

    def launch(self, *words, code=0):
        return self.end(self.begin(*words), code)

    def gcloud(self, *words):
        command = ["gcloud", "compute", "tpus", "tpu-vm", *words, *PLACE, "--quiet"]
        subprocess.run(command, env=self.env, check=True)

    def calls(self, verb=None):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [words for words in calls if verb is None or words[3:4] == [verb]]

    def count(self, name):
        """Of `starts` or `terms`, on each worker."""
        paths = [self.folder / f"{name}-{worker}" for worker in range(2)]
        return [len(path.read_text()) if path.exists() else 0 for path in paths]

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def until_followed(self, starts):
        """Until the launcher has had an answer from this start."""
        self.until(lambda: self.count("starts") == [starts] * 2)
        looks = len(self.calls("ssh"))
        self.until(lambda: len(self.calls("ssh")) > looks + 1)

    def preempt(self, state="PREEMPTED"):
        stand_in.set_state(self.tpu, state)
        stand_in.power_off(self.tpu)

    def finish(self):
        (self.folder / "finish").touch()


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A small one that holds the launcher."""
    root = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "experiments" / "tpu", root / "experiments" / "tpu")
    (root / "configs").mkdir()
    for name in ("configs/go9.yaml", "pyproject.toml", "edited", "removed"):
        (root / name).write_text("committed")
    (root / ".gitignore").write_text("secret*\n__pycache__/\n")
    identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    commands = f"git init -q --template= && git add . && git {identity} commit -qm first"
    subprocess.run(commands, shell=True, cwd=root, check=True)
    compileall.compile_dir(root / "experiments", quiet=1)
    return root


@pytest.fixture
def checkout(repository, tmp_path):
    return shutil.copytree(repository, tmp_path / "my checkout")


@pytest.fixture
def as_typed(cloud):
    """The launcher starts as its users start it, and finds gcloud on PATH."""
    cloud.program = AS_TYPED


@pytest.fixture
def cloud(tmp_path, checkout):
    if sys.platform != "linux":
        pytest.skip("the stand-in's workers need Linux")
    (tmp_path / "cloud").mkdir()
    cloud = Cloud(tmp_path / "cloud", checkout)
    yield cloud
    for launcher in cloud.launched:
        launcher.kill()
        launcher.communicate()
    for tpu in cloud.folder.glob("tpus/*"):
        stand_in.power_off(tpu)
