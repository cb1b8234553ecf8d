"""Builds the agent that a config names, with its game."""

from zerojax.agents.base import Agent
from zerojax.config.plugins import resolve
from zerojax.config.schema import Config
from zerojax.envs.registry import env_from_config

AGENTS = {
    "alphazero": "zerojax.agents.alphazero:AlphaZero",
    "muzero": "zerojax.agents.muzero:MuZero",
}


def make_agent(config: Config) -> Agent:
    return resolve("agent", config.agent.name, AGENTS, Agent)(config, env_from_config(config.env))
