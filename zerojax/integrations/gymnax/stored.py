"""gymnax configs that an earlier release stored."""

from collections.abc import Mapping
from typing import Any

from zerojax.config import Config


def migrate(config: Config, stored: Mapping[str, Any]) -> None:
    """Release 0.1.0 showed FrozenLake's cell as one number, and its weights are for that."""
    env = config.env
    if (env.name, env.id) == ("gymnax", "FrozenLake-misc") and "one_hot" not in stored["env"]:
        env.one_hot = False
