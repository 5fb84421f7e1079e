"""A job's work as it stands, read from git for the scorers and the judge."""

from dataclasses import dataclass

from ops.git.objects import Entry
from ops.job.active import Shift
from pm.job import Checked, Job


@dataclass(frozen=True)
class Work:
    tree: str
    entries: list[Entry]
    patch: str
    decided: Checked | None  # unless that check was of an earlier attempt's work


def last_tree(job: Job) -> str | None:
    return next((attempt.tree for attempt in reversed(job.attempts) if attempt.tree), None)


def work_of(shift: Shift) -> Work:
    job, objects = shift.job, shift.copy.objects
    if shift.task.order.changes == "none":  # whatever it did change was set aside
        return Work(job.start, [], "", job.decided)
    tree = last_tree(job) or job.start
    current = job.decided and (job.accepted or objects.tree(job.decided.commit) == tree)
    return Work(
        tree,
        objects.differences(job.start, tree),
        objects.patch(job.start, tree),
        job.decided if current else None,
    )
