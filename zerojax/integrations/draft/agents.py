"""Makes sure that an agent is one for drafts."""

from zerojax.agents import Agent
from zerojax.errors import InputError
from zerojax.integrations.draft.dqn import DQN
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent
from zerojax.runtime.trained_agent import TrainedAgent


def draft_agent(agent: Agent) -> DQN:
    if not isinstance(agent, DQN):
        raise InputError(
            f"Drafts need agent.name=dqn, and this is {agent.config.agent.name} on "
            f"{agent.config.env.name}. Train one with `zerojax train draft --out DIR`."
        )
    return agent


def load_draft_agent(source: AgentSource) -> TrainedAgent:
    use_compile_cache()
    trained = load_agent(source)
    draft_agent(trained.agent)
    return trained
