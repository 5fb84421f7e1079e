"""A job at work: its record, its task, its copy and its branch, as each step needs them."""

import contextlib
import shutil
from functools import cached_property
from pathlib import Path

from ops.branches.landings import commit_message
from ops.git.files import Files
from ops.job.copy import Copy, manifests
from ops.job.prompt import prerequisites
from ops.machine import folders
from ops.night.context import Night
from pm.agenda.tasks import Task
from pm.job import Job


def copy_for(night: Night, job: Job, folder: Path) -> Copy:
    branch = night.branch(job.repo)

    def online(commit: str) -> bool:
        changers = [other for other in (*branch.pending(), job) if manifests(other.files)]
        return bool(changers) and all(other.hosts for other in changers)

    def tell(remark: str) -> None:
        if remark not in job.remarks:
            job.remarks.append(remark)

    return Copy(
        workspace=night.workspace,
        charter=night.charter,
        repo=branch.repo,
        objects=branch.repository.objects,
        base=record.base if (record := branch.record) else branch.base(),
        folder=folder,
        logs=night.records(job.key),
        hosts=job.hosts,
        online=online,
        watch=night.reason_to_stop,
        tell=tell,
    )


class Shift:
    def __init__(self, night: Night, task: Task, job: Job) -> None:
        self.night = night
        self.task = task
        self.job = job
        self.branch = night.branch(job.repo)
        self.folder = Path(job.copy)

    @cached_property
    def copy(self) -> Copy:
        return copy_for(self.night, self.job, self.folder)

    def save(self) -> None:
        self.night.logbook.save(self.job)

    def step(self, doing: str) -> None:
        self.job.doing = doing
        self.save()
        self.night.log(doing, self.job.key)

    def commit(self, tree: str, parent: str) -> str:
        repository = self.branch.repository
        return repository.objects.commit(tree, parent, commit_message(self.job), repository.author())

    def lend(self) -> dict[str, Path]:
        """Put beside the copy what the job may read but cannot reach: its plan, other repositories' work."""
        lent = {}
        if plan := self.task.plan:
            lent["The plan"] = self.copy.lent / "plan" / plan.name
            lent["The plan"].parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):  # the person has switched branches meanwhile
                shutil.copyfile(plan, lent["The plan"])
        known = {repo.name for repo in self.night.charter.repos} - {self.job.repo}
        for number, name in enumerate(
            sorted({j.repo for j in prerequisites(self.night.logbook, self.task)} & known)
        ):
            other, folder = self.night.branch(name), self.copy.lent / f"repo-{number + 1}"
            folders.remove(folder)
            Files(other.repository.objects, folder / "files", folder / "index").clone(
                other.tip() or other.base()
            )
            lent[f"The repository {name}, with the work that this job needs,"] = folder / "files"
        return {what: path for what, path in lent.items() if path.exists()}
