"""What a person is told of a game, on the play page and in the terminal."""

from zerojax.envs import State
from zerojax.envs.go import Go
from zerojax.integrations.go.counting import Count

KO = "it would repeat an earlier board, which the ko rule forbids. Play elsewhere first"
SUICIDE = "your stone would have no liberty, which is suicide"


def scoring(go: Go) -> str:
    return f"Area scoring, with a komi of {go.komi:g} for White."


def result(go: Go, last: State, count: Count) -> str:
    at_limit = f"The game has reached its limit of {go.max_steps} moves."
    why = "Both sides have passed." if last.data.moves_left else at_limit
    winner = f"{'Black' if count.margin > 0 else 'White'} wins by {abs(count.margin):g}."
    return f"{why} {winner if count.margin else 'It is a draw.'}"


def points(count: Count) -> str:
    black, white = (count.owners > 0).sum(), (count.owners < 0).sum()
    unit = "point" if black == 1 else "points"
    return f"Black has {black} {unit}. White has {white}, and {count.komi:g} of komi."
