"""Algorithms. Subclass one, and name it with `agent.name=my_module:MyAgent`."""

from zerojax.agents.alphazero import AlphaZero
from zerojax.agents.base import Agent, Batch, Lesson, Mean
from zerojax.agents.muzero import MuZero

__all__ = ["Agent", "AlphaZero", "Batch", "Lesson", "Mean", "MuZero"]
