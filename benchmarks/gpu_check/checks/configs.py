"""The configs that the steps run, on one device. A rehearsal shrinks them all."""

from benchmarks.gpu_check.context import Context
from zerojax.config import Config, load_config

PRESET = "go9_gpu"
_TINY = (
    "network.blocks=1",
    "network.channels=8",
    "search.simulations=4",
    "search.considered=4",
    "selfplay.games=4",
    "selfplay.steps=2",
    "selfplay.random_opening=0",
    "replay.capacity=1024",
    "train.batch_size=8",
    "train.horizon=1",
)
# The network, the search and the sizes of pgx's AlphaZero example, which trains once on a frame.
_LIKE_PGX = (
    "network.blocks=6",
    "network.channels=128",
    "network.head_channels=2",
    "network.head_width=128",
    "search.simulations=32",
    "search.considered=16",
    "selfplay.games=1024",
    "selfplay.steps=8",
    "selfplay.random_opening=0",
    "replay.capacity=262144",
    "train.batch_size=4096",
    "train.replay_ratio=1",
)


def configured(context: Context, preset: str, *overrides: str) -> Config:
    """Returns a preset with these overrides, and with no matches during training."""
    tiny = context.sized((), tiny=_TINY)
    return load_config(preset, "run.devices=1", "eval.every=0", *overrides, *tiny)


def go9_gpu(context: Context, *overrides: str) -> Config:
    """Returns the preset with the user's overrides, and then the step's."""
    return configured(context, PRESET, *context.overrides, *overrides)


def like_pgx(context: Context, *overrides: str) -> Config:
    """Returns 9 x 9 Go as pgx's example has it, but in bfloat16 unless told otherwise."""
    return configured(context, "go9_plain", *_LIKE_PGX, *overrides)
