"""Where a job's work is, and a folder in which the person can carry it on.

The folder is a linked worktree on a side branch, so their commits are in the repository as they make them.
"""

from pathlib import Path

from msgspec import Struct

from ops.branches.landings import carrier, commit_message
from ops.branches.night_branch import NightBranch
from ops.git.base_branch import checkout_of
from ops.morning import choosing
from ops.morning.recheck import copy_at
from ops.recovery.current import Attended
from pm.errors import NightError
from pm.job import Job
from pm.workspace import state_folder


class Work(Struct):
    """A job's work: the change from `since` to `commit`. Once opened, it is the fact `opened:<uid>`."""

    since: str
    commit: str
    side: str | None = None  # the branch on which the person may have added to it


def work_of(attended: Attended, job: Job) -> Work | None:
    """The job's work with whatever the person has added; None if there is none."""
    branch = attended.branch(job.repo)
    repository, objects = branch.repository, branch.repository.objects
    work = attended.logbook.recall(f"opened:{job.uid}", Work)
    if work and work.side and (tip := repository.branch_tip(work.side)):
        work.commit = tip
    elif commit := _last_commit(attended, branch, job):
        kept = job.branch if job.branch and not job.landing and commit == job.commit else None
        tip = repository.branch_tip(kept) if kept else None
        work = Work(objects.git("rev-parse", f"{commit}^"), tip or commit, kept if tip else None)
    else:
        return None
    # What the person has merged in from the base or the night branch is not the job's work.
    theirs = [t for t in (branch.base(), branch.tip()) if t and work.side]
    for root in (objects.git("merge-base", work.commit, other, ok=(0, 1)) for other in theirs):
        own = objects.log(work.commit, f"^{root}") if root else {}
        if carrier(job, own) and not objects.contains(work.since, root):
            work.since = root
    return work


def left_out(attended: Attended, job: Job) -> str | None:
    """The side branch on which the person has added to a job since they opened or last accepted it."""
    opened = attended.logbook.recall(f"opened:{job.uid}", Work)
    tip = attended.branch(job.repo).repository.branch_tip(opened.side) if opened and opened.side else None
    return opened.side if opened and tip not in (None, opened.commit) else None


def _last_commit(attended: Attended, branch: NightBranch, job: Job) -> str | None:
    objects = branch.repository.objects
    if job.outcome == "interrupted" and job.reason == "crash" and job.copy:  # nobody has taken its files yet
        copy = copy_at(attended, branch, Path(job.copy))
        if copy.handed_to(job.uid) and (tree := copy.take().tree) != objects.tree(job.start):
            return objects.commit(tree, job.start, commit_message(job), branch.repository.author())
    return job.commit if job.commit and objects.sizes([job.commit]) else None


def open_folder(attended: Attended, name: str) -> tuple[Job, Path, str]:
    """The job, the folder that holds its work, and that folder's branch. Asking again gives the same one."""
    jobs = [job for job in choosing.named(attended.logbook, name) if job.landing != "merged"]
    if not jobs:
        raise NightError(f"{name} is merged already.", "Carry on in your own checkout.", exit_code=1)
    if len(choosing.keys(jobs)) > 1:
        raise NightError(f"{name} is a plan.", f"Name one of {', '.join(choosing.keys(jobs))}.")
    job, branch = jobs[-1], attended.branch(jobs[-1].repo)
    start = branch.tip() or branch.base()
    work = work_of(attended, job) or Work(start, start)
    work.side = work.side or branch.claim(f"night/{job.date}-{job.key}", work.commit)
    if not left_out(attended, job):
        attended.logbook.remember(f"opened:{job.uid}", work)
    folder = checkout_of(branch.repository, work.side)
    if not folder:
        folder = state_folder() / "open" / attended.workspace.id / f"{job.key}-{job.uid[:6]}"
        # Forced, for a folder that the person deleted without telling git.
        branch.repository.git("worktree", "add", "-q", "--force", folder, work.side)
    return job, folder, work.side
