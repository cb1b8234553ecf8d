"""Finds an AGENT: a run folder, `RUN@ITERATION`, an exported file, or a bundled agent's name."""

import logging
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zerojax.config.modules import games_function, users_modules
from zerojax.config.notices import notice_fields
from zerojax.config.schema import Config, marked
from zerojax.config.validation import with_defaults
from zerojax.errors import DamagedError, InputError, blaming, unknown
from zerojax.plugins import is_vouched_for
from zerojax.runtime.dry_run import check_search
from zerojax.runtime.idle_settings import announce_idle_overrides
from zerojax.runtime.machine import programs
from zerojax.runtime.paths import (
    AnyPath,
    as_path,
    check_replaceable,
    check_suffix,
    in_bucket,
    make_folder,
    reaching,
    trying_to,
    writing_output,
)
from zerojax.runtime.runs import record
from zerojax.runtime.runs.agent_files import StoredAgent, read_stored, write_stored
from zerojax.runtime.runs.folder import RunFolder, is_number
from zerojax.runtime.storage import sha256
from zerojax.runtime.trained_agent import TrainedAgent

AgentSource = str | os.PathLike[str] | TrainedAgent

BUNDLED = Path(__file__).parents[2] / "data"
log = logging.getLogger("zerojax")


def load_agent(source: AgentSource, *overrides: str) -> TrainedAgent:
    """Loads an agent.

    A run folder is trusted. An agent file may be a stranger's, so if its game, network, agent or
    search policy is in a module of its own, the caller must have imported that module.

    Args:
        source: a run folder, `RUN@ITERATION`, an exported file, or a bundled agent's name.
        overrides: change how it searches, as in `"play.c_puct=2"`.

    Returns:
        The agent, with `predict`, `search`, `new_game`, `apply` and its `variables`.
    """
    free = ("play.", *marked("connection"))
    for override in overrides:
        if not override.startswith(free) or isinstance(source, TrainedAgent):
            keys = ", ".join(key + "*" * key.endswith(".") for key in free)
            raise InputError(
                f"Cannot apply '{override}': of a saved agent, only {keys} can change."
            )
    programs.free_if_many()
    if isinstance(source, TrainedAgent):
        return source
    stored, run = _find(source)
    if run and is_run(source):
        untrained = "" if stored.spent.iteration else " It has saved no trained weights yet."
        level = logging.WARNING if untrained else logging.INFO
        log.log(level, f"Using iteration {stored.spent.iteration} of {source}.{untrained}")
    # A folder that has a bundled agent's name may be there without the user's knowledge.
    is_trusted = run and source not in bundled_agents()
    if not is_trusted:
        _check_code_is_known(source, stored.config)
    with blaming(f"Building the agent of {source}"):
        try:
            trained = _with_no_program(stored).build(*overrides)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"The weights of {source} do not fit its network: {error}.") from error
    if overrides:
        check_search(trained.config, "play")
        announce_idle_overrides(trained.agent, overrides)
    return trained


def _check_code_is_known(source: AgentSource, config: Config) -> None:
    if (function := games_function(config)) and not is_vouched_for(function):
        raise InputError(
            f"{source} calls {function!r} to make its game, and a file may not choose what code "
            f"runs. If you trust that function, name it: `zerojax --import {function} ...`, or in "
            "Python make the game first, with `zerojax.envs.make_env`."
        )
    for module in users_modules(config):
        if module not in sys.modules:
            raise InputError(
                f"{source} needs the module {module!r}, and a file may not choose what code runs. "
                f"If you trust that module, name it: `zerojax --import {module} ...`, or in "
                "Python import it first."
            )


def export(source: AgentSource, file: str | os.PathLike[str]) -> int:
    """Writes an agent to one small file.

    Args:
        source: as for `load_agent`.
        file: its name, which may not end as another format's does. Only another agent file
            is replaced.

    Returns:
        The file's size in bytes.
    """
    stored, _ = _find(source)
    path = as_path(file)
    if path.parent.name == "snapshots" and is_run(path.parent.parent):
        raise InputError(f"{path} is among a run's own snapshots. Choose another folder.")
    check_replaceable(path, "agent file", _is_agent)
    check_suffix(path, "An agent file", ".agent", ".safetensors")
    with writing_output(path):
        make_folder(path.parent)
        return write_stored(path, _with_no_program(stored))


