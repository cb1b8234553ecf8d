"""A built player's process."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from zerojax.errors import InputError
from zerojax.integrations.unity.schema import UnityConfig


class Process:
    def __init__(self, executable: str, port: int, unity: UnityConfig) -> None:
        command = [*_program(executable), "--mlagents-port", str(port)]
        if not unity.graphics:
            command += ["-nographics", "-batchmode"]
        try:
            more = shlex.split(unity.args)
        except ValueError as error:
            raise InputError(f"Cannot read unity.args: {error}.") from error
        self._log = tempfile.NamedTemporaryFile("a+b", prefix="unity-", suffix=".log")  # noqa: SIM115
        if "-logfile" not in map(str.lower, more):
            command += ["-logFile", self._log.name]
        # The player's gRPC would take its call to localhost through a proxy.
        direct = ",".join(filter(None, [os.environ.get("no_proxy"), "localhost"]))
        try:
            # In a session of its own: Ctrl-C is for us, and what it starts can be ended with it.
            self._popen = subprocess.Popen(
                [*command, *more],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=os.environ | {"no_proxy": direct},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._log.close()
            raise InputError(
                f"Cannot start the Unity player: {error}. "
                "It must be built for this system, and be executable (chmod +x)."
            ) from error
        # A player that finds no trainer plays on for ever. This pipe closes even if we are killed.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self._popen.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def ending(self) -> str | None:
        """How it ended, if it has."""
        if (code := self._popen.poll()) is None:
            return None
        if code < 0:
            return f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with code {code}"

    def last_words(self) -> list[str]:
        # A shared offset must not move while the player writes.
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 1000, max(0, size - 1000))
        return tail.decode(errors="replace").strip().splitlines()[-5:]

    def close(self, patience: float) -> None:
        """Gives it so many seconds to leave by itself."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(patience)
        finally:
            self._guard.communicate()  # it ends whatever is left of the player's group
            self._popen.kill()
            self._popen.wait()
            self._log.close()


def _program(executable: str) -> list[str]:
    """Unity's own trainer takes a build's name without its ending, so we do too."""
    path = os.path.abspath(os.path.expanduser(executable))
    bundled = sorted(Path(path.removesuffix(".app") + ".app", "Contents", "MacOS").glob("*"))
    for found in map(str, [path, f"{path}.x86_64", *bundled]):
        if os.path.isfile(found):
            return [sys.executable, found] if found.endswith(".py") else [found]
    raise InputError(
        f"There is no Unity player at {executable}. Set env.executable to a build's program, "
        "such as Game.x86_64 or Game.app, or leave it out to use the editor."
    )
