"""Self-play in an environment on the host. The moves are chosen on the device."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from zerojax.agents import Mean, Step
from zerojax.envs.hosted import Views
from zerojax.runtime.batches import take
from zerojax.runtime.hosted.episodes import Episode, Episodes
from zerojax.runtime.hosted.host import Timers
from zerojax.runtime.hosted.lanes import Lanes

Choose = Callable[[Views, np.ndarray], tuple[Step, np.ndarray | None]]
"""Returns the moves for one or more views in these places, as steps that lack their results, and
any memory after them."""

_Search = Callable[[], tuple[Step | None, np.ndarray | None]]

_SWITCH_INTERVAL = 1e-4  # seconds for which one thread may keep Python's lock from another


class Collector:
    """Plays episodes that carry on from one call to the next, and gathers steps in `lanes`.

    An environment in several `groups` has them take turns, so that one steps while the next is
    searched. The order of the turns is fixed, so the games do not depend on which ends first.
    """

    def __init__(self, groups: Sequence[Episodes], lanes: Lanes, timers: Timers) -> None:
        self.groups, self.lanes, self._timers = groups, lanes, timers

    def play(self, choose: Choose, frames: int) -> tuple[int, dict[str, Mean]]:
        """Makes at least `frames` moves. Returns how many, and metrics of the ended episodes."""
        searches, ended = deque[tuple[Episodes, _Search]](), list[Episode]()
        with _in_background() if len(self.groups) > 1 else nullcontext(lambda x: x) as start:

            def ask(group: Episodes) -> int:
                searches.append((group, start(_search(choose, group))))
                return len(group.turn.decisions.ids)

            made, reward = sum(map(ask, self.groups)), 0.0
            while searches:
                group, wait = searches.popleft()
                with self._timers("search"):
                    steps, memory = wait()
                actions = self._record(group, steps)
                with self._timers("environment"):
                    group.step(actions, memory)
                ended += group.ended
                reward += sum(float(rows.reward.sum()) for rows in group.turn)
                if made < frames:
                    made += ask(group)
        totals = {"game_length": sum(x.moves for x in ended), "return": sum(x.score for x in ended)}
        means = {name: np.array([x, len(ended)], np.float32) for name, x in totals.items()}
        means["reward_per_frame"] = np.array([reward, made], np.float32)
        return made, {name: Mean._make(x) for name, x in means.items()}

    def _record(self, group: Episodes, steps: Step | None) -> np.ndarray:
        """Records a group's latest turn and the moves chosen for it, and returns their actions."""
        lanes, (endings, decisions) = self.lanes, group.turn
        count = len(decisions.ids)
        lanes.settle(endings.ids, endings.reward, ~endings.truncated)
        if len(group.cut):
            rows, held = lanes.find(endings.ids[group.cut])
            lanes.add(held, take(steps, count + rows))
        lanes.release(endings.ids)
        lanes.settle(decisions.ids, decisions.reward, np.zeros(count, bool))
        if steps is None:
            return np.zeros(0, np.int32)
        lanes.hold(decisions.ids, steps)
        return np.asarray(steps.action[:count])


def _search(choose: Choose, group: Episodes) -> _Search:
    """Returns the search of a group's turn. It includes the last positions of cut-off episodes."""
    views, places = group.views(with_cut=True)
    return partial(choose, views, places) if len(places) else lambda: (None, None)


@contextmanager
def _in_background() -> Iterator[Callable[[_Search], _Search]]:
    """Yields a function that starts a search on another thread, and returns the wait for it.

    A call to a GPU may return only when its work is done, so overlap needs a thread. It is the
    search that moves there, since an environment that draws may work only on its own thread.
    By default, an environment written in Python would hold each call of the search up for 5 ms.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        with ThreadPoolExecutor(1, "zerojax-search") as thread:
            yield lambda search: thread.submit(search).result
    finally:
        sys.setswitchinterval(usual)
