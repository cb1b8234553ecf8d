"""The `zerojax` command."""

import gc
import inspect
import io
import logging
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

import zerojax
from zerojax.cli import configs, experiments, judging, machines, pages, runs
from zerojax.cli.common import console
from zerojax.errors import InputError, RunError, printable
from zerojax.guests import joined, loaded, registry
from zerojax.plugins import import_module, resolve_function

app = typer.Typer(
    help="AlphaZero, MuZero and their relatives, as one on-device loop in JAX.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Any] = {
    "presets": configs.presets,
    "config": configs.config,
    "train": runs.train,
    "sweep": experiments.sweep,
    "info": runs.info,
    "export": runs.export,
    "selfplay": runs.selfplay,
    "eval": judging.evaluate,
    "match": judging.match,
    "rate": judging.rate,
    "play": judging.play,
    "serve": pages.serve,
    "report": pages.write_report,
    "diagnose": pages.diagnose,
    "compile": machines.compile_iteration,
    "bench": machines.bench,
    "experiment": experiments.app,
}
for _name, _command in joined("commands", _COMMANDS, loaded(registry().commands)).items():
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"zerojax {zerojax.__version__}")
        raise typer.Exit


@app.callback()
def _import_modules(
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import",
            metavar="MODULE",
            help="A module of yours, or a MODULE:FUNCTION, that an agent file needs.",
        ),
    ] = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    for module in modules or ():
        if ":" in module:
            resolve_function("function", module, {})
        else:
            import_module(module)


class _Expendable(io.FileIO):
    """A stream that drops messages once its terminal, pipe or disk has gone."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "Warning: " if record.levelno >= logging.WARNING else ""
        console.print(label + printable(record.getMessage()))


def _quieten_libraries() -> None:
    """Stops libraries from printing tracebacks of failures that we report ourselves."""
    abandoned = "Event loop is closed"  # for each array that a failed checkpoint left

    def uncaught(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        if str(error) != abandoned:
            sys.__excepthook__(kind, error, traceback)

    def unraisable(report: Any) -> None:
        if str(report.exc_value) != abandoned and not inspect.iscoroutine(report.object):
            sys.__unraisablehook__(report)

    sys.excepthook, sys.unraisablehook = uncaught, unraisable
    for name in ("absl", "asyncio", "gcsfs"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def main() -> None:
    gc.set_threshold(100_000)  # importing and tracing make many objects that live long
    sys.stderr = io.TextIOWrapper(
        _Expendable(2, "w", closefd=False),
        sys.stderr.encoding,
        "backslashreplace",
        write_through=True,
    )
    _quieten_libraries()
    log = logging.getLogger("zerojax")
    log.setLevel(logging.INFO)
    log.addHandler(_ConsoleHandler())
    log.propagate = False
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="zerojax")
    except (InputError, RunError) as error:
        console.print(printable(f"Error: {error}"))
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or Python would walk all of JAX's objects on its way out
