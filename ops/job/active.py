"""A job at work: its record, its task, its copy and its branch, as each step needs them."""

import contextlib
import itertools
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ops.branches import Branches
from ops.branches.night_branch import NightBranch
from ops.git.files import Files
from ops.job.copy import Copy
from ops.job.known_runs import Conditions, KnownRuns
from ops.job.local import LocalCopy
from ops.job.local.setups import may_go_online
from ops.job.prompt import prerequisites
from ops.machine import folders
from ops.spending.payer import Payer
from pm import clock, revisions
from pm.files import write_whole
from pm.job import UNFINISHED, Job
from pm.tasks import Task


@dataclass(frozen=True)
class Machine:
    """Where a job runs: here, unless it has a name."""

    name: str = ""
    accounts: frozenset[str] | None = None  # that it can pay with, if not all
    place: Callable[[LocalCopy], Copy] = lambda copy: copy  # makes that copy there instead


def free_folder(payer: Payer, repo: str, worker: str, busy: Collection[Path] = ()) -> Path:
    """Where a copy may go: the lowest number, since a folder used tonight has its setup ready."""
    unfinished = payer.logbook.find(Job, outcome=UNFINISHED)
    taken = {Path(job.copy) for job in unfinished if job.needs_its_copy and job.worker == worker}
    stem = re.sub(r"[^A-Za-z0-9]+", "-", repo)
    folders = (payer.workspace.copies / f"{stem}-{number}" for number in itertools.count(1))
    return next(folder for folder in folders if folder not in taken and folder not in busy)


def copy_for(payer: Payer, branch: NightBranch, job: Job, folder: Path) -> LocalCopy:
    return LocalCopy(
        workspace=payer.workspace,
        charter=payer.charter,
        repo=branch.repo,
        objects=branch.repository.objects,
        base=record.base if (record := branch.record) else branch.base(),
        folder=folder,
        logs=payer.workspace.attempts(payer.date, job.key),
        hosts=job.hosts,
        patient=True,
        may_go_online=lambda: may_go_online((*branch.pending(), job)),
        watch=payer.reason_to_stop,
        tell=job.remark,
        tell_once=payer.tell,
    )


@dataclass(frozen=True)
class Shared:
    """What a night's jobs have in common."""

    runs: KnownRuns = field(default_factory=KnownRuns)
    to_land: dict["ActiveJob", str] = field(default_factory=dict)  # each with its checked commit


class ActiveJob:
    def __init__(
        self, payer: Payer, branches: Branches, task: Task, job: Job, machine: Machine, shared: Shared
    ) -> None:
        self.machine, self.shared = machine, shared
        self.payer = payer
        self.workspace, self.logbook, self.charter = payer.workspace, payer.logbook, payer.charter
        self.branches = branches
        self.task = task
        self.job = job
        self.branch = branches(job.repo)
        self.folder = Path(job.copy)

    @cached_property
    def copy(self) -> Copy:
        return self.machine.place(copy_for(self.payer, self.branch, self.job, self.folder))

    def save(self) -> None:
        self.logbook.save(self.job)

    def step(self, doing: str) -> None:
        self.job.doing = doing
        self.save()
        self.payer.log(doing, self.job.key)

    def commit(self, tree: str, parent: str) -> str:
        repository = self.branch.repository
        return repository.objects.commit(tree, parent, self.branch.messages.of(self.job), repository.author())

    def close(self) -> None:
        job = self.job
        job.doing, job.ended = "", clock.timestamp()
        self.save()
        revisions.settle(self.logbook, job)
        self.payer.log(f"{job.state} {job.detail}".strip(), job.key)

    def conditions(self, commit: str) -> Conditions:
        return Conditions(self.job.repo, self.copy.objects.tree(commit), self.machine.name, self.job.hosts)

    def lend(self) -> dict[str, Path]:
        """Put beside the copy what the job may read but cannot reach: its plan, other repositories' work."""
        plan, known = self.task.plan, {repo.name for repo in self.charter.repos} - {self.job.repo}
        others = sorted({job.repo for job in prerequisites(self.logbook, self.task)} & known)
        # A plan that was lent to an earlier attempt is still there, even if the checkout has lost it.
        lent = {"The plan": f"plan/{plan.name}"} if plan and (self.job.attempts or plan.exists()) else {}

        def fill(folder: Path) -> None:
            if plan:
                with contextlib.suppress(FileNotFoundError):  # the person has switched branches meanwhile
                    write_whole(folder / "plan" / plan.name, plan.read_bytes())
            for number, name in enumerate(others, 1):
                other, own = self.branches(name), folder / f"repo-{number}"
                folders.remove(own)
                Files(other.repository.objects, own / "files", own / "index").clone(
                    other.tip() or other.base()
                )
                lent[f"The repository {name}, with the work that this job needs,"] = f"{own.name}/files"

        there = self.copy.lend(fill) if plan or others else Path()
        return {what: there / path for what, path in lent.items()}
