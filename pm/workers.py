"""What a worker says of itself, and which worker a job may go to."""

import sys
from collections.abc import Container, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from pm.book.schema import Account, AgentName, Charter, Repo, System
from pm.quota.candidates import accounts_of, paying_for

SYSTEM: System = "macos" if sys.platform == "darwin" else "linux"
MOST_LOSSES = 3  # of its worker, that one job or check outlasts in one run


class NoWorker(Exception):
    """Its text has the cause and the fix."""


class Login(Struct, frozen=True):
    """An account that a worker has proved. Nothing of its credential is in here."""

    id: str
    agent: AgentName
    client: str

    @classmethod
    def of(cls, account: Account) -> "Login":
        return cls(account.id.casefold(), account.agent, account.client.casefold())


class Worker(Struct, frozen=True, kw_only=True):
    """A worker of another version is read too, so a field that is added here needs a default."""

    name: str
    version: str
    boot: str  # differs each time that it is started
    started: float
    system: str
    slots: int
    billing: Literal["plan", "api"]
    logins: tuple[Login, ...]

    def accounts(self, charter: Charter) -> frozenset[str]:
        """The runner's accounts that it has: by the same id, for the same agent and the same client."""
        return frozenset(each.id for each in accounts_of(charter) if Login.of(each) in self.logins)


def refusal(worker: Worker, charter: Charter, version: str) -> str:
    """Why it gets no work at all, with the fix."""
    if worker.version != version:
        return (
            f"{worker.name} runs another version of Night Orders ({worker.version}, and here {version}). "
            "Install the same one on both, and start it again."
        )
    if worker.billing != charter.billing:
        return f"{worker.name} has `billing: {worker.billing}`, and this charter does not. Make them agree."
    return ""


def unfit(worker: Worker, charter: Charter, repo: Repo, agent: AgentName, pin: str = "") -> str:
    """Why it gets none of this work, with the fix."""
    if repo.system not in (None, worker.system):
        return (
            f"{worker.name} runs {worker.system}, and {repo.name} needs {repo.system}. Start a worker there."
        )
    wanted = [account.id for account in paying_for(charter, agent, repo, pin)]
    if worker.accounts(charter).isdisjoint(wanted):
        whose = f", with `client: {repo.client}`" if repo.client else ""
        return (
            f"{worker.name} has no login that may pay for {repo.name}. Give it {' or '.join(wanted)}{whose}."
        )
    return ""


def preferred(
    able: Sequence[Worker], busy: Mapping[str, int], has_copy: str, has_setup: Container[str]
) -> Worker | None:
    """None: the job waits for a slot. It does so for the worker that has its interrupted copy."""
    among = [worker for worker in able if worker.name == has_copy] or able
    free = (worker for worker in among if busy.get(worker.name, 0) < worker.slots)
    return min(free, key=lambda w: (w.name not in has_setup, busy.get(w.name, 0) / w.slots), default=None)
