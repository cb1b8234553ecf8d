"""The keys of `env`."""

from dataclasses import dataclass
from typing import Any

from zerojax.guests import registry
from zerojax.keys import Extensible, Idle, free_keys, key

NOT_IF_HOSTED = Idle(lambda config: config.hosted, "{env.name} runs outside JAX", refused=True)
ONLY_IF_HOSTED = Idle(
    lambda config: not config.hosted, "only environments outside JAX take it", refused=True
)
_NO_LIBRARY = Idle(
    lambda env: env.name not in registry().games | registry().hosts,
    "{env.name} is no library of environments",
    refused=True,
)


def _has_real_actions(game: Any) -> bool:
    from zerojax.envs.control import Controlled
    from zerojax.envs.hosted import Hosted

    return isinstance(game, Controlled | Hosted) and bool(game.actions.continuous)


@dataclass
class EnvConfig(Extensible):
    """The game."""

    name: str = key(
        "connect_four", "A built-in game, a guest's game or library, or `my_module:MyGame`."
    )
    size: int | None = key(
        None,
        "The board's side, for Go, Hex and Gomoku.",
        least=3,
        most=25,
        for_game=True,
        idle=[NOT_IF_HOSTED],
    )
    komi: float | None = key(
        None,
        "Go: White's extra points; by default 7.5.",
        least=-361,
        most=361,
        for_game=True,
        idle=[NOT_IF_HOSTED],
    )
    options: dict[str, Any] = free_keys(
        "More arguments for the game's constructor, or an outside environment's parameters."
    )
    id: str | None = key(
        None,
        "Another library's name for the environment. For gymnax, also a `module:function`.",
        for_game=True,
        idle=[_NO_LIBRARY],
    )
    bins: int | None = key(
        None,
        "Cuts each real-valued action into this many values. By default its policy is a Gaussian.",
        least=2,
        most=1024,
        of_weights=True,
        idle=[
            Idle(lambda game: not _has_real_actions(game), "{env.name} has no real-valued action")
        ],
    )
    shrink: int = key(
        1,
        "Outside JAX: average pictures over squares of this side.",
        least=1,
        most=1024,
        idle=[ONLY_IF_HOSTED],
    )
    history: int | None = key(
        None,
        "Outside JAX: show this many of the latest pictures, and store each as bytes.",
        least=1,
        most=32,
        idle=[ONLY_IF_HOSTED],
    )
    spec: str | None = key(
        None,
        "Outside JAX: the sensors and actions. Training finds and records them.",
        idle=[ONLY_IF_HOSTED],
        of_weights=True,
    )
