"""The loops that play batches of games to their ends: on the host, or compiled."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from zerojax.envs.episodes import Game, is_over
from zerojax.evaluation.players import Player, batch_size
from zerojax.training import parallel

_WORTH_COMPILING = 500  # rounds, after which a batch may give way to a smaller one
_ROUNDS_A_CALL = 16  # of a compiled loop; Python can act on a signal only between calls


class _HasGames(Protocol):
    @property
    def game(self) -> Game: ...


Batch = TypeVar("Batch", bound=_HasGames)
"""A pytree with a row for each game."""

Round = Callable[[Batch], Batch]
"""Gives each player a turn in every game that is not over, and leaves the others as they are."""


class Loop:
    """The host starts each move, on one device. A player compiles once, whoever it meets."""

    _devices = 1
    _may_narrow = True

    def batches(self, players: Sequence[Player], numbers: range) -> Iterator[np.ndarray]:
        """Yields the games' numbers in batches of one size. The last may run on past them."""
        size = self._devices * batch_size(players, -(-len(numbers) // self._devices))
        return (first + np.arange(size) for first in numbers[::size])

    def finish(self, play_round: Round[Batch], start: Batch) -> Batch:
        """Returns the batch on the host, with all its games over.

        A few games often last many times as long as the rest, and go on in a smaller batch.
        """
        few = len(start.game.moves) // (4 * self._devices) * self._devices
        for rounds, batch in self._play(play_round, start):
            live = ~jax.device_get(is_over(batch.game.state))
            if not live.any():
                return jax.device_get(batch)
            if self._may_narrow and rounds >= _WORTH_COMPILING and live.sum() <= few:
                break
        rows = np.argsort(~live, kind="stable")[:few]
        rest = self.finish(play_round, jax.tree.map(lambda x: x[rows], batch))
        return jax.device_get(jax.tree.map(lambda x, new: x.at[rows].set(new), batch, rest))

    def _play(self, play_round: Round[Batch], batch: Batch) -> Iterator[tuple[int, Batch]]:
        """Yields ever later states of the batch, each after the number of its rounds."""
        for rounds in itertools.count():
            yield rounds, batch
            batch = play_round(batch)


class CompiledLoop(Loop):
    """Each of this process's devices plays a share of the games, many rounds to a call.

    One program holds all the players, so it suits a test that is repeated with new weights.
    A round must be a pytree, such as a `Bound`.
    """

    def __init__(self, devices: Sequence[Any]) -> None:
        self._own = tuple(parallel.own_devices(devices))
        self._devices = len(self._own)
        self._may_narrow = jax.process_count() == 1  # a GPU's compiler may need all to do the same

    def _play(self, play_round: Round[Batch], batch: Batch) -> Iterator[tuple[int, Batch]]:
        play_round = parallel.whole_on_each(play_round, self._own)
        batch = parallel.in_shares(batch, self._own)
        for rounds in itertools.count(0, _ROUNDS_A_CALL):
            yield rounds, batch
            batch = _program(self._own)(play_round, batch)


@lru_cache(maxsize=8)
def _program(devices: tuple[Any, ...]) -> Callable:
    return jax.jit(parallel.on_shares(_some_rounds, devices))


def _some_rounds(play_round: Round[Batch], batch: Batch) -> Batch:
    def goes_on(carry: tuple[Array, Batch]) -> Array:
        rounds, batch = carry
        return (rounds < _ROUNDS_A_CALL) & ~is_over(batch.game.state).all()

    def advance(carry: tuple[Array, Batch]) -> tuple[Array, Batch]:
        rounds, batch = carry
        return rounds + 1, play_round(batch)

    return jax.lax.while_loop(goes_on, advance, (jnp.int32(0), batch))[1]


ON_HOST = Loop()
