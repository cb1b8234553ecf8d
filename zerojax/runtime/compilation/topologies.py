"""The TPU slices that can be compiled for, and the names that people know them and GPUs by."""

import math
import re
from typing import NamedTuple

from zerojax.config import Config
from zerojax.errors import InputError, unknown
from zerojax.runtime.compilation.cards import CARDS, Card

GIB = 2**30
_MOST_GPUS = 16

_SQUARES = ("1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16")
_CUBES = (
    "2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4", "4x4x8", "4x8x8", "8x8x8", "8x8x16", "8x16x16",
    "16x16x16",
)  # fmt: skip


class Chip(NamedTuple):
    """A generation of TPU. JAX sees each chip as one device."""

    name: str
    memory: float  # GiB of HBM that a program may use: the chip's, less what the runtime keeps
    peak_flops: float  # a second, in bfloat16
    cores: int  # an accelerator type, such as v4-8, counts these
    shapes: tuple[str, ...]


CHIPS = {
    chip.name: chip
    for chip in (
        Chip("v4", 30.75, 275e12, 2, _CUBES),
        Chip("v5e", 15.75, 197e12, 1, _SQUARES),
        Chip("v5p", 95.74, 459e12, 2, _CUBES),
        Chip("v6e", 31.24, 918e12, 1, _SQUARES),
    )
}


class Topology(NamedTuple):
    """A slice: a grid of chips."""

    chip: Chip
    shape: str

    @property
    def name(self) -> str:
        return f"{self.chip.name}:{self.shape}"

    @property
    def chips(self) -> int:
        return math.prod(map(int, self.shape.split("x")))

    @property
    def accelerator_type(self) -> str:
        return f"{self.chip.name}-{self.chips * self.chip.cores}"

    @property
    def bytes_per_device(self) -> int:
        return int(self.chip.memory * GIB)


def devices_for(config: Config, topology: Topology | Card) -> int:
    """How many devices a run would use: by default one GPU, or a whole slice."""
    is_gpu = isinstance(topology, Card)
    most = _MOST_GPUS if isinstance(topology, Card) else topology.chips
    devices = config.run.devices or (1 if is_gpu else most)
    if devices > most:
        raise InputError(
            f"run.devices={devices}, but {'one host' if is_gpu else topology.name} has {most}"
            f"{' at most' * is_gpu}. Set run.devices=null."
        )
    games, batch = config.selfplay.games, config.train.batch_size
    for key, size in (("selfplay.games", games), ("train.batch_size", batch)):
        if size % devices:
            raise InputError(
                f"{key}={size} is not divisible by the {devices} devices of {topology.name}. "
                f"Use a multiple of {devices}, or another topology."
            )
    return devices


def find_topology(name: str) -> Topology | Card:
    """From a GPU such as `h100`, a topology such as `v5e:2x4`, or a type such as `v5litepod-8`.

    Only names in the table reach libtpu, so it is never asked about a slice that does not exist.
    """
    text = name.strip().lower().replace("v5litepod", "v5e")
    if text in CARDS:
        return CARDS[text]
    every = [Topology(chip, shape) for chip in CHIPS.values() for shape in chip.shapes]
    for topology in every:
        if text in (topology.name, topology.accelerator_type):
            return topology

    generation = re.split("[:-]", text)[0]
    if generation not in CHIPS:
        hint = (
            f"The GPUs are {', '.join(CARDS)}. Write a TPU slice like v5e:2x4 or v5e-8, with one "
            f"of {', '.join(CHIPS)}."
        )
        raise unknown("topology", name, CARDS, hint)
    slices = (f"{x.name} ({x.accelerator_type})" for x in every if x.chip.name == generation)
    raise unknown("topology", name, (), f"The slices of {generation} are {', '.join(slices)}.")
