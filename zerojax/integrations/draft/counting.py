"""The baseline: how often each action was taken at each step, by either side."""

import numpy as np

from zerojax.integrations.draft.rules import NOBODY, SLOTS, STEPS, Board


def count_actions(boards: Board, half_life: float = np.inf) -> np.ndarray:
    """`[20, A]`, from finished drafts, oldest first. The half-life is in games."""
    games, champions = boards.locked.shape
    weights = 0.5 ** (np.arange(games)[::-1, None] / half_life) * (boards.champions != NOBODY)
    counts = np.zeros((STEPS, champions, len(SLOTS)))
    np.add.at(counts, (np.arange(STEPS), boards.champions, boards.slots), weights)
    return counts.reshape(STEPS, -1).astype(np.float32)
