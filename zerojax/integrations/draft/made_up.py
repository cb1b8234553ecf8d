"""`data.path=made-up` names invented matches. Every result that rests on them says so."""

from zerojax.config import Config
from zerojax.config.caveats import notice

MADE_UP_PATH = "made-up"
_CAVEAT = "made-up matches"
MADE_UP_NOTICE = notice(_CAVEAT)


def is_made_up(config: Config) -> bool:
    return config.data.path == MADE_UP_PATH


def caveat(config: Config) -> str | None:
    return _CAVEAT if is_made_up(config) else None


def migrate(config: Config, _stored: object) -> None:
    """In a stored config of release 0.1.0, no path stands for the made-up matches."""
    if config.env.name == "draft" and config.data.path is None:
        config.data.path = MADE_UP_PATH
