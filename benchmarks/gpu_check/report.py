"""A stage's results: printed as they come, and rewritten as JSON and a table after each step."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.gpu_check.step import Figures, Outcome, Status, Step

_NOT_RUN = Outcome(Status.NOT_RUN, 0, {})


class Report:
    """Writes `STAGE.json` and `STAGE.md` in a folder, and adds to its `log.txt`.

    `settings` are what the user chose, and head both files.
    """

    def __init__(self, stage: str, folder: Path, settings: Mapping[str, Any]) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._stage, self._folder, self._settings = stage, folder, settings
        self._steps: Sequence[Step] = ()
        self._began = time.monotonic()

    @property
    def passed(self) -> bool:
        """Whether every step passed, but for optional ones that there was no time for."""
        return all(
            outcome.status == Status.PASSED or (step.optional and outcome.status == Status.NO_TIME)
            for step, outcome in self._rows()
        )

    def expect(self, steps: Sequence[Step]) -> None:
        """Lists the steps, so that a stage that is cut short shows what it left undone."""
        self._steps = steps
        self._write()

    def add(self, step: Step, outcome: Outcome) -> None:
        self.outcomes[step.name] = outcome
        self._write()
        self.say(step.name, f"{outcome.status}. {_summary(outcome)}")

    def say(self, name: str, words: str) -> None:
        line = f"[{self._stage} {time.monotonic() - self._began:3.0f} s] {name}: {words}"
        print(line, flush=True)
        with (self._folder / "log.txt").open("a", encoding="utf-8") as log:
            print(line, file=log)

    def table(self) -> str:
        """Returns the results in Markdown."""
        lines = [f"## {self._stage}: {'passed' if self.passed else 'did not pass'}", ""]
        if settings := {name: str(x) for name, x in self._settings.items() if x}:
            lines += [_in_words(settings), ""]
        lines += ["| step | status | seconds | result |", "|---|---|---|---|"]
        for step, outcome in self._rows():
            summary = " ".join(_summary(outcome).replace("|", "/").split())
            lines.append(f"| {step.name} | {outcome.status} | {outcome.seconds:.0f} | {summary} |")
        if late := [name for name, x in self.outcomes.items() if x.status == Status.NO_TIME]:
            lines += ["", f'Run the rest with `STEPS="{" ".join(late)}"`, and another `OUT`.']
        return "\n".join(lines) + "\n"

    def _rows(self) -> list[tuple[Step, Outcome]]:
        return [(step, self.outcomes.get(step.name, _NOT_RUN)) for step in self._steps]

    def _write(self) -> None:
        document = {
            "stage": self._stage,
            "passed": self.passed,
            "seconds": time.monotonic() - self._began,
            **self._settings,
            "steps": {step.name: outcome._asdict() for step, outcome in self._rows()},
        }
        (self._folder / f"{self._stage}.json").write_text(json.dumps(document, indent=1) + "\n")
        (self._folder / f"{self._stage}.md").write_text(self.table(), encoding="utf-8")


def _summary(outcome: Outcome) -> str:
    return outcome.error or _in_words(outcome.figures)


def _in_words(figures: Figures) -> str:
    """A list, such as a learning curve, is only for the JSON."""
    shown = {name: x for name, x in figures.items() if not isinstance(x, list)}
    return ", ".join(f"{name} {_formatted(x)}" for name, x in shown.items())


def _formatted(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_in_words(value)})"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
