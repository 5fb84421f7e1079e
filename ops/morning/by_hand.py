"""Where a job's work is, and a folder in which the person can carry it on.

The folder is a linked worktree on a side branch, so their commits are in the repository as they make them.
"""

from pathlib import Path

from msgspec import Struct

from ops.branches.landings import carrier
from ops.branches.night_branch import NightBranch
from ops.job.recheck import Tell, copy_at
from ops.recovery.current import Current
from pm import choosing
from pm.errors import CannotDo, NightError
from pm.job import Job, Reason
from pm.workspace import state_folder


class WorkRange(Struct):
    """A job's work: the change from `since` to `commit`. Once opened, it is the fact `opened:<uid>`."""

    since: str
    commit: str
    side: str | None = None  # the branch on which the person may have added to it


def work_of(current: Current, job: Job) -> WorkRange | None:
    """The job's work with whatever the person has added; None if there is none."""
    branch = current.branches(job.repo)
    repository, objects = branch.repository, branch.repository.objects
    work = current.logbook.recall(f"opened:{job.uid}", WorkRange)
    if work and work.side and (tip := repository.branch_tip(work.side)):
        work.commit = tip
        if objects.missing(work.since):  # history was rewritten
            first = carrier(job, objects.log(tip, f"^{branch.base()}"))
            fork = objects.merge_base(tip, branch.base(), branch.tip() or "")
            work.since = objects.git("rev-parse", f"{first}^") if first else fork or tip
    elif commit := _last_commit(current, branch, job):
        kept = job.branch if job.branch and not job.landing and commit == job.commit else None
        tip = repository.branch_tip(kept) if kept else None
        work = WorkRange(objects.git("rev-parse", f"{commit}^"), tip or commit, kept if tip else None)
    else:
        return None
    # What the person has merged in from the base or the night branch is not the job's work.
    theirs = [t for t in (branch.base(), branch.tip()) if t and work.side]
    for root in (objects.merge_base(work.commit, other) for other in theirs):
        own = objects.log(work.commit, f"^{root}") if root else {}
        if carrier(job, own) and not objects.contains(work.since, root):
            work.since = root
    return work


def left_out(current: Current, job: Job) -> str | None:
    """The side branch on which the person has added to a job since they opened or last accepted it."""
    opened = current.logbook.recall(f"opened:{job.uid}", WorkRange)
    tip = current.branches(job.repo).repository.branch_tip(opened.side) if opened and opened.side else None
    return opened.side if opened and tip not in (None, opened.commit) else None


def tell_of_side_commits(current: Current, job: Job, tell: Tell) -> None:
    """Those on an earlier run too, which the person may have opened before the order ran again."""
    earlier = current.logbook.find(
        Job, key=job.key, repo=job.repo, outcome=("failed", "blocked", "interrupted")
    )
    for side in dict.fromkeys(left_out(current, each) for each in (job, *earlier)):
        if side:
            tell(f"Your commits on {side} were never accepted, so {job.key} goes without them.")


def _last_commit(current: Current, branch: NightBranch, job: Job) -> str | None:
    objects = branch.repository.objects
    if job.outcome == "interrupted" and job.copy:
        crashed = job.reason == Reason.CRASH
        if job.worker and (crashed or not job.commit):
            raise CannotDo(
                f"Whatever {job.key} has done is still on {job.worker}.", "`night run` goes on from there."
            )
        if crashed and not job.gone:  # nobody has taken its files yet
            copy = copy_at(current, branch, Path(job.copy))
            if copy.handed_to(job.claim) and (tree := copy.take().tree) != objects.tree(job.start):
                return objects.commit(tree, job.start, branch.messages.of(job), branch.repository.author())
    return job.commit if job.commit and not objects.missing(job.commit) else None


def open_folder(current: Current, name: str) -> tuple[Job, Path, str]:
    """The job, the folder that holds its work, and that folder's branch. Asking again gives the same one."""
    jobs = [job for job in choosing.named(current.logbook, name) if job.landing != "merged"]
    if not jobs:
        raise CannotDo(f"{name} is merged already.", "Carry on in your own checkout.")
    if len(choosing.keys(jobs)) > 1:
        raise NightError(f"{name} is a plan.", f"Name one of {', '.join(choosing.keys(jobs))}.")
    job, branch = jobs[-1], current.branches(jobs[-1].repo)
    start = branch.tip() or branch.base()
    work = work_of(current, job) or WorkRange(start, start)
    work.side = work.side or branch.claim(f"night/{job.date}-{job.key}", work.commit)
    if not left_out(current, job):
        current.logbook.remember(f"opened:{job.uid}", work)
    folder = branch.repository.checkout_of(work.side)
    if not folder:
        folder = state_folder() / "open" / current.workspace.id / f"{job.key}-{job.uid[:6]}"
        # Forced, for a folder that the person deleted without telling git.
        branch.repository.git("worktree", "add", "-q", "--force", folder, work.side)
    return job, folder, work.side
