"""The controller's end of GTP: another engine's process, and its answers."""

import os
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from zerojax.evaluation.external import ForfeitError

MAX_REPLY_BYTES = 2**20


class Controller:
    """An engine that gives no proper answer in `timeout` seconds raises `ForfeitError`."""

    def __init__(self, process: subprocess.Popen, log: IO[bytes], timeout: float) -> None:
        assert process.stdin
        assert process.stdout
        self._commands, self._answers, self._log = process.stdin, process.stdout, log
        self._timeout, self._unread = timeout, b""
        os.set_blocking(self._commands.fileno(), False)  # one that never reads cannot stall us

    def tell(self, command: str) -> None:
        with suppress(OSError):  # if it has died, reading finds that out
            self._commands.write(f"{command}\n".encode())

    def ask(self, command: str, *, may_refuse: bool = False) -> str:
        deadline = time.monotonic() + self._timeout
        self.tell(command)
        # Some engines print a banner or a board between their responses.
        while not (found := re.search(rb"^([=?])(.*?)\n\n", self._unread, re.M | re.S)):
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([self._answers], [], [], left)[0]:
                raise ForfeitError(f"it did not answer '{command}' in {self._timeout:g} s")
            if not (chunk := self._answers.read(2**16)):
                raise ForfeitError(f"it died at '{command}'{self._last_words()}")
            self._unread += chunk.replace(b"\r", b"")
            if len(self._unread) > MAX_REPLY_BYTES:
                raise ForfeitError(f"its answer to '{command}' had no end")
        self._unread, text = self._unread[found.end() :], found[2].decode(errors="replace").strip()
        if found[1] == b"?" and not may_refuse:
            raise ForfeitError(f"it refused '{command}' with {text[:200]!r}")
        return text

    def new_game(self, size: int, komi: float) -> None:
        for command in (f"boardsize {size}", "clear_board", f"komi {komi:g}"):
            self.ask(command)

    def _last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 200))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f", saying {lines[-1]!r}" if lines else ""


@contextmanager
def controlling(arguments: Sequence[str], timeout: float) -> Iterator[Controller]:
    """Runs an engine in a session of its own, so that whatever it starts is ended with it."""
    pipe = subprocess.PIPE
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                arguments, 0, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise ForfeitError(f"it did not start ({error})") from error
        with process:  # closes the pipes, and waits
            try:
                yield (engine := Controller(process, log, timeout))
                engine.tell("quit")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
