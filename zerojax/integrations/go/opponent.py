"""Another program as a player in a match, over GTP."""

import shlex
from contextlib import ExitStack, suppress

import numpy as np
from sgfmill.common import format_vertex

from zerojax.envs import Env, State
from zerojax.errors import InputError
from zerojax.evaluation.external import ExternalPlayer, ForfeitError, ResignedError
from zerojax.integrations.go.controller import Controller, controlling
from zerojax.integrations.go.notation import COLOURS, go_of, to_sgfmill, vertex

_CLEAN_UP = "kgs-genmove_cleanup"  # as genmove, but with no pass while dead stones stand


class GtpPlayer(ExternalPlayer):
    """An engine's process. It starts when a move is wanted, and a forfeit or `close` ends it."""

    def __init__(self, command: str, env: Env, timeout: float) -> None:
        self._env, self._timeout = go_of(env), timeout
        try:
            self._arguments = shlex.split(command)
        except ValueError as error:
            raise InputError(f"Cannot read the command in 'gtp:{command}': {error}.") from error
        if not self._arguments:
            raise InputError("Name the engine's command, as in 'gtp:gnugo --mode gtp'.")
        self._engine: Controller | None = None
        self._moves: list[int] | None = None  # those on the engine's board
        self._running = ExitStack()
        self._check()

    def __str__(self) -> str:
        return f"The engine '{shlex.join(self._arguments)}'"

    def _check(self) -> None:
        """Refuses an engine that cannot answer a first move on this board."""
        try:
            with suppress(ResignedError):
                self._reply([0], np.arange(self._env.num_actions) != 0)
        except ForfeitError as error:
            raise InputError(
                f"{self} cannot play: {error}. Give the full path of a program that speaks GTP, "
                f"and that plays on {self._env.size} x {self._env.size}."
            ) from error
        finally:
            self.close()

    def close(self) -> None:
        self._engine = self._moves = None
        self._running.close()

    def reply(self, moves: list[int], state: State) -> int:
        return self._reply(moves, np.asarray(state.legal))

    def _reply(self, moves: list[int], legal: np.ndarray) -> int:
        try:
            action = self._generate("genmove", moves, legal)
            if action == self._env.pass_action and self._cleans_up():
                # Our count takes every stone to be alive, and most engines do not expect that.
                self._moves = None
                action = self._generate(_CLEAN_UP, moves, legal)
        except ForfeitError:
            self.close()
            raise
        return action

    def end_game(self) -> None:
        self._moves = None

    def _generate(self, command: str, moves: list[int], legal: np.ndarray) -> int:
        size, engine = self._env.size, self._started()
        if self._moves is None:
            engine.new_game(size, self._env.komi)
        for number in range(len(self._moves or ()), len(moves)):
            point = format_vertex(to_sgfmill(size, moves[number]))
            engine.ask(f"play {COLOURS[number % 2]} {point}")
        answer = engine.ask(f"{command} {COLOURS[len(moves) % 2]}")
        if answer.lower() == "resign":
            raise ResignedError
        action = vertex(size, answer)
        if action is None or not legal[action]:
            raise ForfeitError(f"its move {len(moves) + 1}, {answer[:40]!r}, is illegal")
        self._moves = [*moves, action]
        return action

    def _cleans_up(self) -> bool:
        return self._started().ask(f"known_command {_CLEAN_UP}", may_refuse=True) == "true"

    def _started(self) -> Controller:
        if not self._engine:
            self._engine = self._running.enter_context(controlling(self._arguments, self._timeout))
        return self._engine
