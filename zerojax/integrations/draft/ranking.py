"""What an agent makes of each move of recorded matches, and the measures that follow."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Variables
from zerojax.integrations.draft import rules, submissions
from zerojax.integrations.draft.dataset import encode
from zerojax.integrations.draft.dqn import DQN, of_action
from zerojax.integrations.draft.matches import Match
from zerojax.integrations.draft.rules import MOVER, STEPS
from zerojax.integrations.draft.submissions import NEXT_TURN, Recorded
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.search.masks import mask

UNRANKED = 2**30
"""The rank of a champion who is unknown or locked."""

_GAMES_AT_ONCE = 64


class Marks(NamedTuple):
    """`[G, 20]`. The best rank is 1, and of equal actions the first ranks better."""

    q: Any  # of the recorded move; for an unranked one, the lowest legal Q
    best_q: Any
    rank: Any  # among the legal actions
    baseline_rank: Any
    loss: Any
    made: Any = None  # not a null ban
    side: Any = None
    by_winner: Any = None

    @property
    def counted(self) -> np.ndarray:
        """The moves that accuracy and loss are measured on."""
        return self.made & self.by_winner

    def match_scores(self) -> np.ndarray:
        """`[G, 2]`: blue's and red's sums of Q."""
        return np.stack([(self.q * (self.made & (self.side == x))).sum(1) for x in (0, 1)], 1)

    def winner_called(self) -> np.ndarray:
        """`[G]`: whether the winner has the higher match score. A tie goes to blue."""
        return self.match_scores().argmax(1) == self.winner

    @property
    def winner(self) -> np.ndarray:
        return self.side[:, 0] ^ ~self.by_winner[:, 0]

    def mean_loss(self) -> float:
        return mean_and_error(self.loss, self.counted & (self.rank != UNRANKED))[0]


def mark(trained: TrainedAgent, matches: Sequence[Match]) -> Marks:
    agent: Any = trained.agent
    games, size = encode(matches, agent.env.champions), _GAMES_AT_ONCE
    weights = jax.device_put((trained.variables, trained.notes["counts"]))
    parts = []
    for start in range(0, len(matches), size):
        rows = np.arange(start, start + size).clip(max=len(matches) - 1)
        part = jax.tree.map(partial(np.take, indices=rows, axis=0), games)
        parts.append(_mark(agent, *weights, part))
    marks = jax.tree.map(lambda *x: np.concatenate(x)[: len(matches)], *parts)
    return marks._replace(
        made=np.array([[x.champion is not None for x in match.moves] for match in matches]),
        side=MOVER ^ games.board.red_first[:, None],
        by_winner=games.winner[:, None] == MOVER,
    )


def listed_moves(match: Match, marks: Marks, row: int) -> list[dict[str, Any]]:
    """A null ban has no Q, and an unknown or locked champion no rank."""
    numbers = zip(marks.q[row].tolist(), marks.rank[row].tolist(), strict=True)
    return [
        {"move": step + 1, **match.moves[step].named()}
        | {"q": q if marks.made[row, step] else None, "rank": None if rank == UNRANKED else rank}
        for step, (q, rank) in enumerate(numbers)
    ]


def mean_and_error(values: np.ndarray, counted: np.ndarray) -> tuple[float, float]:
    """Over `[G, moves]`. A game's moves are not independent, so the error's unit is the game."""
    totals, counts = np.where(counted, values, 0).sum(1, dtype=float), counted.sum(1)
    mean = totals.sum() / max(1, counts.sum())
    return float(mean), float(np.linalg.norm(totals - mean * counts) / max(1, counts.sum()))


@partial(jax.jit, static_argnums=0)
def _mark(agent: DQN, variables: Variables, counts: Array, games: Recorded) -> Marks:
    config = agent.config

    def of_game(match: Recorded) -> Marks:
        record = partial(submissions.recorded, config.dqn, match)
        steps, known = jax.vmap(record)(jnp.arange(STEPS))
        boards, action = steps.state.before, steps.action
        q, legal = (
            agent.q(variables, boards, steps.mover),
            jax.vmap(rules.legal)(boards, steps.mover),
        )

        def rank(values: Array) -> Array:
            own, earlier = (
                of_action(values, action)[:, None],
                jnp.arange(q.shape[1]) < action[:, None],
            )
            better = (values > own) | ((values == own) & earlier)
            return jnp.where(known, 1 + (better & legal).sum(-1), UNRANKED)

        own = jnp.where(known, of_action(q, action), -mask(-q, legal).max(-1))
        if config.dqn.loss == "cross_entropy":
            loss = jax.nn.logsumexp(mask(q / config.dqn.temperature, legal), -1)
            loss -= own / config.dqn.temperature
        else:
            later = jnp.append(mask(q, agent.allowed(boards, steps.mover)).max(-1), 0)[NEXT_TURN]
            loss = jnp.square(steps.reward + config.train.discount * later - own) / 2
        return Marks(own, mask(q, legal).max(-1), rank(q), rank(counts), loss)

    return jax.vmap(of_game)(games)
