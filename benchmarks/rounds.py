"""Gumbel search by rounds against one simulation at a time: `python -m benchmarks.rounds`.

A bundled agent plays itself, with the search of its self-play and equally many simulations.
"""

import argparse

import zerojax


def compare(name: str, games: int, seed: int, overrides: list[str]) -> str:
    search = zerojax.load_agent(name).config.search
    keys = "policy", "simulations", "considered", "value_scale", "prior_temperature"
    settings = [f"play.{key}={getattr(search, key)}" for key in keys]
    by_rounds, one_at_a_time = (
        zerojax.load_agent(name, *settings, *overrides, f"play.engine={engine}")
        for engine in ("zerojax", "one_at_a_time")
    )
    found = zerojax.match(by_rounds, one_at_a_time, games=games, seed=seed)
    low, high = found["elo_interval"]
    return (
        f"{name}, {by_rounds.config.play.simulations} simulations: by rounds is "
        f"{found['elo']:+.0f} Elo ({low:+.0f} to {high:+.0f}), "
        f"in {found['distinct_games']:,} distinct games"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="such as play.simulations=32")
    parser.add_argument("--agents", nargs="+", default=["connect_four", "go7"])
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.agents:
        print(compare(name, options.games, options.seed, options.overrides), flush=True)


if __name__ == "__main__":
    main()
