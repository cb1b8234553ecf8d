"""Reads from a run's metrics whether it is failing to learn."""

import logging
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from zerojax.config import Config
from zerojax.runtime.runs.metrics import Row

log = logging.getLogger("zerojax")

_WINDOW = 20  # iterations, at the start of a run and at its end, which are compared
_PATIENCE = 0.25  # of the budget, before which a run need not have beaten random play
_COLLAPSED = 0.1  # of the policy's first entropy


def symptoms(config: Config, rows: Sequence[Row]) -> dict[str, str]:
    """Returns a sentence, by its kind, for each sign that the run is not learning at its end."""
    found = {"random": _no_better_than_random(config, rows)}
    if len(rows) >= 2 * _WINDOW:
        early, late = rows[:_WINDOW], rows[-_WINDOW:]
        found |= {"endless": _endless(early, late), "collapse": _collapse(early, late)}
    return {kind: f"The run may not be learning: {x}." for kind, x in found.items() if x}


class Watch:
    """A tracker that warns once of each symptom."""

    def __init__(self, config: Config) -> None:
        self._config, self._said = config, set[str]()
        self._early, self._late = list[Row](), deque[Row](maxlen=_WINDOW)

    def __call__(self, row: Row) -> None:
        (self._early if len(self._early) < _WINDOW else self._late).append(row)
        for kind, sentence in symptoms(self._config, [*self._early, *self._late]).items():
            if kind not in self._said:
                log.warning(sentence)
                self._said.add(kind)


def _no_better_than_random(config: Config, rows: Sequence[Row]) -> str | None:
    """Judges the latest evaluation, which must lead random play by a standard error."""
    row = next((x for x in reversed(rows) if x.keys() & {"eval_return", "eval_score"}), None)
    if row is None or row["progress"] < _PATIENCE:
        return None
    if "eval_random_return" in row:
        own, random = row["eval_return"], row["eval_random_return"]
        if own <= random + row["eval_random_error"]:
            return f"its return is {own:.3g}, and random play's is {random:.3g}"
    is_duel = config.eval.opponent == "random" and "first_player_wins" in row
    if is_duel and row["eval_score"] <= 0.5 + 0.5 / math.sqrt(config.eval.games):
        return f"it scores {row['eval_score']:.0%} against random play"
    return None


def _endless(early: Sequence[Row], late: Sequence[Row]) -> str | None:
    """Finds an agent that stalls. It may rightly do so if it gains, or if an ending is punished."""
    ended_early, ended_late = _known(early, "return"), _known(late, "return")
    were_ending = len(ended_early) >= _WINDOW / 2 and np.mean(ended_early) >= 0
    gains = _known(late, "reward_per_frame")
    if were_ending and len(ended_late) <= _WINDOW / 10 and gains and np.mean(gains) <= 0:
        return "its episodes have almost stopped ending, and earn no reward"
    return None


def _collapse(early: Sequence[Row], late: Sequence[Row]) -> str | None:
    """Finds a policy that has grown certain, and has nothing to show for it."""
    first, last = _known(early, "entropy"), _known(late, "entropy")
    before, now = _known(early, "return"), _known(late, "return")
    if not (first and last and before and now) or np.mean(now) > before[0]:
        return None
    if first[0] > 0 and np.mean(last) < _COLLAPSED * first[0]:
        return (
            f"its policy's entropy fell from {first[0]:.2f} to {np.mean(last):.2f}, with no gain "
            "in its return, so it has stopped exploring"
        )
    return None


def _known(rows: Sequence[Row], name: str) -> list[float]:
    return [row[name] for row in rows if row.get(name) is not None]