def info(source: AgentSource) -> dict[str, Any]:
    """Describes an agent, or a run as it was last saved.

    Args:
        source: as for `load_agent`.

    Returns:
        Its `config`, `iteration`, `frames`, `seconds`, `progress` and `params_sha256`, and for a
        run its `snapshots`, `starts` and any `best_iteration`.
    """
    stored, run = _find(source, newest=True)
    report = {
        "format": stored.format,
        **stored.spent._asdict(),
        "progress": stored.spent.share_of(stored.config),
        "parameters": sum(x.size for x in stored.params.values()),
        "params_sha256": sha256(stored.params),
        **notice_fields(stored.config),
    }
    if run and not isinstance(source, TrainedAgent) and is_run(source):
        manifest = run.read_manifest()
        report |= {"snapshots": run.snapshots(), "starts": manifest.starts}
        report |= {"best_iteration": manifest.best} if manifest.best else {}
    return report | {"config": asdict(stored.config)}


def is_run(source: str | os.PathLike[str]) -> bool:
    return _is_file(os.path.join(source, "run.json"))


def _is_file(name: str) -> bool:
    if not in_bucket(name):
        return os.path.isfile(os.path.expanduser(name))
    with reaching(name):
        return as_path(name).is_file()


def _is_agent(path: AnyPath) -> bool:
    with suppress(DamagedError):
        return bool(read_stored(path))
    return False


def _with_no_program(stored: StoredAgent) -> StoredAgent:
    """Returns the agent without the keys that choose a program to start, or say how."""
    return stored._replace(config=with_defaults(stored.config, marked("program")))


def bundled_agents() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.agent"))}


def _find(source: AgentSource, *, newest: bool = False) -> tuple[StoredAgent, RunFolder | None]:
    """Returns an agent, and the run that it came from, if any.

    A run stands for its best iteration, if it has one and `newest` is not asked for.
    """
    if isinstance(source, TrainedAgent):
        return StoredAgent.of(source), None
    source = os.fspath(source)
    bundled = bundled_agents()
    run, _, iteration = source.rpartition("@")
    if _is_file(source):
        return read_stored(as_path(source)), None
    if is_run(source):
        run, iteration = source, ""
    elif source in bundled:
        return read_stored(bundled[source]), None
    elif os.path.isdir(source):
        raise InputError(f"{source} is no run folder: it has no run.json.")
    elif not (run and is_run(run)):
        hint = (
            f"Give a run folder, RUN@ITERATION, an exported file, or one of: {', '.join(bundled)}."
        )
        raise unknown("agent", source, bundled, hint)
    folder = RunFolder(run)
    with trying_to("read", source):
        if not (iteration or newest) and (best := folder.read_manifest().best):
            iteration = str(best)
        return _of_run(folder, run, iteration), folder


def _of_run(folder: RunFolder, name: str, asked: str) -> StoredAgent:
    """Returns the weights of one iteration, by default the newest, and never another's."""
    known = folder.iterations()
    if asked and not (is_number(asked) and int(asked) in known):
        raise InputError(f"{name}@{asked} has no such snapshot. The run has iterations {known}.")
    iteration = int(asked) if asked else known[-1]
    try:
        if not (file := folder.snapshot(iteration)).exists():
            raise DamagedError(f"{file} is missing.")
        if (found := read_stored(file)).spent.iteration != iteration:
            raise DamagedError(f"{file} holds iteration {found.spent.iteration}.")
        return found
    except DamagedError as error:
        with suppress(DamagedError):
            if iteration in folder.saved() and (stored := _of_checkpoint(folder, iteration)):
                log.warning(f"{error} Using the checkpoint of iteration {iteration}.")
                return stored
        older = [x for x in known if x < iteration]
        hint = f" For older weights, name them: {name}@{older[-1]}." if older else ""
        raise DamagedError(f"{error} No whole checkpoint has that iteration.{hint}") from error


def _of_checkpoint(folder: RunFolder, iteration: int) -> StoredAgent | None:
    from zerojax.runtime.runs import checkpoints

    if not (config := record.trained_under(folder)):
        return None
    spent, weights, format = checkpoints.read_weights(folder, iteration)
    stored = StoredAgent(config, spent, weights, notes={}, format=format)
    for other in folder.snapshots():  # all of a run's have the same notes
        with suppress(DamagedError):
            return stored._replace(notes=read_stored(folder.snapshot(other)).notes)
    return None if config.recorded_only else stored  # an agent of recorded matches needs its notes
