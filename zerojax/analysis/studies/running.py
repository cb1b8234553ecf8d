"""`plan_study` and `run_study`: trains and judges each run that has no result yet."""

import hashlib
import logging
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from zerojax.agents.registry import make_agent
from zerojax.analysis.studies import inputs
from zerojax.analysis.studies.building import TEACHER_FILE, about, load_study, whole
from zerojax.analysis.studies.design import Run, Study
from zerojax.analysis.studies.effects import check_effects
from zerojax.analysis.studies.folder import StudyFolder, read_json, write_json, writing
from zerojax.analysis.studies.judging import Judge
from zerojax.analysis.studies.reporting import report_study
from zerojax.config.loading import from_dict
from zerojax.config.validation import BUDGETS
from zerojax.envs.registry import check_switches, settings_of
from zerojax.errors import InputError, RunError
from zerojax.runtime import machine
from zerojax.runtime.driver import train
from zerojax.runtime.dry_run import check_training
from zerojax.runtime.experience.collecting import MAX_GAMES, selfplay
from zerojax.runtime.preparation import check_game
from zerojax.runtime.runs.folder import RunFolder
from zerojax.runtime.runs.metrics import Row
from zerojax.runtime.runs.saved_agents import load_agent
from zerojax.runtime.tracking import prepare_tracker
from zerojax.runtime.trainers.registry import trainer_of
from zerojax.training.sampling import check_replay_length

log = logging.getLogger("zerojax")


def plan_study(
    source: str | os.PathLike[str],
    *overrides: str,
    scale: str = "cpu",
    shard: tuple[int, int] = (1, 1),
) -> dict[str, Any]:
    """Checks every variant of a study, and says what would run.

    Args:
        source: a bundled study's name, or a YAML file.
        overrides: `key=value` changes to the study, or to the config of every variant.
        scale: `smoke`, `cpu` or `paper`.
        shard: `(i, n)` takes only the i-th of every n runs, counting from 1.

    Returns:
        The study's `variants`, `seeds`, `comparisons` and `runs`, and under `needs` any data that
        it lacks.
    """
    study = load_study(source, *overrides, scale=scale)
    _check(study, shard)
    needs = _missing_data(study)
    return {
        "study": study.name,
        "scale": scale,
        **study.caveat_fields(),
        "needs": needs,
        **study.prose,
        "measure": study.measure,
        "seeds": study.seeds,
        "variants": [
            {"name": x.name, "settings": x.settings, "frames": None if needs else x.frames}
            | {"evaluations": x.evaluations}
            for x in study.variants
        ],
        "comparisons": [str(comparison) for comparison in study.comparisons],
        "runs": [run.name for run in study.runs(shard)],
    }


def run_study(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *overrides: str,
    scale: str = "cpu",
    shard: tuple[int, int] = (1, 1),
    on_metrics: Callable[[Row], object] | None = None,
) -> dict[str, Any]:
    """Trains and judges every variant of a study on every seed, and writes the report.

    Args:
        source: a bundled study's name, or a YAML file.
        out: the study's folder. If it holds this study, the study resumes.
        overrides: `key=value` changes to the study, or to the config of every variant.
        scale: `smoke`, `cpu` or `paper`.
        shard: `(i, n)` takes only the i-th of every n runs, counting from 1.
        on_metrics: gets each row of metrics of each run.

    Returns:
        `report_study(out)`. A run that fails is listed under `failed`, and is tried again by the
        next call.
    """
    study, folder = load_study(source, *overrides, scale=scale), StudyFolder(out)
    if needs := _missing_data(study):
        raise InputError(needs)
    machine.use_compile_cache()
    machine.make_cpu_devices(study.variants[0].config)  # before a game starts JAX's backend
    judge = _check(study, shard)
    study = replace(with_settled_kinds(study, folder), inputs=inputs.digests(study))
    stamp = {"study": folder.claim(study)}
    if study.teacher:
        stamp["data_sha256"] = _record_games(study, folder.path / TEACHER_FILE)

    runs = study.runs(shard)
    for number, run in enumerate(runs, 1):
        if "curves" in read_json(folder.result(run)):
            continue
        log.info(f"Run {number} of {len(runs)}: {run.name}")
        try:
            result = _train_and_judge(study, run, folder, judge, on_metrics)
        except Exception as error:  # whatever it is, the other runs are still worth their hours
            expected = isinstance(error, InputError | RunError)
            result = {"error": str(error) if expected else f"{type(error).__name__}: {error}"}
            log.warning(f"{run.name} failed: {result['error']}")
        if "curves" not in read_json(folder.result(run)):  # another launch may have finished it
            write_json(folder.result(run), stamp | result)
    return report_study(folder.path)


