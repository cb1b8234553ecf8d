"""Our count against GNU Go's, with dead stones on the board: `python -m benchmarks.dead_stones`.

`zerojax gtp` plays GNU Go from a random opening until both pass. Neither has to capture what is
dead. Then each names the dead stones and the result.
"""

import argparse
import sys
from collections import Counter

import numpy as np
from sgfmill.common import format_vertex

import zerojax
from benchmarks.gnugo import BY_OUR_RULES
from zerojax.integrations.go.controller import Controller, controlling
from zerojax.integrations.go.notation import COLOURS, go_of

TIMEOUT = 600


def finishes(players: list[Controller], opening: list[str], most_moves: int) -> bool:
    """Plays one game, and says whether it ended with two passes."""
    moves = list[str]()
    while len(moves) < most_moves and moves[-2:] != ["PASS", "PASS"]:
        colour, mover = COLOURS[len(moves) % 2], players[len(moves) % 2]
        is_forced = len(moves) < len(opening)
        moves.append(opening[len(moves)] if is_forced else mover.ask(f"genmove {colour}").upper())
        for player in players:
            if is_forced or player is not mover:
                player.ask(f"play {colour} {moves[-1]}")
    return moves[-2:] == ["PASS", "PASS"]


def agreements(ours: Controller, theirs: Controller) -> dict[str, bool]:
    results = [engine.ask("final_score").upper() for engine in (ours, theirs)]
    dead = [set(engine.ask("final_status_list dead").upper().split()) for engine in (ours, theirs)]
    return {
        "finished": True,
        "with dead stones, for GNU Go": bool(dead[1]),
        "with the same winner": results[0][0] == results[1][0],
        "with the same dead stones": dead[0] == dead[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="go9_small")
    parser.add_argument("--program", default="/usr/games/gnugo")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--simulations", default="200")
    parser.add_argument("--seed", type=int, default=0, help="of the openings and of GNU Go")
    options = parser.parse_args()
    go = go_of(zerojax.load_agent(options.agent).agent.env)
    rng = np.random.default_rng(options.seed)

    gtp = "gtp", options.agent, "--simulations", options.simulations, "--resign-below", "0"
    gnugo = options.program, *BY_OUR_RULES.split(), "--level", "10", "--seed", str(options.seed + 1)
    counts = Counter[str]()
    with (
        controlling([sys.executable, "-m", "zerojax", *gtp], TIMEOUT) as ours,
        controlling(gnugo, TIMEOUT) as theirs,
    ):
        for game in range(options.games):
            players = [theirs, ours] if game % 2 else [ours, theirs]
            for player in players:
                player.new_game(go.size, go.komi)
            points = rng.choice(go.size**2, 2, replace=False)
            opening = [format_vertex(divmod(int(point), go.size)) for point in points]
            if finishes(players, opening, go.max_steps):
                counts.update({name: int(x) for name, x in agreements(ours, theirs).items()})
    print(f"Of {options.games} games:", ", ".join(f"{n} {name}" for name, n in counts.items()))


if __name__ == "__main__":
    main()
