"""An agent against GNU Go: `python -m benchmarks.gnugo AGENT`."""

import argparse
import json
import shlex

import zerojax

BY_OUR_RULES = "--mode gtp --quiet --chinese-rules --positional-superko --never-resign"


def gnugo(program: str, level: int, seed: int = 1) -> str:
    """The player, as `match` names it. A match counts every stone as alive."""
    options = f"{BY_OUR_RULES} --capture-all-dead --level {level} --seed {seed}"
    return f"gtp:{shlex.quote(program)} {options}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="go9_small")
    parser.add_argument("overrides", nargs="*", metavar="play.KEY=VALUE")
    parser.add_argument("--program", default="/usr/games/gnugo")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--simulations", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0, help="of the openings and of GNU Go")
    parser.add_argument("--sgf", help="a folder for the games")
    options = parser.parse_args()
    result = zerojax.match(
        zerojax.load_agent(options.agent, *options.overrides),
        gnugo(options.program, level=10, seed=options.seed + 1),
        games=options.games,
        simulations=options.simulations,
        opening_moves=2,
        seed=options.seed,
        sgf=options.sgf,
    )
    print(json.dumps(result))


if __name__ == "__main__":
    main()
