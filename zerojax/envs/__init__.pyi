from .chance import ChanceEnv
from .conformance import check_env
from .contract import Env, State, Tally
from .control import ControlEnv
from .episodes import Game, step_and_restart
from .registry import make_env, observation_spec
from .structure import Category, Cell
from .symmetries import Symmetries

__all__ = [
    "Category",
    "Cell",
    "ChanceEnv",
    "ControlEnv",
    "Env",
    "Game",
    "State",
    "Symmetries",
    "Tally",
    "check_env",
    "make_env",
    "observation_spec",
    "step_and_restart",
]
