"""Which login pays for a run."""

from ops.agents import AGENTS
from ops.agents.protocol import Result
from ops.night.context import Night
from pm.agenda.tasks import Task
from pm.book.schema import Account, AgentName
from pm.quota.candidates import candidates


class NoAccount(Exception):
    """No account that may pay for the work can do so now. The text says why, and what would mend it."""


def account_for(night: Night, agent: AgentName, task: Task | None, *, model: str = "") -> Account:
    """The account for one run on `task`, or for work that belongs to no repository. Raises NoAccount."""
    if not (found := candidates(night.charter, agent, task)):
        raise NoAccount(f"No {agent} account may pay for it.")
    return found[0]


def cause_and_fix(account: Account, result: Result) -> str:
    if result.ending == "auth":
        return f"{result.detail} Log in with: {AGENTS[account.agent].login_command(account)}"
    return result.detail
