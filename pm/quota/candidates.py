"""Which accounts may pay for a piece of work. Every choice of an account is made among these."""

from typing import get_args

from pm.agenda.tasks import Task
from pm.book.schema import Account, AgentName, Charter


def accounts_of(charter: Charter) -> list[Account]:
    """The charter's, and the default login of each CLI for which it lists none."""
    unlisted = (name for name in get_args(AgentName) if all(a.agent != name for a in charter.accounts))
    return [*charter.accounts, *(Account(id=name, agent=name, pool=True) for name in unlisted)]


def candidates(charter: Charter, agent: AgentName, task: Task | None) -> list[Account]:
    """A client's accounts for that client's work, else the pool. A pin narrows that, and never widens it."""
    client = task.repo.client.casefold() if task and task.repo else ""
    pin = task.order.account.casefold() if task else ""
    return [
        account
        for account in accounts_of(charter)
        if account.agent == agent
        and account.client.casefold() == client
        and (account.client or account.pool)
        and pin in ("", account.id.casefold())
    ]
