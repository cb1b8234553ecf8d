"""Another program as a player in a match: the controller's end of GTP."""

import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress

import numpy as np
from sgfmill.common import format_vertex

from zerojax.envs import Env, State
from zerojax.errors import InputError
from zerojax.evaluation.external import ExternalPlayer, ForfeitError, ResignedError
from zerojax.integrations.go.notation import COLOURS, go_of, to_sgfmill, vertex

MAX_REPLY_BYTES = 2**20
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
        self._process: subprocess.Popen | None = None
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
        self._running.close()

    def reply(self, moves: list[int], state: State) -> int:
        return self._reply(moves, np.asarray(state.legal))

    def _reply(self, moves: list[int], legal: np.ndarray) -> int:
        try:
            if not self._process:
                self._start()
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
        size = self._env.size
        if self._moves is None:
            for set_up in (f"boardsize {size}", "clear_board", f"komi {self._env.komi:g}"):
                self._ask(set_up)
        for number in range(len(self._moves or ()), len(moves)):
            point = format_vertex(to_sgfmill(size, moves[number]))
            self._ask(f"play {COLOURS[number % 2]} {point}")
        answer = self._ask(f"{command} {COLOURS[len(moves) % 2]}")
        if answer.lower() == "resign":
            raise ResignedError
        action = vertex(size, answer)
        if action is None or not legal[action]:
            raise ForfeitError(f"its move {len(moves) + 1}, {answer[:40]!r}, is illegal")
        self._moves = [*moves, action]
        return action

    def _cleans_up(self) -> bool:
        return self._ask(f"known_command {_CLEAN_UP}", may_refuse=True) == "true"

    def _start(self) -> None:
        self._log = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pipe = subprocess.PIPE
        try:
            # In a session of its own, so that whatever it starts can be ended with it.
            self._process = subprocess.Popen(
                self._arguments,
                0,
                stdin=pipe,
                stdout=pipe,
                stderr=self._log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ForfeitError(f"it did not start ({error})") from error
        self._running.callback(self._stop, self._process)
        self._unread, self._moves = b"", None

    def _stop(self, process: subprocess.Popen) -> None:
        self._process = None
        with process:  # closes the pipes, and waits
            try:
                with suppress(OSError, subprocess.TimeoutExpired):
                    self._write(process, "quit")
                    process.wait(0.5)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _ask(self, command: str, *, may_refuse: bool = False) -> str:
        process, deadline = self._process, time.monotonic() + self._timeout
        assert process
        assert process.stdout
        with suppress(OSError):  # if it has died, reading finds that out
            self._write(process, command)
        # Some engines print a banner or a board between their responses.
        while not (found := re.search(rb"^([=?])(.*?)\n\n", self._unread, re.M | re.S)):
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([process.stdout], [], [], left)[0]:
                raise ForfeitError(f"it did not answer '{command}' in {self._timeout:g} s")
            if not (chunk := process.stdout.read(2**16)):
                raise ForfeitError(f"it died at '{command}'{self._last_words()}")
            self._unread += chunk.replace(b"\r", b"")
            if len(self._unread) > MAX_REPLY_BYTES:
                raise ForfeitError(f"its answer to '{command}' had no end")
        self._unread, text = self._unread[found.end() :], found[2].decode(errors="replace").strip()
        if found[1] == b"?" and not may_refuse:
            raise ForfeitError(f"it refused '{command}' with {text[:200]!r}")
        return text

    @staticmethod
    def _write(process: subprocess.Popen, command: str) -> None:
        assert process.stdin
        os.set_blocking(process.stdin.fileno(), False)  # an engine that never reads cannot stall us
        process.stdin.write(f"{command}\n".encode())

    def _last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 200))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f", saying {lines[-1]!r}" if lines else ""
