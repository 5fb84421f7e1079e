"""Which accounts may pay for a piece of work. Every choice of an account is made among these."""

from typing import get_args

from pm.book.schema import Account, AgentName, Charter, Repo
from pm.tasks import Task


def accounts_of(charter: Charter) -> list[Account]:
    """The charter's, and the default login of each CLI for which it lists none."""
    unlisted = (name for name in get_args(AgentName) if all(a.agent != name for a in charter.accounts))
    taken = {account.id.casefold() for account in charter.accounts}
    defaults = (
        Account(id=f"{name}-default" if name in taken else name, agent=name, pool=True) for name in unlisted
    )
    return [*charter.accounts, *defaults]


def accounts_in_use(charter: Charter) -> list[Account]:
    """Without the default login of a CLI that the charter never mentions."""
    named = (charter.agent, charter.fallback_agent, charter.judge_agent)
    return [each for each in accounts_of(charter) if each in charter.accounts or each.agent in named]


def candidates(charter: Charter, agent: AgentName, task: Task | None) -> list[Account]:
    return paying_for(charter, agent, task.repo if task else None, task.order.account if task else "")


def paying_for(charter: Charter, agent: AgentName, repo: Repo | None, pin: str = "") -> list[Account]:
    """A client's accounts for that client's work, else the pool. A pin narrows that, and never widens it."""
    client = repo.client.casefold() if repo else ""
    return [
        account
        for account in accounts_of(charter)
        if account.agent == agent
        and account.client.casefold() == client
        and (account.client or account.pool)
        and pin.casefold() in ("", account.id.casefold())
    ]


def why_none(charter: Charter, agent: AgentName, task: Task | None) -> str:
    """The cause and the fix, for work that has no candidate."""
    client = task.repo.client if task and task.repo else ""
    fix = f"`client: {client}`" if client else "`pool: yes`"
    pin = task.order.account.casefold() if task else ""
    pinned = next((account for account in charter.accounts if account.id.casefold() == pin), None)
    if not pinned:
        return f"No {agent} account may pay for it. Give one {fix} in the charter."
    if pinned.agent != agent:
        return f"Its Account, {pinned.id}, is for {pinned.agent} and not {agent}. Name the same `Agent`."
    return f"Its Account, {pinned.id}, may not pay for this repository. Name one that has {fix}."
