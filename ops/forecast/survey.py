"""The agenda, with what only git and the agents' CLIs can add to it. It spends nothing."""

from collections.abc import Collection
from datetime import datetime
from functools import cache

from ops.branches.night_branch import Branches
from ops.night.context import Night
from ops.spending import seats
from pm.agenda import Agenda, draw_up
from pm.agenda.tasks import Task, problem_at
from pm.book.schema import Book, Lane
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook
from pm.quota.roster import read_roster
from pm.records import Halt
from pm.workspace import Workspace

NO_ROOM: Halt = "skipped-quota"  # the reason of a task that waits for a reset
_LFS_FIX = "If its checks do not need them, set `lfs_pointers: yes` for it in the charter."


def survey(
    workspace: Workspace,
    book: Book,
    logbook: Logbook,
    branches: Branches,
    date: str,
    lanes: Collection[Lane],
    *,
    begins: datetime | None = None,
) -> Agenda:
    """`begins` is when the night will, if not now: a hold that ends before then is no obstacle."""
    charter = book.charter
    roster = read_roster(logbook, charter, date).unbenched()  # a benched account gets another canary

    @cache
    def repository_obstacle(name: str) -> tuple[str, str] | None:
        branch = branches(name)
        try:
            branch.repository.require_workable()
            base = branch.base()
        except NightError as error:
            return "repo", str(error)
        if not branch.repo.lfs_pointers and branch.repository.objects.uses_lfs(base):
            return "repo", f"{name} uses Git LFS, whose files are only pointers in a job's copy. {_LFS_FIX}"
        if (waiting := len(branch.pending())) >= charter.max_unmerged_jobs:
            return (
                "unmerged",
                f"{name} has {waiting} unmerged jobs, its `max_unmerged_jobs`. Run `night merge`.",
            )
        return None

    def obstacle(task: Task) -> tuple[str, str] | None:
        job = _unfinished(logbook, task)
        if found := repository_obstacle(task.order.repo):
            return found
        if why := seats.cannot(charter, task, seats.agent_of(charter, task, job)):
            return "agent", why
        none = seats.unseated(roster, task, job)
        if not none or (none.until and begins and none.until <= begins.timestamp()):
            return None
        return NO_ROOM if none.until else "account", str(none)

    agenda = draw_up(workspace, book, logbook, date, lanes, obstacle)
    unusable = {skip.detail: skip.task.order for skip in reversed(agenda.skipped) if skip.reason == "repo"}
    agenda.problems += [problem_at(workspace, o.file, o.line, detail) for detail, o in unusable.items()]
    return agenda


def _unfinished(logbook: Logbook, task: Task) -> Job | None:
    job = logbook.newest(Job, "live = 1 AND key = ?", task.id)
    return Agenda(earlier={task.id: job}).unfinished(task) if job else None


def agenda_of(night: Night) -> Agenda:
    return survey(night.workspace, night.book, night.logbook, night.branch, night.date, night.run.lanes)
