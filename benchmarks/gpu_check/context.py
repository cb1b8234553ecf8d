"""What a step is told, and how it says that a check failed."""

from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class CheckError(Exception):
    """A result is not what it must be."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise CheckError(complaint)


class Context(NamedTuple):
    """The first argument of every step."""

    name: str  # the step's
    scratch: str  # a folder that the steps of a stage share, and that is then deleted
    out: str  # the folder of results
    rehearsal: bool
    overrides: list[str]  # the user's, for `go9_gpu`

    def sized(self, full: T, *, tiny: T) -> T:
        """Returns the size for an accelerator, or the one for a rehearsal."""
        return tiny if self.rehearsal else full

    def run_folder(self, step: str | None = None) -> Path:
        """Returns the folder that a step trains in; by default, this step."""
        return Path(self.scratch, step or self.name)
