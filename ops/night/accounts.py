"""Which login pays for a run."""

from ops.agents import AGENTS
from ops.agents.protocol import Result
from ops.night.context import Night
from pm.book.schema import Account, AgentName


def account_for(night: Night, agent: AgentName) -> Account:
    return Account(id=agent, agent=agent)


def cause_and_fix(account: Account, result: Result) -> str:
    if result.ending == "auth":
        return f"{result.detail} Log in with: {AGENTS[account.agent].login_command(account)}"
    return result.detail
