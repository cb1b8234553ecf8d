"""A game against an agent, on standard input and output."""

from functools import partial

import jax
import jax.numpy as jnp

from zerojax.envs import Env, State
from zerojax.envs.episodes import Game, advance, is_over, legal_moves
from zerojax.errors import InputError
from zerojax.evaluation.players import agent_player, batch_size
from zerojax.runs.loading import AgentSource, load_agent
from zerojax.runs.machine import use_compile_cache


def play(
    agent: AgentSource, *, second: bool = False, simulations: int | None = None
) -> float | None:
    """Plays one game against you. Returns your reward, or None if you quit."""
    use_compile_cache()
    trained = load_agent(agent)
    env, player, you = trained.agent.env, agent_player(trained, simulations), int(second)
    if env.num_players != 2:
        raise InputError(
            f"{trained.agent.config.env.name} has one player, so there is no side to take."
        )
    batch_size([player], 1)  # refuses a tree that cannot fit
    step, key = jax.jit(partial(advance, env)), jax.random.key(0)
    game, reward = Game.start(env, key), 0.0

    print(f"You move {'second' if second else 'first'}. Type a move, or quit.")
    while not is_over(game.state):
        key, search_key, step_key = jax.random.split(key, 3)
        if game.state.player != you:
            action = int(
                player.move(jax.tree.map(lambda x: x[None], game.state), search_key[None])[0]
            )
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
