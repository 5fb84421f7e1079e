"""The agenda, with what only git and the agents' CLIs can add to it. It spends nothing."""

from collections.abc import Collection
from datetime import datetime
from functools import cache

from ops.recovery.current import Current
from ops.spending import assigning
from pm.agenda import Agenda, draw_up
from pm.book.schema import Lane
from pm.errors import NightError
from pm.job import Job, Reason, Why
from pm.quota.roster import read_roster
from pm.tasks import Task, problem_at

_LFS_FIX = "If its checks do not need them, set `lfs_pointers: yes` for it in the charter."


def survey(
    current: Current, date: str, lanes: Collection[Lane] = ("night", "day"), *, begins: datetime | None = None
) -> Agenda:
    """`begins` is when the night will, if not now: a hold that ends before then is no obstacle."""
    workspace, charter = current.workspace, current.charter
    roster = read_roster(current.logbook, charter, date).unbenched()  # a benched account gets another canary

    @cache
    def repository_obstacle(name: str) -> Why | None:
        branch = current.branches(name)
        try:
            branch.repository.require_workable()
            base = branch.base()
            if not branch.repo.lfs_pointers and branch.repository.objects.uses_lfs(base):
                raise NightError(
                    f"{name} uses Git LFS, whose files are only pointers in a job's copy.", _LFS_FIX
                )
        except NightError as error:
            return Reason.REPO, str(error)
        if trouble := current.branches.troubles.get(name):
            return Reason.REPO, f"The records of {name} cannot be held against git: {trouble}"
        if (waiting := len(branch.pending())) >= charter.max_unmerged_jobs:
            why = f"{name} has {waiting} unmerged jobs, its `max_unmerged_jobs`. Run `night merge`."
            return Reason.UNMERGED, why
        return None

    def obstacle(task: Task, job: Job | None) -> Why | None:
        if held := current.book.held.get(task.order.key):
            return Reason.ISSUE, held
        found = repository_obstacle(task.order.repo)
        if found and not (found[0] == Reason.UNMERGED and task.is_met):  # a revision adds no unmerged job
            return found
        handover = task.order.handover if task.kind == "order" and not (job or task.revises) else ""
        if handover and not current.branches(task.order.repo).repository.resolve(handover):
            return task.lost_handover
        if why := assigning.cannot(charter, task, assigning.agent_of(charter, task, job)):
            return Reason.AGENT, why
        none = assigning.no_account(roster, task, job)
        if not none or (none.until and begins and none.until <= begins.timestamp()):
            return None
        return Reason.SKIPPED_QUOTA if none.until else Reason.ACCOUNT, str(none)

    agenda = draw_up(workspace, current.book, current.logbook, current.listed, date, lanes, obstacle)
    unusable = {
        skip.detail: skip.task.order for skip in reversed(agenda.skipped) if skip.reason == Reason.REPO
    }
    agenda.problems += [problem_at(workspace, o.file, o.line, detail) for detail, o in unusable.items()]
    return agenda
