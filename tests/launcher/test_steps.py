"""The launcher's single steps, against the stand-in gcloud."""

import shlex
import shutil
import subprocess

import pytest

from experiments.tpu.needs import needed

SLICE = ("t", "--type=v5litepod-16")
TRAIN = ("t", "go9", "--out=gs://bucket/run")


def describe(folder):
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40"]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def git_add(checkout, name, text=""):
    (checkout / name).write_text(text)
    subprocess.run(["git", "add", name], cwd=checkout, check=True)


@pytest.fixture
def installed(cloud):
    cloud.launch("create", *SLICE)
    cloud.launch("install", "t")
    return cloud


def test_a_run_from_create_to_delete(cloud):
    cloud.gcloud("create", "t-2", "--accelerator-type=v4-8", "--version=any")
    place, cloud.place = cloud.place, ()  # gcloud's defaults
    said = cloud.launch("create", *SLICE, "--spot", "--create-flag=--network=lab")
    cloud.place = place
    assert "costs money" in said
    assert "delete t --zone=us-west4-a --project=lab" in said
    assert {"--spot", "--version=v2-alpha-tpuv5-lite", "--network=lab"} < {
        *cloud.calls("create")[1]
    }
    assert "exists" in cloud.launch("create", *SLICE, code=2)
    assert "`install` it first" in cloud.launch("start", *TRAIN, code=2)
    assert "No run has started" in cloud.launch("logs", "t", code=2)

    cloud.plan(["wait"])
    cloud.launch("install", "t")
    cloud.launch("start", *TRAIN)
    assert "worker 0: running\nworker 1: running" in cloud.launch("status", "t")
    follower = cloud.begin("logs", "t")
    assert follower.stdout.readline() == "[1] progress of start 1\n"
    cloud.finish()
    said = cloud.end(follower)
    assert "[1] saved" in said
    assert "progress" not in said
    assert "worker 1: exited with 0" in cloud.launch("status", "t")

    assert "costs money" not in cloud.launch("delete", "t")
    assert "There is no TPU t " in cloud.launch("delete", "t", code=2)
    assert [path.name for path in cloud.tpu.parent.iterdir()] == ["t-2"]


def test_workers_get_the_tracked_files_as_they_are_on_disk(installed, checkout):
    copy = installed.tpu / "1" / "zerojax" / "checkout"
    commit = describe(checkout)
    assert describe(copy) == commit

    git_add(checkout, "a new $file\n.yaml", "new")
    (checkout / ".env").write_text("TOKEN=1")
    assert "does not track them: .env" in installed.launch("install", "t")
    assert describe(copy) == f"{commit}-dirty"

    (checkout / "edited").write_text("edited")
    (checkout / "secret.json").write_text("ignored")
    (checkout / "removed").unlink()
    installed.launch("install", "t")
    names = {".git", ".gitignore", "configs", "experiments", "pyproject.toml"}
    assert {path.name for path in copy.iterdir()} == names | {"edited", "a new $file\n.yaml"}
    assert (copy / "edited").read_text() == "edited"
    assert describe(copy) == f"{commit}-dirty"


def test_a_run_keeps_its_libraries_from_launch_to_launch(installed):
    installed.launch("start", *TRAIN)
    installed.until(lambda: len([*installed.tpu.glob("*/zerojax/run/exit")]) == 2)
    installed.release("jax==2.0")
    installed.launch("install", "t")
    installed.launch("start", *TRAIN[:2], "--out=gs://bucket/another")
    installed.until(lambda: len([*installed.tpu.glob("*/zerojax/run/exit")]) == 2)
    assert installed.libraries() == ["jax==2.0"] * 2
    assert "Delete it to take new ones" in installed.launch("start", *TRAIN)
    assert installed.libraries() == ["jax==1.0"] * 2


