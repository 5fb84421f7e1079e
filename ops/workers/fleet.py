"""The workers that are there, and the one that a job goes to."""

import dataclasses
import secrets
import time
from collections.abc import Mapping
from functools import cache, cached_property, partial

from msgspec.structs import replace

from ops.job.active import Machine
from ops.job.copy import Copy
from ops.job.local import LocalCopy
from ops.job.prompt import prerequisites
from ops.spending import assigning
from ops.spending.payer import Payer
from ops.version import code_digest
from ops.workers.cluster import Cluster, Line
from ops.workers.remote_copy import Peer, RemoteCopy
from pm import workers
from pm.job import STARTED, Job
from pm.quota.candidates import accounts_in_use
from pm.tasks import Task
from pm.workers import NoWorker, Worker


@cache
def version() -> str:
    return code_digest("graph", "fence", "pm", "health", "ops")[:12]


class Fleet:
    def __init__(self, payer: Payer, *, patient: bool = True) -> None:
        self._payer, self._charter = payer, payer.charter
        self._cluster = Cluster(payer.charter, payer.reason_to_stop if patient else lambda: True)
        # Tells our copies from those of any other runner that uses the same workers.
        self._runner = payer.logbook.recall("runner", str) or secrets.token_hex(6)
        payer.logbook.remember("runner", self._runner)
        self._peers: dict[Worker, Peer] = {}
        self._awaited: set[Worker] = set()  # usable when last seen, or still to be greeted
        self._last_loss = float("-inf")
        self._set_up = {
            (job.repo, job.worker) for job in payer.logbook.find(Job, date=payer.date, outcome=STARTED)
        }

    def close(self) -> None:
        self._cluster.close()

    def present(self) -> dict[Worker, str]:
        """Each with why it gets no work, if so."""
        found: dict[Worker, str] = {}
        names = set()
        for worker, heartbeat in self._cluster.workers().items():
            twin = f"Two workers are called {worker.name}. Give one another `--name`."
            found[worker] = twin if worker.name in names else self._refusal(worker, heartbeat)
            names |= set() if found[worker] else {worker.name}
        usable = {worker for worker, why in found.items() if not why}
        self._last_loss = time.monotonic() if self._awaited - usable else self._last_loss
        self._awaited = usable
        return found

    def are_full(self, busy: Mapping[str, int]) -> bool:
        usable = [worker for worker, why in self.present().items() if not why]
        return bool(usable) and all(busy.get(worker.name, 0) >= worker.slots for worker in usable)

    def choose(self, task: Task, job: Job | None, busy: Mapping[str, int]) -> Machine | None:
        lent = {needed.repo for needed in prerequisites(self._payer.logbook, task)}
        found = {each: why or self._unfit(each, task, job, lent) for each, why in self.present().items()}
        if not (able := [worker for worker, why in found.items() if not why]):
            if time.monotonic() - self._last_loss < self._cluster.patience:  # it may be back in a moment
                return None
            nobody = f"No worker has joined {self._cluster.address}. Start one with `night worker`."
            raise NoWorker(" ".join(list(found.values())[:5]) or nobody)
        repo = task.order.repo
        able = [worker for worker in able if self._peers[worker].does_well_at(repo)] or able
        has_setup = {name for of, name in self._set_up if of == repo and task.repo and task.repo.setup}
        if not (worker := workers.preferred(able, busy, job.worker if job and job.copy else "", has_setup)):
            return None
        self._set_up.add((repo, worker.name))
        others = [self._peers[other] for other in able if other != worker]
        place = partial(self._place, self._peers[worker], others)
        return Machine(worker.name, worker.accounts(self._charter), place)

    def _refusal(self, worker: Worker, heartbeat: float) -> str:
        if why := workers.refusal(worker, self._charter, version()):
            return why
        if worker not in self._peers:
            self._awaited.add(worker)
        peer = self._peers.setdefault(worker, Peer(worker))
        if not peer.answers and peer.heartbeat != heartbeat:  # with no sign of life, asking is a wait in vain
            peer.answers, peer.heartbeat = self._cluster.greets(worker), heartbeat
        silent = (
            f"{worker.name} does not answer. See that it runs, and that the scheduler can reach its port."
        )
        return peer.fault or ("" if peer.answers else silent)

    def _unfit(self, worker: Worker, task: Task, job: Job | None, lent: set[str]) -> str:
        """`lent` names the repositories whose work the task needs."""
        charter = self._charter
        agents = [assigning.agent_of(charter, task, job), assigning.fallback_for(charter, task, job)]
        assert task.repo
        causes = [
            workers.unfit(worker, charter, task.repo, agent, task.order.account) for agent in agents if agent
        ]
        if all(causes):
            return causes[0]
        for repo in (repo for repo in charter.repos if repo.name in lent - {task.repo.name}):
            if why := workers.unfit(worker, charter, replace(repo, system=None), charter.agent):
                return f"{task.id} needs work in {repo.name}, which would go with it. {why}"
        if (own := worker.accounts(charter)) == self._all_accounts:
            return ""  # the night has seen that one of them has room
        none = assigning.no_account(dataclasses.replace(self._payer.roster(), among=own), task, job)
        return f"{worker.name} has no account with room. {none}" if none else ""

    def _place(self, peer: Peer, others: list[Peer], here: LocalCopy) -> Copy:
        line = Line(self._cluster, peer.worker, f"{self._runner}/{here.folder.name}")
        return RemoteCopy(here, peer, others, line, self._runner)

    @cached_property
    def _all_accounts(self) -> frozenset[str]:
        return frozenset(account.id for account in accounts_in_use(self._charter))
