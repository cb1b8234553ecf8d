"""A draft with one agent's suggestions. Moves are written as for `zerojax draft suggest`."""

from zerojax.config.made_up import MADE_UP_NOTICE, is_made_up
from zerojax.errors import check_range
from zerojax.integrations.draft.advice import score_draft, suggest_draft
from zerojax.integrations.draft.agents import draft_agent
from zerojax.integrations.draft.rules import IS_PICK, MOVER, SLOTS, STEPS
from zerojax.runtime.runs.agent_files import TrainedAgent
from zerojax.web.boards import Json

_MOST_SIMULATIONS = 1024
_SUGGESTIONS = 8


class DraftTable:
    def __init__(self, name: str, trained: TrainedAgent) -> None:
        self.name, self._trained = name, trained

    def open(self) -> Json:
        self.draft(moves=[])
        return {
            "kind": "draft",
            "notice": MADE_UP_NOTICE if is_made_up(self._trained.agent.config) else "",
            "champions": sorted(draft_agent(self._trained.agent).env.champions),
            "roles": SLOTS[1:],
            "movers": MOVER.tolist(),
            "picks": IS_PICK.tolist(),
        }

    def draft(
        self, *, moves: list[str], locked: str = "", first: str = "blue", simulations: int = 0
    ) -> Json:
        """The suggestions, or for a finished draft the match scores."""
        check_range("The number of simulations", simulations, 0, _MOST_SIMULATIONS)
        if len(moves) == STEPS:
            return score_draft(self._trained, moves, locked=locked, first=first)
        return suggest_draft(
            self._trained, moves, locked=locked, first=first, simulations=simulations,
            top=_SUGGESTIONS,
        )  # fmt: skip
