"""The modules of the user's own that a config names."""

from operator import attrgetter

from zerojax.config.schema import Config
from zerojax.guests import registry

_OURS = ("zerojax.agents.", "zerojax.envs.", "zerojax.networks.", "zerojax.search.")

READERS = ("agent.name", "network.name", "search.policy", "play.policy")
"""The keys that name a class which is handed keys of the config."""


def users_modules(config: Config) -> list[str]:
    """Returns the modules that building a config's game, network, agent and searches imports."""
    return _modules(config.env.name, config.env.id or "", *attrgetter(*READERS)(config))


def games_function(config: Config) -> str | None:
    """Returns any `module:function` that is called to make a game in JAX."""
    return None if config.hosted or ":" not in (config.env.id or "") else config.env.id


def users_training_modules(config: Config) -> list[str]:
    """Returns `users_modules`, and any others on which the trained weights depend."""
    more = _modules(config.train.optimizer, config.train.schedule)
    return [*users_modules(config), *(name for name in more if name.partition(".")[0] != "optax")]


def reading_modules(config: Config) -> list[str]:
    """Returns the modules outside zerojax, an installed guest's too, that may read any key."""
    names = registry().agents.get(config.agent.name, ""), *attrgetter(*READERS)(config)
    return [name for name in _modules(*names) if not name.startswith("zerojax.")]


def imported_by_name(config: Config) -> list[str]:
    """Returns those, and the modules of the optimiser and the schedule."""
    return [*reading_modules(config), *_modules(config.train.optimizer, config.train.schedule)]


def _modules(*names: str) -> list[str]:
    modules = dict.fromkeys(name.partition(":")[0] for name in names if ":" in name)
    return [name for name in modules if not f"{name}.".startswith(_OURS)]
