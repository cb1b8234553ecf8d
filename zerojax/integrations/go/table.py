"""Go on the play page: why a move is illegal, a count with dead stones off, and an SGF record."""

from pathlib import Path

import numpy as np

from zerojax.envs.episodes import is_over
from zerojax.errors import check_range
from zerojax.evaluation.timed_search import SearchReport
from zerojax.integrations.go import explanations, notation, records
from zerojax.integrations.go.board import Board
from zerojax.integrations.go.counting import Count, Counter
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.web.board_table import BoardTable
from zerojax.web.boards import Json


class GoTable(BoardTable):
    questions = (*BoardTable.questions, "sgf")
    static = Path(__file__).with_name("static")

    def __init__(self, name: str, trained: TrainedAgent) -> None:
        super().__init__(name, trained)
        self._go, self._counter = notation.go_of(trained.agent.env), Counter(trained)
        self._latest_board = Board(self._go.size, self._go.komi)

    def open(self) -> Json:
        return super().open() | {"forbidden": explanations.SUICIDE}

    def position(self, *, moves: list[int], seed: int = 0) -> Json:
        game = self.replay(moves, seed)
        found = self.boards.position(game)
        if not is_over(game.state):
            repeats = np.flatnonzero(self._board(moves).forbidden_repeats()).tolist()
            forbidden = dict.fromkeys(repeats, explanations.KO)
            return found | {"forbidden": forbidden, "note": explanations.scoring(self._go)}
        count = self._counter.count(self._board(moves))
        return found | {
            "result": explanations.result(self._go, game.state, count),
            "score": float(np.sign(count.margin)),
            "note": explanations.points(count) + _crossed(count),
            "dead": np.flatnonzero(count.dead).tolist(),
            "owners": count.owners.ravel().tolist(),
        }

    def reviewed(self, moves: list[int], thought: SearchReport) -> SearchReport:
        """A pass that ends the game is worth our count, and not the search's, with all alive."""
        board, player, values = self._board(moves), len(moves) % 2, thought.values.copy()
        action = self._counter.choice(board, player, thought)
        if action == self._go.pass_action and moves[-1:] == [action]:
            values[action] = (1 - 2 * player) * np.sign(self._counter.count(board).margin)
        return thought._replace(action=action, values=values)

    def sgf(self, *, moves: list[int], you: int = 0) -> Json:
        game, board = self.replay(moves, 0), self._board(moves)
        check_range("you", you, 0, 1)
        info = dict(zip(("PB", "PW")[:: 1 - 2 * you], ("You", self.name), strict=True))
        if is_over(game.state):
            info["RE"] = notation.result(self._counter.count(board).margin)
        return {"sgf": records.new_record(self._go.size, board.komi, board.events, **info).decode()}

    def _board(self, moves: list[int]) -> Board:
        """One board serves all questions, so a long game is not replayed for each move."""
        board, wanted = self._latest_board, [records.Move(i % 2, x) for i, x in enumerate(moves)]
        while board.events != wanted[: len(board.events)]:
            board.undo()
        for move in wanted[len(board.events) :]:
            board.add(move)
        return board


def _crossed(count: Count) -> str:
    dead = count.dead.sum()
    crossed = "The crossed stone is" if dead == 1 else f"The {dead} crossed stones are"
    return f" {crossed} dead, in the agent's judgement." * bool(dead)
