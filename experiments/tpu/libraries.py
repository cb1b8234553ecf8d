"""The versions of the libraries that a run began with, which every later TPU gets too.

They are kept on this machine. In the bucket, whoever can write there would choose what is run.
"""

import hashlib
import logging
import os
from pathlib import Path

from experiments.tpu.gcloud import Node
from experiments.tpu.workers import Workers

log = logging.getLogger(__name__)


class Libraries:
    """Of the run in the folder `out`."""

    def __init__(self, out: str) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        name = hashlib.sha256(os.fsencode(out.rstrip("/"))).hexdigest()[:16]
        self.file = state / "zerojax-tpu" / f"libraries-{name}.txt"
        if self.pins:
            log.info("The run keeps the libraries in %s. Delete it to take new ones.", self.file)

    @property
    def pins(self) -> list[str]:
        """Each as `name==version`. There are none until the run first starts."""
        return self.file.read_text().split() if self.file.exists() else []

    def remember(self, workers: Workers, node: Node) -> list[list[str]]:
        """Notes the first worker's versions, if the run has none yet. Returns every worker's."""
        found = workers.libraries(node)
        if found and not self.pins:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            (draft := self.file.with_suffix(".partial")).write_text("\n".join(found[0]) + "\n")
            draft.replace(self.file)
            log.info("The versions of the run's libraries are noted in %s.", self.file)
        return found

    def enforce(self, workers: Workers, node: Node) -> None:
        """Gives every worker the run's versions."""
        found, pins = self.remember(workers, node), self.pins
        if any(not set(pins) <= set(installed) for installed in found):
            workers.pin(pins)
