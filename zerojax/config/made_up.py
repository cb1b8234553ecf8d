"""`data.path=made-up` names invented matches. Every result that rests on them says so."""

from zerojax.config.schema import Config

MADE_UP_PATH = "made-up"
MADE_UP_NOTICE = "These results rest on made-up matches, and say nothing about real ones."


def is_made_up(config: Config) -> bool:
    return config.env.name == "draft" and config.data.path == MADE_UP_PATH
