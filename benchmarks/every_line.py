"""Plays a deterministic agent against every possible line of a small game."""

import jax
import jax.numpy as jnp
import numpy as np

from zerojax.evaluation.players import agent_player
from zerojax.runtime.trained_agent import TrainedAgent

BATCH = 1024  # more positions than any ply of tic-tac-toe has, once one side's moves are fixed


def lines_lost(trained: TrainedAgent, simulations: int) -> tuple[int, int]:
    """How many games the agent loses, as either side, and how many there are."""
    env, move = trained.agent.env, agent_player(trained, simulations).move
    keys, step = jnp.tile(jax.random.key(0), BATCH), jax.jit(jax.vmap(env.step))
    lost = games = 0
    for seat in (0, 1):
        states, live = jax.device_get(jax.vmap(env.init)(keys)), np.arange(BATCH) < 1
        while live.any():
            choices = states.legal & live[:, None]
            if states.player[live.argmax()] == seat:
                choices = np.eye(env.num_actions, dtype=bool)[move(states, keys)] & live[:, None]
            moves = np.argwhere(choices)
            assert len(moves) <= BATCH
            rows, actions = np.resize(moves, (BATCH, 2)).T
            states = jax.tree.map(lambda x, rows=rows: x[rows], states)
            states, real = (
                jax.device_get(step(states, actions, keys)),
                np.arange(BATCH) < len(moves),
            )
            lost += (real & (states.rewards[:, seat] < 0)).sum()
            games += (real & states.terminated).sum()
            live = real & ~states.terminated
    return int(lost), int(games)
