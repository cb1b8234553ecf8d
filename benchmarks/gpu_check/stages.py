"""The steps of each stage. What matters most comes first, since time may run out."""

import signal
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.gpu_check.step import Ratio, Step


def _step(name: str, check: str, *arguments: Any, **options: Any) -> Step:
    return Step(name, f"benchmarks.gpu_check.checks.{check}", arguments, **options)


MACHINE = _step("machine", "machine:describe", seconds=90)

_untimed = partial(_step, shares_device=True, seconds=180)
_untimed_repeat = partial(_untimed, rehearsed=False)
_deterministic = partial(_step, xla_flags="--xla_gpu_deterministic_ops=true")
_BOARD_GAMES = "tic_tac_toe", "connect_four", "othello", "hex", "gomoku"
_MINATAR = "asterix", "breakout", "freeway", "seaquest", "space_invaders"

RIGHT = (
    _untimed("rules_go", "agreement:rules", "go9_gpu"),
    _untimed("search_rounds", "agreement:search", "go9_small"),
    _untimed("updates_go", "agreement:updates", "go5", "network.dtype=float32"),
    _untimed_repeat("updates_bfloat16", "agreement:updates", "go5", "network.dtype=bfloat16"),
    _untimed_repeat("updates_muzero", "agreement:updates", "cartpole"),
    _untimed_repeat("rules_chess", "agreement:rules", "chess", "gardner_chess"),
    _untimed_repeat("rules_boards", "agreement:rules", *_BOARD_GAMES),
    _untimed_repeat("rules_chance", "agreement:rules", "backgammon", "play2048", "pig"),
    _untimed_repeat("rules_control", "agreement:rules", "cartpole", "pendulum"),
    _untimed_repeat("rules_minatar", "agreement:rules", *(f"minatar_{x}" for x in _MINATAR)),
    _untimed_repeat("search_one_at_a_time", "agreement:search", "go7", {"engine": "one_at_a_time"}),
    _untimed_repeat("search_puct", "agreement:search", "connect_four", {"policy": "puct"}),
    _untimed_repeat("search_muzero", "agreement:search", "connect_four_muzero"),
    _untimed_repeat("search_chance", "agreement:search", "play2048"),
    _untimed_repeat("trains_puct", "training:trains", "connect_four", "search.policy=puct"),
    _untimed_repeat("trains_muzero", "training:trains", "connect_four_muzero"),
    _untimed_repeat("trains_efficientzero", "training:trains", "cartpole_efficientzero"),
    _untimed_repeat("trains_stochastic_muzero", "training:trains", "play2048_muzero"),
    _untimed_repeat("trains_sampled", "training:trains", "pendulum"),
    _untimed_repeat("trains_three_players", "training:trains", "pig"),
    _untimed("trains_hosted", "training:trains", "gym"),
    _untimed_repeat("trains_dqn", "training:trains", "draft", "data.path=made-up"),
    _step("run", "training:short_run", rehearsed=False),
    _deterministic(
        "run_deterministic",
        "training:short_run",
        ratios=(Ratio("times_default", "frames_per_second", "run"),),
    ),
    _deterministic("run_killed", "training:killed_run", exit_status=-signal.SIGKILL),
    _deterministic(
        "run_resumed",
        "training:resumed_run",
        "run_killed",
        "run_deterministic",
        needs=("run_killed", "run_deterministic"),
    ),
)

_OF_MATMUL = Ratio("share_of_matmul", "tflops", "matmul")
_OF_PGX = Ratio("times_pgx", "frames_per_second", "pgx_recipe")
_OF_PRESET = Ratio("times_preset", "frames_per_second", "preset")
_like_pgx = partial(_step, ratios=(_OF_PGX, _OF_MATMUL))
_variant = partial(_step, ratios=(_OF_PRESET, _OF_MATMUL), optional=True, rehearsed=False)
_flag = partial(_variant, check="training:short_run", seconds=100, gpu_only=True)
_GRAPHS = "--xla_gpu_enable_command_buffer="

FAST = (
    _step("matmul", "speed:matmul"),
    _step("pgx_recipe", "speed:recipe", ratios=(_OF_MATMUL,)),
    _like_pgx("rounds", "speed:iterations"),
    _like_pgx("one_at_a_time", "speed:iterations", "search.engine=one_at_a_time", rehearsed=False),
    _like_pgx("mctx", "speed:iterations", "search.engine=mctx", rehearsed=False),
    _step("preset", "training:short_run", ratios=(_OF_MATMUL,)),
    _flag("async_dispatch", environment={"PJRT_GPU_ENABLE_ASYNC_DISPATCH": "1"}),
    # A loop goes into a CUDA graph only if all of its body can.
    _flag("graph_while", xla_flags=f"{_GRAPHS}+WHILE,+CONDITIONAL,+CONVOLUTION", rehearsed=True),
    _step("search_alone", "speed:search_alone"),
    _step("widths", "speed:networks", [64, 96, 128, 192, 256], [4096], optional=True),
    _step("batches", "speed:networks", [128], [256, 1024, 16384], optional=True, rehearsed=False),
    _variant("games_256", "training:short_run", "selfplay.games=256"),
    _variant("games_4096", "training:short_run", "selfplay.games=4096", "selfplay.steps=8"),
    _like_pgx(
        "float32", "speed:iterations", "network.dtype=float32", optional=True, rehearsed=False
    ),
    _flag("graph_convolution", xla_flags=f"{_GRAPHS}+CONVOLUTION"),
)

LEARNS = (
    _step("train", "learning:train", seconds=465),
    _step("export", "learning:export", "train", needs=("train",)),
    _step("judge", "learning:judge", needs=("train", "export")),
)

STAGES = {"right": RIGHT, "fast": FAST, "learns": LEARNS}


def chosen(stage: str, names: list[str], *, rehearsal: bool) -> list[Step]:
    """Returns the named steps of a stage with those that they need, or by default all of them."""
    steps = STAGES[stage]
    if not names:
        return [step for step in steps if step.rehearsed or not rehearsal]
    needed = {name for step in steps if step.name in names for name in (step.name, *step.needs)}
    return [replace(step, optional=False) for step in steps if step.name in needed]
