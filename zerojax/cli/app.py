"""The `zerojax` command."""

import logging
import os
import sys

import typer

from zerojax.cli import configs, judging, runs
from zerojax.cli.common import console
from zerojax.errors import InputError, RunError

app = typer.Typer(
    help="AlphaZero and its relatives, as one on-device loop in JAX.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (configs.presets, configs.config, runs.train, runs.info, runs.export):
    app.command()(command)
app.command("eval")(judging.evaluate)
for command in (judging.match, judging.rate, judging.play):
    app.command()(command)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    log = logging.getLogger("zerojax")
    log.setLevel(logging.INFO)
    log.addHandler(_ConsoleHandler())
    log.propagate = False
    logging.getLogger("absl").setLevel(logging.CRITICAL)  # Orbax's notes to its own developers
    sys.path.append(os.getcwd())  # for my_module:MyGame; last, so that it shadows nothing
    try:
        app(prog_name="zerojax")
    except (InputError, RunError) as error:
        console.print(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
