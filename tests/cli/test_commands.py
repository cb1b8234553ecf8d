"""The command line, in real processes."""

import json
import signal
import subprocess
import sys
import time

import pytest

import zerojax
from tests.helpers import COMMAND, ROOT, TINY, command, optimising, rows, tiny


def zerojax_command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def as_json(*arguments, **options):
    done = zerojax_command(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_a_run_stopped_three_ways_ends_with_the_same_weights(tmp_path):
    longer, out = ("run.iterations=30", "run.checkpoint_every=7"), tmp_path / "stopped"
    expected = zerojax.train(tiny(*longer), tmp_path / "whole")["params_sha256"]
    train, metrics = ("train", "tic_tac_toe", *TINY, *longer, "--out", out), out / "metrics.jsonl"

    def ctrl_c_through_tee(process):
        process.stderr.close()
        process.send_signal(signal.SIGINT)

    def shutdown(process):
        process.terminate()
        process.send_signal(signal.SIGHUP)

    stops = {
        ctrl_c_through_tee: [130],
        shutdown: [-signal.SIGTERM, -signal.SIGHUP],
        subprocess.Popen.kill: [-signal.SIGKILL],
    }
    for turn, (stop, codes) in enumerate(stops.items(), 1):
        with subprocess.Popen([*COMMAND, *train], stderr=subprocess.PIPE, text=True) as process:
            while not metrics.exists() or metrics.read_text().count("\n") < 8 * turn - 6:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            stop(process)
            assert process.stderr.closed or "Traceback" not in process.stderr.read()
        assert process.returncode in codes
        assert turn == 3 or zerojax.info(out)["iteration"] == len(rows(out))
    assert zerojax.info(out)["iteration"] < 30
    assert json.loads(command(*train, "--json"))["params_sha256"] == expected
    assert [row["iteration"] for row in rows(out)] == list(range(1, 31))


@pytest.mark.long
def test_the_tic_tac_toe_preset_learns_and_can_be_judged(tmp_path):
    environment = {k: v for k, v in optimising().items() if k != "JAX_NUM_CPU_DEVICES"}
    done = zerojax_command("train", "tic_tac_toe", "--out", "a run", cwd=tmp_path, env=environment)
    assert "against random" in done.stderr
    file, match = tmp_path / "t.agent", ("random", "--games", 400, "--simulations", 0, "--json")
    assert json.loads(command("export", tmp_path / "a run", file, "--json"))["bytes"] < 500_000
    result = json.loads(command("match", file, *match))
    assert result["losses"] <= 2
    assert result["wins"] > 340


@pytest.mark.slow
def test_trains_a_game_from_the_current_folder(tmp_path):
    (tmp_path / "my_module.py").write_text((ROOT / "zerojax/envs/gomoku.py").read_text())
    game = (
        "env.name=my_module:Gomoku",
        "env.size=3",
        "env.options.connect=3",
        "network.name=resnet",
    )
    info = as_json(
        "train", "tic_tac_toe", *TINY, *game, "search.engine=mctx", "--out", "r", cwd=tmp_path
    )
    assert info["iteration"] == 6
    assert rows(tmp_path / "r")[-1]["game_length"] <= 9


def test_no_file_of_the_current_folder_runs_unless_it_is_named(tmp_path):
    for name in ("mine", "zstandard", "compression", "winreg", "yaml"):
        (tmp_path / f"{name}.py").write_text(f"print('{name} ran')")
    done = zerojax_command("--import", "mine", "info", "connect_four", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [x for x in done.stdout.splitlines() if x.endswith(" ran")] == ["mine ran"]


@pytest.mark.parametrize("side", ["--first", "--second"])
def test_plays_a_game_in_the_terminal(side):
    said = command("play", "connect_four", side, "--simulations", 20, input="9\n" + "1\n2\n7\n" * 9)
    assert said.count("not a legal move") >= 1
    assert (said.index("The agent plays") < said.index("Your move")) == (side == "--second")
    assert said.endswith("The agent wins.\n")


@pytest.mark.slow
def test_diagnoses_the_bundled_cartpole_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = json.loads(
        command(
            "diagnose", "cartpole", "--games", 0, "--horizon", 3, "--moves", "left,Right", "--json"
        )
    )
    assert (found["end_reason"], found["divergence_index"]) == ("horizon", None)
    assert found["real"]["rewards"] == pytest.approx(found["imagined"]["rewards"], abs=0.05)
    assert (tmp_path / "diagnosis" / "index.html").exists()


def test_prints_its_version():
    assert command("--version") == f"zerojax {zerojax.__version__}\n"


def test_lists_and_prints_configs():
    listed = [line.split()[0] for line in zerojax_command("presets").stdout.splitlines()]
    assert listed == list(zerojax.presets())
    assert [line for line in zerojax.presets().values() if not line.endswith(".")] == []
    done = zerojax_command("config", "hex", "search.simulations=7", "model.bins=5", "--json")
    assert json.loads(done.stdout)["search"]["simulations"] == 7
    assert "model.bins=5 has no effect: agent.name=alphazero learns no model" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train conect_four --out r", "Did you mean 'connect_four'"),
        ("train hex [bold]x=1 --out r", "[bold]x"),
        ("train hex --out s3://bucket/r", "URL"),
        ("eval connect_four --positions none.csv", "none.csv"),
        ("diagnose cartpole --horizon 0 --out d", "horizon"),
        ("info nothing", "Unknown agent"),
    ],
)
def test_bad_input_exits_2_and_makes_nothing(arguments, cause, tmp_path):
    done = zerojax_command(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())


def test_importing_starts_no_backend():
    # Setting the number of devices raises once a backend is running.
    script = (
        "import sys, zerojax, zerojax.cli.app; assert 'jax' not in sys.modules;"
        "[getattr(zerojax, name) for name in zerojax.__all__]; zerojax.search.muzero_policy;"
        "import jax; jax.config.update('jax_num_cpu_devices', 3); print(jax.device_count('cpu'))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"
