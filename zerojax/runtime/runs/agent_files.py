"""An agent in one file: safetensors, with its config as JSON in the header.

A run's snapshots, exported agents and bundled agents are all such files.
"""

import json
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
import safetensors
import safetensors.numpy

from zerojax.agents import Agent, Variables
from zerojax.agents.registry import make_agent
from zerojax.config import Config
from zerojax.config.loading import from_dict
from zerojax.config.stored import from_stored
from zerojax.errors import InputError
from zerojax.runtime.paths import AnyPath, on_disk, write_whole
from zerojax.runtime.runs.migrations import migrated
from zerojax.runtime.storage import (
    FORMAT,
    by_name,
    check_format,
    in_shape_of,
    sha256,
)
from zerojax.runtime.trained_agent import Spent, TrainedAgent

_NOTE = "notes/"
_OF_A_BAD_FILE = (
    *(safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError),
    *(OverflowError, RecursionError),
)


class StoredAgent(NamedTuple):
    """What an agent file holds. Reading it builds no agent, and so imports nothing."""

    config: Config
    spent: Spent
    weights: dict[str, np.ndarray]  # the variables, by name
    notes: dict[str, np.ndarray]

    @classmethod
    def of(cls, trained: TrainedAgent) -> "StoredAgent":
        return cls(trained.agent.config, trained.spent, by_name(trained.variables), trained.notes)

    @property
    def params(self) -> dict[str, np.ndarray]:
        named = ((name.partition("."), x) for name, x in self.weights.items())
        return {name: x for (collection, _, name), x in named if collection == "params"}

    def build(self, *overrides: str) -> TrainedAgent:
        """Imports any module that the config names. Raises `ValueError` if the weights misfit."""
        agent = make_agent(from_dict(asdict(self.config), *overrides))
        shapes = _variable_shapes(agent)
        weights = migrated(self.weights, shapes)
        return TrainedAgent(agent, in_shape_of(shapes, weights), self.spent, self.notes)


class DamagedError(InputError):
    """A file is not what was written."""


def write_stored(path: AnyPath, stored: StoredAgent) -> int:
    """Returns the file's size."""
    named = stored.weights | {_NOTE + name: x for name, x in stored.notes.items()}
    arrays = {name: np.asarray(x, order="C") for name, x in named.items()}
    header = {
        "format": FORMAT,
        "config": asdict(stored.config),
        "spent": stored.spent._asdict(),
        "sha256": sha256(arrays),
    }
    data = safetensors.numpy.save(arrays, {"zerojax": json.dumps(header)})
    write_whole(path, data)
    return len(data)


def read_stored(path: AnyPath) -> StoredAgent:
    try:
        with on_disk(path) as local:
            local.open("rb").close()  # safetensors reports any failure to open as a missing file
            with safetensors.safe_open(local, "numpy") as file:
                header = json.loads(file.metadata()["zerojax"])
                check_format(header["format"], path)
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if sha256(arrays) != header["sha256"]:
            raise ValueError("its weights do not match their checksum")
        notes = {x.removeprefix(_NOTE): arrays.pop(x) for x in [*arrays] if x.startswith(_NOTE)}
        config = from_stored(dict(header["config"]))
        return StoredAgent(config, _spent(header["spent"]), arrays, notes)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _OF_A_BAD_FILE as error:
        raise DamagedError(f"{path} is damaged, or is no zerojax agent: {error}.") from error


def _spent(stored: dict[str, Any]) -> Spent:
    spent = Spent(**stored)
    for name, x in spent._asdict().items():
        kinds = (int, float) if name == "seconds" else (int,)
        if type(x) not in kinds or not 0 <= x < 2**63:
            raise ValueError(f"its count of {name} is {x!r:.200}")
    return spent


@lru_cache(maxsize=8)  # a study loads many snapshots of few agents
def _variable_shapes(agent: Agent) -> Variables:
    return jax.eval_shape(lambda: agent.init(jax.random.key(0)))
