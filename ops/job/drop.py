"""Taking work out of the night branch. Its commits stay under `refs/night/`, for `night accept`."""

from collections.abc import Sequence

from ops.branches.night_branch import NightBranch
from ops.git.replay import Conflict
from ops.job.recheck import Tell, recheck
from ops.recovery.current import Current
from pm import choosing
from pm.errors import CannotDo
from pm.job import Job


def drop(current: Current, names: Sequence[str], *, check: bool, tell: Tell) -> list[Job]:
    """Drop the named jobs and all that needs them, or refuse and change nothing."""
    named = [job for name in names for job in _droppable(current, name)]
    return drop_jobs(current, named, check=check, tell=tell)


def drop_jobs(current: Current, named: Sequence[Job], *, check: bool, tell: Tell) -> list[Job]:
    logbook = current.logbook
    jobs = choosing.with_dependents(logbook, named)
    moves = []
    for repo in dict.fromkeys(job.repo for job in jobs if job.landing == "pending"):
        branch = current.branches(repo)
        leaving = [job for job in branch.pending() if job in jobs]
        old, new = _without(branch, leaving)
        rest = [job for job in branch.pending() if job not in leaving]
        if check:
            recheck(current, branch, rest, new, tell)
        moves.append((branch, old, new, rest))
    for branch, old, new, rest in moves:
        record = branch.require_record()
        branch.repository.archive(record.name, old)
        branch.point(record, old, new)
        for job in rest:
            if job.broken_by and (check or job.broken_by in choosing.keys(jobs)):
                job.broken_by = None
                logbook.save(job)
    for job in jobs:
        if not job.accepted and not job.landing:
            current.branches(job.repo).discard_kept(job)
        job.drop()
        logbook.save(job)
    current.reconcile()
    return jobs


def _droppable(current: Current, name: str) -> list[Job]:
    """Dropped jobs count too, so that a drop that was killed can be finished."""
    jobs = choosing.named(current.logbook, name)
    if found := [job for job in jobs if job.landing != "merged" and job.outcome != "interrupted"]:
        return found
    if jobs[-1].landing == "merged":
        raise CannotDo(f"{name} is merged already.", "Undo it with `git revert`.")
    raise CannotDo(
        f"{name} was interrupted, and goes on in the next night.", "To call it off, mark its box `[-]`."
    )


def _without(branch: NightBranch, jobs: list[Job]) -> tuple[str, str]:
    """The tip, and what it would be without `jobs`."""
    work = branch.require_unmerged()
    try:
        return work.tip, work.changed(dict.fromkeys(work.commits_of(jobs)))
    except Conflict as conflict:
        raise CannotDo(
            f"In {branch.repo.name}, {work.culprit(conflict)} builds on the lines of "
            f"{', '.join(choosing.keys(jobs))}.",
            f"Nothing was changed. Drop that too, or rebase {jobs[0].branch} by hand.",
        ) from None
