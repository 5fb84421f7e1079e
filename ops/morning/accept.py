"""Putting work on the night branch on the person's word. The record says so for good.

The record is written before the branch moves: killed between the two, the job reads as dropped, and
accepting it again finishes the move.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ops.branches.landings import commit_message, trailers
from ops.branches.night_branch import NightBranch
from ops.git.base_branch import checkout_of
from ops.git.command import git
from ops.git.replay import Conflict
from ops.morning import choosing
from ops.morning.by_hand import Work, left_out, work_of
from ops.morning.commits import commits_of, culprit
from ops.morning.recheck import BY_THE_PERSON, Tell, copy_at
from ops.recovery.current import Attended
from pm.errors import NightError
from pm.job import Job
from pm.text import one_line


def accept(attended: Attended, names: Sequence[str], tell: Tell) -> list[Job]:
    """Accept the named jobs, oldest first. One that conflicts is refused, and those before it stay."""
    chosen = {job.id: job for name in names for job in _acceptable(attended, name)}
    for need in choosing.with_needs(attended.logbook, list(chosen.values())):
        if need.landing == "dropped" and need.id not in chosen:
            raise NightError(
                f"That work needs {need.key}, which was dropped.",
                f"Accept both: `night accept {need.key} {' '.join(names)}`.",
                exit_code=1,
            )
    return [_accept(attended, number, tell) for number in sorted(chosen)]


def _acceptable(attended: Attended, name: str) -> list[Job]:
    jobs = choosing.named(attended.logbook, name)

    def was_opened(job: Job) -> bool:
        return job.landing != "merged" and bool(attended.logbook.recall(f"opened:{job.uid}", Work))

    if found := [job for job in jobs if not job.accepted or job.landing == "dropped" or was_opened(job)]:
        return found
    if all(job.landing == "merged" for job in jobs):
        side = left_out(attended, jobs[-1])
        fix = f"Cherry-pick what you added on {side}." if side else ""
        raise NightError(f"{name} is merged already.", fix, exit_code=1)
    raise NightError(f"{name} is accepted already.", "`night merge` brings it in.", exit_code=1)


@dataclass(frozen=True)
class _Placed:
    commit: str  # the job's
    old_tip: str
    new_tip: str


def _accept(attended: Attended, number: int, tell: Tell) -> Job:
    logbook = attended.logbook
    [job] = logbook.select(Job, "id = ?", number)
    branch, work = attended.branch(job.repo), work_of(attended, job)
    if not work and job.accepted and not job.commit:  # a note that was dropped
        job.landing, job.retry = None, False
        return logbook.save(job)
    folder = checkout_of(branch.repository, work.side) if work and work.side else None
    if folder and git("status", "--porcelain", cwd=folder):
        raise NightError(f"{folder} has uncommitted changes.", "Commit or discard them first.", exit_code=1)
    objects = branch.repository.objects
    if not work or objects.tree(work.since) == objects.tree(work.commit):
        raise NightError(
            f"{job.key} left no work to accept.",
            f"`night retry {job.key}` runs it again; `night open {job.key}` lets you do it.",
            exit_code=1,
        )
    if remark := branch.open(max(job.date, record.date if (record := branch.record) else "")):
        tell(remark)
    [job], record = logbook.select(Job, "id = ?", number), branch.record
    assert record, "it has just been opened"
    edits = [m for m in objects.log(work.commit, f"^{work.since}").values() if not trailers("Night-Id", m)]
    placed = _place(branch, job, work, edits)
    copy = copy_at(attended, branch, Path(job.copy)) if job.copy else None
    if job.reason == "secret":
        tell(f"{job.key} was refused for a secret. See that it is gone before you push. {job.detail}")
    _vouch(job, edited=bool(edits))
    job.commit, job.branch = placed.commit, record.name
    job.landing = "merged" if placed.commit == branch.base() else "pending"
    job.files = [entry.path for entry in objects.differences(work.since, work.commit)]
    logbook.save(job)
    branch.point(record, placed.old_tip, placed.new_tip)
    if logbook.recall(f"opened:{job.uid}", Work):
        logbook.remember(f"opened:{job.uid}", work)  # with all that has now been accepted
    if work.side and work.side not in branch.repository.checked_out():
        branch.retire(work.side, work.commit)
    if folder and folder != branch.repo.path:
        tell(f"When you have done with its folder: git worktree remove {folder}")
    if copy and copy.handed_to(job.uid):  # the folder may since have gone to another job
        copy.remove()
    branch.reconcile()
    return logbook.select(Job, "id = ?", number)[0]


def _place(branch: NightBranch, job: Job, work: Work, edits: list[str]) -> _Placed:
    """The work as one commit: in place of the job's own if that is on the branch, and else at the tip."""
    unmerged, objects = branch.unmerged(), branch.repository.objects
    assert unmerged, "the branch is open"
    own = commits_of(branch, unmerged, [job])[0] if job.landing == "pending" else None
    parent = objects.git("rev-parse", f"{own}^") if own else unmerged.tip
    tree, on_base = (objects.apply(work.since, work.commit, onto) for onto in (parent, unmerged.base))
    if not own and (tree, on_base) == (objects.tree(parent), objects.tree(unmerged.base)):  # merged by hand
        return _Placed(unmerged.base, unmerged.tip, unmerged.tip)
    fix = f"`night open {job.key}`, merge {branch.record and branch.record.name} there, and accept it again."
    if tree is None:
        raise NightError(f"{job.key} conflicts with the night branch.", fix, exit_code=1)
    subjects = "".join(f"\n- {one_line(edit.partition(chr(10))[0], 100)}" for edit in edits)
    message = commit_message(job, f"Accepted by hand.{subjects}")
    commit = objects.commit(tree, parent, message, branch.repository.author())
    try:
        return _Placed(commit, unmerged.tip, unmerged.changed({own: commit}) if own else commit)
    except Conflict as conflict:
        raise NightError(
            f"Your changes to {job.key} conflict with {culprit(unmerged, conflict)}.",
            "Drop that first, or commit them to the night branch yourself.",
            exit_code=1,
        ) from None


def _vouch(job: Job, *, edited: bool) -> None:
    if job.outcome == "done" and not edited:
        job.detail = "You dropped it, and took it back." if job.landing == "dropped" else job.detail
    elif job.reason != BY_THE_PERSON or job.outcome == "done":
        was = f"It was {choosing.state_of(job)}" + (f": {job.detail}" if job.detail else ".")
        job.detail = f"You accepted it, not its check. {was}"
    if edited or not job.accepted:  # `done` would say that the runner's check passed on this very work
        job.outcome = "unchecked"
    job.reason, job.retry, job.copy = BY_THE_PERSON, False, ""