def _missing_data(study: Study) -> str | None:
    needs = (trainer_of(x.config).missing_data(x.config) for x in study.variants)
    return next(filter(None, needs), None)


def with_settled_kinds(study: Study, folder: StudyFolder) -> Study:
    """Where `model.kind` is left to its default, a study that has begun keeps the kind it had."""
    begun = folder.read()[0].variants if folder.manifest.exists() else []
    kinds, variants = {x.name: x.config.model.kind for x in begun}, []
    for variant in study.variants:
        model = variant.config.model
        model = replace(model, kind=model.kind or kinds.get(variant.name))
        config = make_agent(replace(variant.config, model=model)).config
        variants.append(replace(variant, config=config))
    return replace(study, variants=variants)


def _check(study: Study, shard: tuple[int, int]) -> Judge:
    if not 1 <= shard[0] <= shard[1]:
        raise InputError(f"There is no shard {shard[0]}/{shard[1]}: I counts from 1 to N.")
    with about(study.name):
        for variant in study.variants:
            with about(f"variant '{variant.name}'"):
                prepare_tracker(variant.config, "")
                check_training(variant.config, trainer_of(variant.config).trace)
        judge = Judge(study)
        for variant in study.variants:
            with about(f"variant '{variant.name}'"):
                check_replay_length(agent := make_agent(variant.config))
                check_switches(variant.config.env)
                check_game(agent, variant.config)
        if study.teacher:
            with about("`teacher`"):
                name, _, overrides = _teacher(study)
                game = settings_of(from_dict(asdict(load_agent(name).agent.config), *overrides).env)
                if any(settings_of(x.config.env) != game for x in study.variants):
                    raise InputError(f"It plays {game}, and so must every variant.")
        check_effects(study)
    return judge


def _teacher(study: Study) -> tuple[str, int, list[str]]:
    rest = dict(study.teacher)
    agent, games = rest.pop("agent", None), rest.pop("games", None)
    if not (agent and games and all(key.startswith(("search.", "selfplay.")) for key in rest)):
        raise InputError("It takes an `agent`, its `games`, and any search.* and selfplay.* keys.")
    return agent, whole("games", games, 1, MAX_GAMES), [f"{key}={x}" for key, x in rest.items()]


def _record_games(study: Study, path: Path) -> str:
    """Has the teacher play, once. Returns a digest of its moves, for shards to compare."""
    if not path.exists():
        agent, games, overrides = _teacher(study)
        log.info(f"Recording {games:,} games of {agent}.")
        with writing(path) as partial:
            selfplay(agent, partial, *overrides, games=games)
    with np.load(path) as arrays:
        return hashlib.sha256(arrays["action"].tobytes()).hexdigest()


def _train_and_judge(
    study: Study,
    run: Run,
    folder: StudyFolder,
    judge: Judge,
    on_metrics: Callable[[Row], object] | None,
) -> dict[str, Any]:
    config, path = run.variants[0].config, folder.run(run)
    iterations = config.run.iterations or 0
    every = min(config.run.checkpoint_every, iterations // study.points)
    config = replace(config, seed=run.seed, run=replace(config.run, checkpoint_every=every))
    if study.teacher:
        config.data = replace(config.data, path=str(folder.path / TEACHER_FILE))
    inputs.require_same(study, inputs.digests(study), "It was not started")
    trained = train(config, path, on_metrics=on_metrics)
    for start in trained["starts"]:  # it may have been trained on by hand
        inputs.require_same(study, inputs.of_modules(start.get("modules", {})), str(path))
        if start.get("changes", {}).keys() & set(BUDGETS):
            raise InputError(f"{path} was trained on under another budget. Move it away.")

    saved = np.array(RunFolder(path).iterations())
    curves: dict[str, list[Row]] = {variant.name: [] for variant in run.variants}
    for point in range(1, study.points + 1):
        wanted = iterations * point / study.points
        nearest = saved[np.abs(saved - wanted).argmin()]
        if abs(nearest - wanted) > iterations // study.points / 2:
            raise InputError(f"{path} has lost its snapshots near iteration {wanted:.0f}.")
        weights = load_agent(f"{path}@{nearest}")
        spent = {"iteration": weights.spent.iteration, "frames": weights.spent.frames}
        for variant in run.variants:
            curves[variant.name].append(spent | judge.numbers(variant, weights))
    start = trained["starts"][-1]
    return {
        "curves": curves,
        "seconds": round(trained["seconds"], 1),
        "devices": start["devices"],
        "git_commit": start["git_commit"],
        "params_sha256": trained["params_sha256"],
    }
