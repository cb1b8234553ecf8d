"""Go on the play page: the usual board, and its game as an SGF record."""

from pathlib import Path

from zerojax.envs.episodes import is_over
from zerojax.errors import check_range
from zerojax.integrations.go import notation, records
from zerojax.web.board_table import BoardTable
from zerojax.web.boards import Json


class GoTable(BoardTable):
    questions = (*BoardTable.questions, "sgf")
    static = Path(__file__).with_name("static")

    def sgf(self, *, moves: list[int], you: int = 0) -> Json:
        go, game = notation.go_of(self.boards.env), self.replay(moves, 0)
        check_range("you", you, 0, 1)
        info = dict(zip(("PB", "PW")[:: 1 - 2 * you], ("You", self.name), strict=True))
        if is_over(game.state):
            info["RE"] = notation.result(self.boards.margin(game) or 0)
        played = [records.Move(number % 2, action) for number, action in enumerate(moves)]
        return {"sgf": records.new_record(go.size, go.komi, played, **info).decode()}
