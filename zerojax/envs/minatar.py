"""MinAtar's five games (Young and Tian, 2019), on pgx's rules."""

import importlib
from typing import ClassVar

import numpy as np

from zerojax.envs import drawing
from zerojax.envs.contract import State
from zerojax.envs.pgx_adapter import PgxEnv

_ACTIONS = ("noop", "left", "up", "right", "down", "fire")
_LONGEST_IN_SELF_PLAY = 10_000  # moves, after which the return is bootstrapped


class _MinAtar(PgxEnv):
    """One player, a 10 x 10 screen, and the game's minimal set of actions.

    With probability `sticky_action_prob`, the last action is repeated in place of the new one.
    The games have no time limit, unless `max_steps` gives one.
    """

    name: ClassVar[str]
    num_players, solvable = 1, False
    hides_only_past_luck = True  # the screen does not always show that an action stuck

    def __init__(self, sticky_action_prob: float = 0.1, max_steps: int | None = None) -> None:
        if not 0 <= sticky_action_prob <= 1:
            raise ValueError("sticky_action_prob must be from 0 to 1")
        if max_steps is not None and not 1 <= max_steps <= 1_000_000:
            raise ValueError("max_steps must be from 1 to 1,000,000")
        rules = importlib.import_module(f"pgx.minatar.{self.name}")
        game = getattr(rules, f"MinAtar{type(self).__name__}")(
            sticky_action_prob=sticky_action_prob
        )
        self._names = [_ACTIONS[action] for action in game.minimal_action_set]
        self.has_time_limit = max_steps is not None
        longest = int(max_steps or _LONGEST_IN_SELF_PLAY)
        super().__init__(game, num_actions=len(self._names), max_steps=longest)

    def action_name(self, state: State, action: int) -> str:
        return self._names[action]

    def picture(self, state: State) -> np.ndarray:
        return drawing.planes(np.asarray(self.observe(state, state.player)))

    def render(self, state: State) -> str:
        """Each cell shows the first plane that is set there."""
        screen = np.asarray(self.observe(state, state.player))
        cells = np.where(screen.any(-1), screen.argmax(-1).astype(str), ".")
        return "\n".join(" ".join(row) for row in cells)


class Asterix(_MinAtar):
    name = "asterix"


class Breakout(_MinAtar):
    name = "breakout"


class Freeway(_MinAtar):
    name = "freeway"


class Seaquest(_MinAtar):
    name = "seaquest"


class SpaceInvaders(_MinAtar):
    name = "space_invaders"
