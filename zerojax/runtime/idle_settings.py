"""Says which settings have no effect, once the game and the command are known."""

from collections.abc import Iterable, Mapping

from zerojax.config import Config
from zerojax.config.effects import idle_keys
from zerojax.config.loading import announce_idle
from zerojax.config.validation import flatten


def announce_idle_overrides(
    config: Config, overrides: Iterable[str], reasons: Mapping[str, str]
) -> None:
    """Names each `KEY=VALUE` that is idle for one of `reasons`, unless loading has named it."""
    values, defaults, announced = flatten(config), flatten(Config()), idle_keys(config)
    keys = {override.partition("=")[0] for override in overrides} & reasons.keys()
    changed = [key for key in sorted(keys) if values[key] != defaults[key]]
    announce_idle(config, [key for key in changed if key not in announced], reasons)
