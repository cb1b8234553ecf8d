"""A run may learn from invented data, to try the commands. Every result of it then says so."""

from collections.abc import Mapping
from typing import Any

from zerojax.config.schema import Config
from zerojax.guests import load, registry


def caveat_fields(*configs: Config) -> dict[str, Any]:
    """For a result of these runs: `made_up`, and if so a `caveat` that names the data."""
    for config in configs:
        if (name := registry().caveats.get(config.env.name)) and (caveat := load(name)(config)):
            return {"made_up": True, "caveat": caveat}
    return {"made_up": False}


def notices(result: Mapping[str, Any]) -> list[str]:
    """The sentence that must go with a result that has those fields, if it needs one."""
    return [notice(result["caveat"])] if "caveat" in result else []


def notice(caveat: str) -> str:
    return f"These results rest on {caveat}, and say nothing about real ones."
