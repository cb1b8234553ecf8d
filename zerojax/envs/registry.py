"""Finds a game by name."""

import copy
import inspect
from dataclasses import fields
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
from jax import Array

from zerojax.envs.conformance import check_play, check_shapes
from zerojax.envs.contract import Env, State, Tally, blank_action
from zerojax.envs.control import ControlEnv, Controlled, controlled
from zerojax.envs.hosted import require_rules
from zerojax.envs.luck import check_luck_is_seen
from zerojax.envs.precision import full_precision
from zerojax.envs.settings import EnvConfig
from zerojax.errors import InputError, blaming
from zerojax.guests import joined, registry
from zerojax.plugins import check_arguments, resolve
from zerojax.tracing import differ

_OURS = {
    "tic_tac_toe": "zerojax.envs.stone_games:TicTacToe",
    "connect_four": "zerojax.envs.stone_games:ConnectFour",
    "othello": "zerojax.envs.stone_games:Othello",
    "hex": "zerojax.envs.stone_games:Hex",
    "gomoku": "zerojax.envs.gomoku:Gomoku",
    "go": "zerojax.envs.go.env:Go",
    "gardner_chess": "zerojax.envs.chess_games:GardnerChess",
    "chess": "zerojax.envs.chess_games:Chess",
    "backgammon": "zerojax.envs.backgammon:Backgammon",
    "pig": "zerojax.envs.pig:Pig",
    "cartpole": "zerojax.envs.cartpole:CartPole",
    "pendulum": "zerojax.envs.pendulum:Pendulum",
    "play2048": "zerojax.envs.play2048:Play2048",
    "minatar_asterix": "zerojax.envs.minatar:Asterix",
    "minatar_breakout": "zerojax.envs.minatar:Breakout",
    "minatar_freeway": "zerojax.envs.minatar:Freeway",
    "minatar_seaquest": "zerojax.envs.minatar:Seaquest",
    "minatar_space_invaders": "zerojax.envs.minatar:SpaceInvaders",
}
GAMES = joined("games", _OURS, registry().games)
_CLAIMS = ("solvable", "symmetries", "hidden_information", "hides_only_past_luck")
_SWITCHES = (bool, "bool", inspect.Parameter.empty)


def make_env(name: str, /, **options: object) -> Env:
    """Makes a game, and checks its shapes.

    Args:
        name: a built-in game, or the user's `module:Class`.
        options: for its constructor.

    Returns:
        Its rules.
    """
    game = resolve("game", name, GAMES, Env)
    with blaming(f"Making the game '{name}' with {options}"):
        check_arguments(game, "env.options", **options)
        with full_precision():  # a constructor may compute the rules' constants
            env = game(**options)
        check_shapes(env)
    return env


def env_from_config(config: EnvConfig) -> Env:
    """Returns the game as an agent sees it."""
    env = make_env(config.name, **_options(config))
    return controlled(env, config.bins) if isinstance(env, ControlEnv) else env


def check_switches(config: EnvConfig) -> None:
    """Refuses text for a true-or-false option, which a misspelt `false` would turn on."""
    declared = inspect.signature(resolve("game", config.name, GAMES, Env)).parameters
    for name, value in config.options.items():
        is_switch = name in declared and isinstance(declared[name].default, bool)
        is_switch = is_switch and declared[name].annotation in _SWITCHES
        if is_switch and value not in (True, False, None):
            raise InputError(f"env.options.{name} must be true or false, not {value!r:.200}.")


def require_result(env: Env) -> None:
    """Refuses a game that nobody wins or scores in."""
    if env.why_no_result:
        raise InputError(env.why_no_result)


@lru_cache(maxsize=8)
def require_conformance(env: Env) -> None:
    """Refuses a game that breaks the contract in random play."""
    if not _has_registered_rules(env):
        with blaming("Checking the game"):
            check_play(env)


@lru_cache(maxsize=8)
def require_fair_search(env: Env) -> None:
    """Refuses a game in whose rules a search would see luck that the player has not."""
    if not _has_registered_rules(env):
        with blaming("Checking the game"):
            check_luck_is_seen(env)


def _has_registered_rules(env: Env) -> bool:
    """Returns whether the rules are those of one of `GAMES`, which their own tests check.

    A subclass has them if it keeps the constructor and the claims, and computes the same.
    """
    game = env.game if isinstance(env, Controlled) else env
    ancestors = (x for x in type(game).__mro__ if f"{x.__module__}:{x.__name__}" in GAMES.values())
    if (parent := next(ancestors, None)) in (None, type(game)):
        return parent is not None
    original = copy.copy(game)
    object.__setattr__(original, "__class__", parent)
    return (
        type(game).__init__ is type(original).__init__
        and all(getattr(game, name) is getattr(original, name) for name in _CLAIMS)
        and not differ(partial(_one_move, game), partial(_one_move, original), jax.random.key(0))
    )


def _one_move(env: Env, key: Array) -> tuple[State, Array]:
    state = env.step(env.init(key), blank_action(env), key)
    return state, env.observe(state, state.player)


def require_listed_actions(env: Env, user: str) -> None:
    """Refuses a game whose moves the device cannot list and make."""
    require_rules(env, user)
    if env.action_vectors:
        raise InputError(
            f"{user} needs actions that can be listed, and this agent samples vectors. "
            "Judge it with `zerojax match`, or for one player, `zerojax eval --episodes`."
        )


def rules_of(config: EnvConfig) -> dict[str, object]:
    """Returns the settings that the players of one game must share."""
    private = resolve("game", config.name, GAMES, Env).private_options
    return {name: x for name, x in settings_of(config).items() if name not in private}


def settings_of(config: EnvConfig) -> dict[str, object]:
    """Returns the game's name, and those of its options that differ from their defaults."""
    declared = inspect.signature(resolve("game", config.name, GAMES, Env)).parameters
    defaults = [(name, parameter.default) for name, parameter in declared.items()]
    return {"name": config.name} | dict(x for x in _options(config).items() if x not in defaults)


def _options(config: EnvConfig) -> dict[str, object]:
    named = {x.name: getattr(config, x.name) for x in fields(config) if x.metadata.get("for_game")}
    return config.options | {name: x for name, x in named.items() if x is not None}


@lru_cache(maxsize=64)
def observation_spec(env: Env) -> jax.ShapeDtypeStruct:
    """Returns the `shape`, `size` and `dtype` of one of a game's observations."""
    return jax.eval_shape(lambda: env.observe(env.init(jax.random.key(0)), jnp.int32(0)))


@lru_cache(maxsize=64)
def tally_spec(env: Env) -> Tally | None:
    return jax.eval_shape(lambda: env.tally(env.init(jax.random.key(0))))
