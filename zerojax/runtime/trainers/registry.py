"""Chooses a config's trainer."""

from contextlib import AbstractContextManager
from operator import attrgetter

from zerojax.config import Config
from zerojax.guests import load, registry
from zerojax.runtime.trainers.base import Trainer
from zerojax.runtime.trainers.device import DeviceTrainer
from zerojax.runtime.trainers.hosted import HostTrainer


def trainer_of(config: Config) -> type[Trainer]:
    for (key, value), trainer in registry().trainers.items():
        if attrgetter(key)(config) == value:
            return load(trainer)
    return HostTrainer if config.hosted else DeviceTrainer


def open_trainer(config: Config) -> AbstractContextManager[Trainer]:
    return trainer_of(config).open(config)
