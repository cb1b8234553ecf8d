"""Chooses a config's trainer."""

from contextlib import AbstractContextManager

from zerojax.config import Config
from zerojax.integrations.draft.trainer import DraftTrainer
from zerojax.integrations.unity.imitation import ImitationTrainer
from zerojax.runtime.trainers.base import Trainer
from zerojax.runtime.trainers.device import DeviceTrainer
from zerojax.runtime.trainers.hosted import HostTrainer


def open_trainer(config: Config) -> AbstractContextManager[Trainer]:
    if config.env.name == "draft":
        return DraftTrainer.open(config)
    if config.data.imitate:
        return ImitationTrainer.open(config)
    if config.hosted:
        return HostTrainer.open(config)
    return DeviceTrainer.open(config)
