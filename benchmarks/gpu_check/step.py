"""What a step is, and how it can end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

Figures = dict[str, Any]


class Ratio(NamedTuple):
    """A step's `figure`, divided by the same figure of the earlier step `baseline`."""

    name: str
    figure: str
    baseline: str


@dataclass(frozen=True)
class Step:
    """One check or measurement, which runs in a process of its own.

    Attributes:
        name: one word, by which it is reported and chosen.
        function: `module:function`, which takes a `Context` and `arguments`, and returns figures.
        arguments: must be fit for JSON.
        seconds: after so long it is taken to hang, and is killed.
        xla_flags: are added to the user's.
        environment: more variables for its process.
        exit_status: how its process must end.
        needs: steps that are run too when this one is chosen by name.
        ratios: are added to its figures.
        shares_device: it times nothing, so others may run beside it.
        gpu_only: it is left out on a TPU.
        optional: the stage may pass with no time left for it.
        rehearsed: if false, it repeats another step's code, and a rehearsal leaves it out.
    """

    name: str
    function: str
    arguments: tuple[Any, ...] = ()
    seconds: float = 150
    xla_flags: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    exit_status: int = 0
    needs: tuple[str, ...] = ()
    ratios: tuple[Ratio, ...] = ()
    shares_device: bool = False
    gpu_only: bool = False
    optional: bool = False
    rehearsed: bool = True


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NO_TIME = "no time"  # the stage's deadline came first
    NOT_RUN = "not run"  # the machine was refused, or the stage was interrupted


class Outcome(NamedTuple):
    """How a step ended."""

    status: Status
    seconds: float
    figures: Figures
    error: str | None = None
