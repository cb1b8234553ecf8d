"""Several leaves a step against one, in a single game: `python -m benchmarks.one_game [AGENT]`.

It times both on the same positions, and then they play each other with the same time for a move.
"""

import argparse
import statistics

import jax
import jax.numpy as jnp
import numpy as np

import zerojax
from zerojax.analysis.bench.timing import machine
from zerojax.envs import Env, State
from zerojax.envs.episodes import is_over, open_at_random
from zerojax.evaluation.timed_search import TimedSearch
from zerojax.runtime.machine import make_cpu_devices_for_one_game

TIMED_MOVES = 20


class Game:
    def __init__(self, env: Env) -> None:
        self._step = jax.jit(env.step)
        self._open = jax.jit(lambda key: open_at_random(env, key, 2, 2)[0].state)

    def opening(self, number: int) -> State:
        return self._open(jax.random.key(number))

    def after(self, state: State, action: int) -> State:
        return self._step(state, jnp.int32(action), jax.random.key(0))


def speeds(game: Game, sides: list[TimedSearch]) -> list[float]:
    """Simulations a second. Each keeps its tree from move to move, as over GTP."""
    state, rates = game.opening(0), list[list[float]]()
    while len(rates) < TIMED_MOVES and not is_over(state):
        reports = [side.choose(state) for side in sides]
        rates.append([x.simulations / x.seconds for x in reports])
        state = game.after(state, reports[0].action)
    return [statistics.median(column) for column in zip(*rates, strict=True)]


def points(game: Game, sides: list[TimedSearch], number: int, seconds: float) -> float:
    """The second side's, in one game. Each opening is played with both colours."""
    state, seat = game.opening(number // 2), number % 2
    while not is_over(state):
        side = sides[int(state.player) == seat]
        state = game.after(state, side.choose(state, seconds).action)
    return (1 + float(np.sign(state.rewards[seat]))) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="go9_small")
    parser.add_argument("--leaves", type=int, default=16)
    parser.add_argument("--simulations", type=int, default=800, help="for the timing")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=0.1, help="for a move of the match")
    options = parser.parse_args()

    make_cpu_devices_for_one_game()
    agents = [zerojax.load_agent(options.agent, f"play.leaves={n}") for n in (1, options.leaves)]
    game = Game(agents[0].agent.env)

    def searchers(simulations: int) -> list[TimedSearch]:
        sides = [TimedSearch(agent, simulations) for agent in agents]
        for side in sides:
            side.warm_up(game.opening(0))
        return sides

    one, many = speeds(game, searchers(options.simulations))
    print(machine())
    print(f"simulations a second: {one:,.0f} and {many:,.0f}, or {many / one:.2f}x", flush=True)
    if options.games:
        sides = searchers(round(2 * many * options.seconds))  # so that the clock ends a search
        scores = [points(game, sides, n, options.seconds) for n in range(options.games)]
        error = 1.96 * np.std(scores) / np.sqrt(len(scores))
        print(f"{options.leaves} leaves score {np.mean(scores):.0%} ± {100 * error:.0f}")


if __name__ == "__main__":
    main()
