"""Counts a game as players do, with dead stones off. Playouts say which those are.

A network that is far ahead learns to leave dead stones standing, since it wins all the same, and
its ownership head then calls them alive. So for a count, the policy plays on and must capture them.
The head, if there is one, says only when a game is settled enough to pass.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.agents import Agent, AlphaZero, Variables
from zerojax.envs import State
from zerojax.envs.go import Go, rules
from zerojax.evaluation.timed_search import SearchReport
from zerojax.integrations.go.board import Board
from zerojax.integrations.go.notation import go_of
from zerojax.runtime.trained_agent import TrainedAgent
from zerojax.search.masks import mask

_SURE = 0.6  # of ownership, from 0 to 1: the point ends as its owner's four times in five
_PLAYOUTS = 8  # for each player who could move first
_area = jax.jit(rules.area)


class Count(NamedTuple):
    """Of a board, as if the game ended there."""

    dead: np.ndarray  # bool [N, N]
    owners: np.ndarray  # [N, N] once they are off: 1 for Black, -1 for White, or 0
    komi: float

    @property
    def margin(self) -> float:
        """Black's, after komi."""
        return int(self.owners.sum(dtype=int)) - self.komi


class Counter:
    """With no agent, every stone is alive."""

    def __init__(self, trained: TrainedAgent | None) -> None:
        self._network = (trained.agent, jax.device_put(trained.variables)) if trained else None
        agent = trained.agent if trained else None
        self._has_head = isinstance(agent, AlphaZero) and "ownership" in agent.heads

    def count(self, board: Board) -> Count:
        movers = range(2) if self._network else ()
        return _count(board, [self._predict(_played_out, board, mover) for mover in movers])

    def choice(self, board: Board, player: int, thought: SearchReport) -> int:
        """The search's move, but for when to pass. Search counts every stone as alive."""
        if not self._network:
            return thought.action
        movers = range(2) if self._has_head else ()
        by_mover = [self._predict(_ownership, board, mover) for mover in movers]
        passing = board.rules.pass_action

        def is_settled(count: Count) -> bool:
            """Whether the head expects every point to keep its owner after a pass."""
            return self._has_head and bool((count.owners * by_mover[1 - player] > _SURE).all())

        if thought.action != passing and not is_settled(_count(board, by_mover)):
            return thought.action  # as on most moves, which so need no playouts
        count = self.count(board)
        result = np.sign((1 - 2 * player) * count.margin)
        if is_settled(count):
            looks_better = thought.action != passing and thought.value > result + 0.5
            return thought.action if looks_better else passing
        if thought.action == passing and result < 0:
            sensible = board.sensible_moves(player)
            return next(action for action in thought.ranking() if sensible[action])
        return thought.action

    def expected_margin(self, board: Board, player: int) -> float | None:
        """This player's, who is to move."""
        if not self._has_head:
            return None
        area = float(self._predict(_ownership, board, player).sum())
        return (1 - 2 * player) * (area - board.komi)

    def _predict(self, ownership: Callable[..., Array], board: Board, player: int) -> np.ndarray:
        """`[N, N]`, from -1 for White's to 1 for Black's, with that player to move.

        Any passes are taken back first. In training they end a game with every stone alive.
        """
        assert self._network
        agent, variables = self._network
        index = max(i for i, state in enumerate(board.states) if not state.data.passed)
        state = board.state_for(go_of(agent.env), player, index)
        return (1 - 2 * player) * np.asarray(ownership(agent, variables, state))


def _count(board: Board, ownerships: list[np.ndarray]) -> Count:
    """A chain is dead if, over these predictions, its points lean to the other colour."""
    (black, white), names = board.stones, board.states[-1].data.chains.name
    kept = np.bincount(names.ravel(), (sum(ownerships) * (1 * black - white)).ravel())
    dead = kept[names] < 0
    return Count(dead, np.asarray(_area(board.stones & ~dead)), board.komi)


@partial(jax.jit, static_argnums=0)
def _ownership(agent: AlphaZero, variables: Variables, state: State) -> Array:
    """The mover's, as the mean over the board's eight symmetries."""
    planes = agent.env.observe(state, state.player)
    turned = [jnp.rot90(side, turns) for side in (planes, planes[::-1]) for turns in range(4)]
    logits = agent.predict_heads(variables, jnp.stack(turned))["ownership"]
    found = jnp.tanh(logits.astype(jnp.float32)).reshape(2, 4, *planes.shape[:2])
    back = jnp.stack([jnp.rot90(found[:, turns], -turns, (1, 2)) for turns in range(4)]).mean(0)
    return (back[0] + back[1, ::-1]) / 2


@partial(jax.jit, static_argnums=0)
def _played_out(agent: Agent, variables: Variables, state: State) -> Array:
    """The mover's ownership, as the mean over playouts that sample the policy."""
    go = go_of(agent.env)

    def move(state: State, logits: Array, key: Array) -> State:
        action = jax.random.categorical(key, mask(logits, _playout_moves(go, state)))
        after = go.step(state, action, key)
        return after._replace(data=after.data._replace(passed=jnp.bool(False)))

    def advance(states: State, keys: Array) -> tuple[State, None]:
        logits = agent.root(variables, states).prior_logits
        return jax.vmap(move)(states, logits, keys), None

    states = jax.tree.map(lambda x: jnp.stack([x] * _PLAYOUTS), state)
    keys = jax.random.split(jax.random.key(0), (go.size**2, _PLAYOUTS))
    states, _ = jax.lax.scan(advance, states, keys)
    return (1 - 2 * state.player) * jax.vmap(rules.area)(states.data.stones).mean(0)


def _playout_moves(go: Go, state: State) -> Array:
    """The actions that a playout allows, so that dead stones are captured and a seki stands.

    A player may not pass while it can safely take a liberty. It may put its own stones in atari
    only as a nakade.
    """
    chains, stones = state.data.chains, state.data.stones
    sensible = go.sensible_moves(state)[:-1].reshape(go.size, go.size)
    self_atari, nakade = rules.self_ataris(chains, stones, state.player)
    safe = sensible & ~self_atari
    can_attack = (safe & rules.contact_moves(stones, state.player)).any()
    return jnp.append(safe | sensible & nakade, ~can_attack)
