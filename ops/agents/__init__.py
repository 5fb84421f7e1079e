"""The agent CLIs that a night can drive. Each is a plain module that keeps `protocol.Agent`."""

from ops.agents import claude, codex
from ops.agents.protocol import Agent
from pm.book.schema import AgentName

AGENTS: dict[AgentName, Agent] = {"claude": claude, "codex": codex}
CLIS = [agent.CLI for agent in AGENTS.values()]
