"""The person's own message for a job's commit."""

from ops.git.replay import Conflict
from ops.recovery.current import Current
from pm import choosing
from pm.commit_message import editable
from pm.errors import CannotDo, NightError
from pm.job import Job


def message_of(current: Current, job: Job) -> str:
    """What its commit says, or will say once it is accepted; empty if it has none."""
    if not job.commit or current.trouble(job.repo):
        return ""
    branch = current.branches(job.repo)
    if job.landing != "pending":
        return editable(branch.messages.of(job))
    return editable(branch.repository.objects.git("log", "-1", "--ignore-missing", "--format=%B", job.commit))


def rewordable(current: Current, name: str) -> Job:
    job = choosing.one_named(current.logbook, name)
    if job.landing == "merged":
        raise CannotDo(f"{name} is merged already.", "Use `git commit --amend` or `git rebase -i`.")
    if not job.commit:
        raise CannotDo(f"{name} has no commit.", "`night morning` lists what waits.")
    return job


def reword(current: Current, name: str, message: str) -> Job:
    """It is kept as it is typed, and only the runner's trailers are added."""
    job = rewordable(current, name)
    subject, _, body = editable(message.replace("\0", "")).partition("\n")
    if not subject:
        raise NightError("The message is empty.", "Nothing was changed.")
    job.reworded = f"{subject.rstrip()}\n\n{body.lstrip(chr(10))}".strip()
    branch = current.branches(job.repo)
    if job.landing != "pending" or not (work := branch.unmerged()):
        return current.logbook.save(job)
    [own], objects = work.commits_of([job]), work.objects
    commit = objects.commit(objects.tree(own), f"{own}^", branch.messages.of(job), branch.repository.author())
    try:
        tip = work.changed({own: commit})
    except Conflict as conflict:
        fix = f"Reword it with `git rebase -i` on {job.branch}, and keep its trailers."
        raise CannotDo(f"{work.culprit(conflict)} cannot be replayed after it.", fix) from None
    current.logbook.save(job)
    branch.point(branch.require_record(), work.tip, tip)
    current.reconcile()
    return job
