"""A game against an agent, on standard input and output."""

from functools import partial

import jax
import jax.numpy as jnp

from zerojax.envs import Env, State
from zerojax.envs.episodes import Game, advance, is_over, legal_moves
from zerojax.errors import InputError
from zerojax.evaluation.timed_search import TimedSearch, log_report
from zerojax.guests import load, registry
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent


def play(
    agent: AgentSource,
    *,
    second: bool = False,
    simulations: int | None = None,
    verbose: bool = False,
) -> float | None:
    """Plays one game against you, on standard input and output.

    Args:
        agent: anything that `load_agent` takes.
        second: the agent moves first.
        simulations: for each move. By default the agent's `play.simulations`; 0 is the network
            alone.
        verbose: logs each move's visits, choice, time and memory.

    Returns:
        Your reward, or None if you quit.
    """
    use_compile_cache()
    trained = load_agent(agent)
    env, you = trained.agent.env, int(second)
    if own := registry().terminals.get(trained.agent.config.env.name):
        return load(own)(trained, second, simulations)
    if env.num_players != 2:
        raise InputError(
            f"{trained.agent.config.env.name} has one player, so there is no side to take."
        )
    searcher = TimedSearch(trained, simulations)
    step, key = jax.jit(partial(advance, env)), jax.random.key(0)
    game, reward = Game.start(env, key), 0.0
    searcher.warm_up(game.state)

    print(f"You move {'second' if second else 'first'}. Type a move, or quit.")
    while not is_over(game.state):
        key, step_key = jax.random.split(key)
        if game.state.player != you:
            report = searcher.choose(game.state)
            action = report.action
            if verbose:
                log_report(env, game.state, report)
            print(f"The agent plays {env.action_name(game.state, action)}.")
        elif (typed := _ask(env, game.state)) is not None:
            action = typed
        else:
            print("Game left unfinished.")
            return None
        game = step(game, jnp.int32(action), step_key)
        reward += float(game.state.rewards[you])
    print(f"\n{env.render(game.state)}")
    print("You win." if reward > 0 else "The agent wins." if reward < 0 else "A draw.")
    return reward


def _ask(env: Env, state: State) -> int | None:
    moves = legal_moves(env, state)
    print(f"\n{env.render(state)}")
    while True:
        try:
            text = input("Your move: ").strip().lower()
        except EOFError:
            return None
        if text in moves or text in ("q", "quit", "exit"):
            return moves.get(text)
        print(f"That is not a legal move. Choose from: {' '.join(moves)}")
