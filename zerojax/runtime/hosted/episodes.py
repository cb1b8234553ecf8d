"""Follows agents from turn to turn, and shows their turns to the device in fixed shapes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zerojax.envs.hosted import Hosted, Views
from zerojax.errors import EnvironmentLostError, InputError, RunError
from zerojax.runtime.batches import concatenated, take
from zerojax.runtime.hosted.host import Actions, HostEnv


@dataclass
class Episode:
    number: int  # in the order of their starts
    is_opening: bool  # it began before any had ended
    memory: np.ndarray  # the agent's, which is empty if it has none
    moves: int = 0
    score: float = 0.0


class Episodes:
    """Plays an environment from a reset.

    Attributes:
        turn: the latest turn.
        open: the episodes in progress, by their agents' ids.
        ended: the episodes that the latest turn ended.
        cut: the rows of that turn's endings that truncated an episode.
    """

    def __init__(self, host: HostEnv, env: Hosted, memory_size: int = 0) -> None:
        self._blank_memory = np.zeros(memory_size, np.float32)
        self._host, self._env, self._started = host, env, 0
        self.restart()

    def restart(self) -> None:
        """Drops the open episodes, and starts every agent again."""
        self.open: dict[int, Episode] = {}
        self._follow(self._host.reset)

    def step(self, actions: np.ndarray, memory: np.ndarray | None = None) -> None:
        """Takes an action for each decision of `turn`, and any memory that follows from it."""
        if memory is not None:
            for agent, remembered in zip(self.turn.decisions.ids.tolist(), memory, strict=False):
                self.open[agent].memory = remembered
        self._follow(self._host.step, Actions(*self._env.actions.split(actions)))

    @property
    def has_only_later_episodes(self) -> bool:
        """It is true once every episode in progress began after some other had ended."""
        return not any(episode.is_opening for episode in self.open.values())

    def views(self, *, with_cut: bool = False) -> tuple[Views, np.ndarray]:
        """Returns what the waiting agents see, and the place of each in the device's batches.

        With `with_cut`, the last positions of the episodes that were cut off follow them.
        """
        (endings, decisions), env = self.turn, self._env
        ids, count = decisions.ids, len(decisions.ids)
        legal = env.actions.legal(decisions.legal, count)
        if not legal.any(1).all():
            raise EnvironmentLostError(f"Agent {ids[legal.any(1).argmin()]} has no legal action.")
        so_far = self._so_far([self.open[agent] for agent in ids.tolist()])
        views = Views(decisions.observations, legal, np.zeros(count, bool), *so_far)
        if with_cut and len(self.cut):
            all_legal = np.ones((len(self.cut), env.num_actions), bool)
            readings, truncated = take((endings.observations, endings.truncated), self.cut)
            views = concatenated([views, Views(readings, all_legal, truncated, *self._of_cut)])
            ids = np.concatenate([ids, endings.ids[self.cut]])
        views = views._replace(readings=env.sensors.shrunk(views.readings))
        if not env.stacked_pictures:
            return views, np.arange(len(ids))
        if not all(map(_fits_bytes, views.readings)):
            raise EnvironmentLostError(
                "env.history needs pictures of bytes, or of values from 0 to 1."
            )
        return views, ids

    def _follow(self, advance: Callable, *arguments: Actions) -> None:
        try:
            self.turn = endings, decisions = advance(*arguments)
        except (InputError, RunError) as error:
            raise EnvironmentLostError(str(error)) from error
        ended = {}
        for row, agent in enumerate(endings.ids.tolist()):
            if self._credit(agent, float(endings.reward[row])):
                ended[row] = self.open.pop(agent)
        cut = [row for row in ended if endings.truncated[row]]
        self.ended, self.cut = list(ended.values()), np.array(cut, int)
        self._of_cut = self._so_far([ended[row] for row in cut])
        for agent, reward in zip(decisions.ids.tolist(), decisions.reward.tolist(), strict=True):
            if not self._credit(agent, reward):
                is_opening = len(self.open) == self._started
                self.open[agent] = Episode(self._started, is_opening, self._blank_memory)
                self._started += 1

    def _so_far(self, episodes: list[Episode]) -> tuple[np.ndarray, np.ndarray | None]:
        """Returns the episodes' `Views.moves` and `Views.memory`."""
        moves, size = np.array([x.moves for x in episodes], np.int32), self._blank_memory.size
        if not size:
            return moves, None
        return moves, np.array([x.memory for x in episodes], np.float32).reshape(-1, size)

    def _credit(self, agent: int, reward: float) -> bool:
        if episode := self.open.get(agent):
            episode.moves += 1
            episode.score += reward
        return episode is not None


def _fits_bytes(pictures: np.ndarray) -> bool:
    return (
        pictures.dtype == np.uint8 or 0 <= pictures.min(initial=0) <= pictures.max(initial=0) <= 1
    )