def test_a_runs_needs_are_followed_through_bases_and_imports(tmp_path):
    wanted = {
        "my.yaml": "base: configs/base.yaml # not unused:Game\ndata: {path: 'a.csv, records'}",
        "configs/base.yaml": "base: go9\nenv:\n  name: games.nim:Nim\n",
        "configs/go9.yaml": "",
        "games/__init__.py": "",
        "games/nim.py": "import jax, helper\nfrom . import rules\nfrom .deep.er import x",
        "games/rules.py": "from games import nim",
        "games/deep/er.py": "",
        "helper.py": "",
        "net.py": "",
        "a.csv": "",
        "records/old/1.sgf": "",
        "first.agent": "",
    }
    others = {"unused.py": "", "games/other.py": "", "records/.DS_Store": "", ".env": ""}
    for name, text in (wanted | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    overrides = ["network.name=net:Net", "run.init_from=first.agent", "data.demos=gs://b/demos"]
    assert needed(tmp_path, tmp_path / "my.yaml", overrides) == {tmp_path / x for x in wanted}


def test_arguments_arrive_as_typed(installed, checkout, as_typed):
    overrides = [
        "a=two  spaces ",
        "b='single' \"double\" it's",
        "c=$HOME ${oc.env:WORKER} $(touch hit) `touch hit`; touch hit",
        "d=one\ntwo\n",
        "e=\\n \\ * ~ ! # % & | é 碁",
        "f=",
    ]
    out = "gs://bucket/a b'$(touch hit)"
    git_add(checkout, "my $config.yaml")
    source = str(checkout / "my $config.yaml")
    installed.launch("start", "t", source, *overrides[:2], "--out", out, *overrides[2:])
    installed.launch("logs", "t")
    for worker in range(2):
        arrived = (installed.folder / f"arguments-{worker}").read_text().split("\0")[:-1]
        assert arrived == ["train", "./my $config.yaml", *overrides, "--out", out]
    assert not list(installed.folder.parent.rglob("hit"))


def test_a_run_starts_once_and_gets_one_sigterm(installed):
    """The second SIGTERM would end it without saving."""
    installed.plan(["wait"])
    (installed.folder / "repeat").touch()
    racers = [installed.begin("start", *TRAIN) for _ in range(2)]
    assert max(racer.wait(60) for racer in racers) > 0
    installed.until(lambda: 0 not in installed.count("starts"))
    assert "A run is going" in installed.launch("start", *TRAIN, code=2)
    assert "A run is going" in installed.launch("install", "t", code=2)
    assert "The run was stopped" in installed.launch("stop", "t")
    assert installed.count("starts") == installed.count("terms") == [1, 1]
    assert "No run is going" in installed.launch("stop", "t")

    installed.plan(["0"])  # over before gcloud repeats the command
    installed.launch("start", *TRAIN)
    assert "progress of start 2" in installed.launch("logs", "t")
    assert installed.count("starts") == [2, 2]


def test_kill_ends_a_stuck_run_and_half_an_install_starts_none(installed):
    installed.set_zerojax('trap "" TERM; echo >>"$CLOUD/starts-$WORKER"; exec sleep 100')
    installed.launch("start", *TRAIN)
    installed.until(lambda: installed.count("starts") == [1, 1])
    assert "[0] Exited with 137" in installed.launch("stop", "t", "--kill")

    installed.set_uv("echo No solution found >&2; exit 1")
    assert "No solution found" in installed.launch("install", "t", code=1)
    assert "Install again" in installed.launch("start", *TRAIN, code=1)


def test_a_dry_run_prints_the_calls_that_a_real_one_makes(cloud):
    words = ("run", *TRAIN, "a=b 'c'", *SLICE[1:])
    printed = [shlex.split(line) for line in cloud.launch(*words, "--dry-run").splitlines()]
    assert "zerojax-worker.sh stop" in cloud.launch("stop", "t", "--dry-run")
    assert "tpu-vm delete t" in cloud.launch("delete", "t", "--dry-run")
    assert not cloud.calls()

    cloud.launch(*words)
    for verb in ("create", "delete"):
        assert [call[1:] for call in printed if call[4] == verb] == cloud.calls(verb)
    assert {call[4] for call in printed} == {call[3] for call in cloud.calls()}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("t", "go9", "--out=runs/go9", "--spot"), "not in a bucket"),
        (("t", "go9", "--out=runs/go9", "--shared-disk"), "absolute path"),
        (("t", "go99", "--out=gs://b/r"), "neither a preset nor"),
        (("t", "secret.yaml", "--out=gs://b/r"), "needs secret.yaml, and"),
        ((*TRAIN, "env.name=nim:Nim"), "needs nim.py, and"),
        (TRAIN, "needs zerojax/new.py, and"),
        ((*TRAIN, "seed"), "KEY=VALUE"),
        ((*TRAIN, "--type=v5e-8"), "v5litepod-8"),
        ((*TRAIN, "--retries=-1"), "whole number"),
        (("root@t; ls", *TRAIN[1:]), "lower-case letters"),
    ],
)
def test_bad_input_creates_nothing(cloud, checkout, words, complaint):
    (checkout / "zerojax").mkdir()
    for name in ("secret.yaml", "nim.py", "zerojax/new.py"):
        (checkout / name).touch()
    assert complaint in cloud.launch("run", SLICE[1], *words, code=2)
    assert not cloud.calls("create")


def test_gcloud_errors_are_explained(cloud, as_typed):
    cloud.fail("create", "Quota limit 'TPUV5s' has been exceeded.", "There is no more capacity")
    assert "Ask for more TPU quota" in cloud.launch("run", *TRAIN, SLICE[1], code=1)
    assert "another zone" in cloud.launch("create", *SLICE, code=1)
    said = cloud.launch("create", *SLICE, "--create-flag=--preemptable", code=1)
    assert "unrecognized arguments: --preemptable" in said

    shutil.rmtree(cloud.folder / "laptop")
    cloud.env["PATH"] = str(cloud.folder / "laptop")
    assert "gcloud is not on PATH" in cloud.launch("status", "t", code=2)
