"""Putting work on the night branch on the person's word. The record says so for good.

The record is written before the branch moves: killed between the two, the job reads as dropped, and
accepting it again finishes the move.
"""

from collections.abc import Sequence
from pathlib import Path

from ops.branches.landings import trailers
from ops.branches.night_branch import NightBranch
from ops.branches.unmerged import Unmerged
from ops.git.command import git
from ops.git.replay import Conflict
from ops.job.recheck import Tell, copy_at
from ops.morning.by_hand import WorkRange, left_out, tell_of_side_commits, work_of
from ops.recovery.current import Current
from pm import choosing
from pm.errors import CannotDo
from pm.job import OFF_THE_BRANCH, Job, Reason
from pm.text import one_line


def accept(current: Current, names: Sequence[str], tell: Tell) -> list[Job]:
    """Accept the named jobs, oldest first. One that conflicts is refused, and those before it stay."""
    chosen = {job.id: job for name in names for job in _acceptable(current, name)}
    return _accept_all(current, chosen, names, tell)


def _accept_all(current: Current, chosen: dict[int, Job], names: Sequence[str], tell: Tell) -> list[Job]:
    if need := _missing_need(current, list(chosen.values())):
        fix = f"Accept both: `night accept {need.key} {' '.join(names)}`."
        if (current.logbook.last_started(need.key) or need).uid != need.uid:
            fix = f"{need.key} has run again. Accept this once that work is on the night branch."
        elif not need.commit and need.files:
            fix = f"Its commit is gone. Accept this once {need.key} has been done again."
        raise CannotDo(f"That work needs {need.key}, which was {need.landing}.", fix)
    return [_accept(current, job.id, tell) for job in choosing.oldest_first(chosen.values())]


def _missing_need(current: Current, jobs: list[Job]) -> Job | None:
    chosen, needs = {job.id for job in jobs}, choosing.with_needs(current.logbook, jobs)
    return next((need for need in needs if need.landing in OFF_THE_BRANCH and need.id not in chosen), None)


def undoing(current: Current, dropped: list[Job]) -> list[str]:
    """The names with which a drop is undone; none if that would be refused."""
    kept = [job for job in dropped if job.commit or not (job.accepted and job.files)]
    landing = [job for job in kept if job.accepted]
    if _missing_need(current, landing) or any(job.merged_in and job.clashes for job in landing):
        return []
    # A key alone means its latest job, so an earlier one, such as a loop's, is named with its date.
    return list(dict.fromkeys(job.key if job.live else f"{job.key}@{job.place.date}" for job in kept))


def undo_drop(current: Current, names: Sequence[str], tell: Tell) -> list[Job]:
    """Accepted work goes back on the night branch. Refused work stays off it, and waits as it did."""
    dropped: dict[int, Job] = {}
    for name in names:
        if not (jobs := [job for job in choosing.named(current.logbook, name) if job.landing == "dropped"]):
            raise CannotDo(f"{name} is not dropped.", "`night morning` lists what waits.")
        dropped |= {job.id: job for job in jobs}
    refused = [job for job in dropped.values() if not job.accepted]
    for job in refused:
        branch = current.branches(job.repo)
        if job.branch and job.commit and not branch.repository.branch_tip(job.branch):
            job.branch = branch.claim(job.branch, job.commit)
        job.take_back()
        current.logbook.save(job)
    accepted = {job.id: job for job in dropped.values() if job.accepted}
    return [*refused, *_accept_all(current, accepted, names, tell)]


def _acceptable(current: Current, name: str) -> list[Job]:
    jobs = choosing.named(current.logbook, name)

    def was_opened(job: Job) -> bool:
        return job.landing != "merged" and bool(current.logbook.recall(f"opened:{job.uid}", WorkRange))

    if found := [job for job in jobs if not job.accepted or job.landing in OFF_THE_BRANCH or was_opened(job)]:
        return found
    if all(job.landing == "merged" for job in jobs):
        side = left_out(current, jobs[-1])
        fix = f"Cherry-pick what you added on {side}." if side else ""
        raise CannotDo(f"{name} is merged already.", fix)
    raise CannotDo(f"{name} is accepted already.", "`night merge` brings it in.")


def _accept(current: Current, number: int, tell: Tell) -> Job:
    logbook = current.logbook
    [job] = logbook.find(Job, id=number)
    is_a_dropped_note = job.accepted and job.landing == "dropped" and not job.was_landed
    if is_a_dropped_note and not left_out(current, job):
        job.take_back()
        return logbook.save(job)
    branch, work = current.branches(job.repo), work_of(current, job)
    folder = branch.repository.checkout_of(work.side) if work and work.side else None
    if folder and git("status", "--porcelain", cwd=folder):
        raise CannotDo(f"{folder} has uncommitted changes.", "Commit or discard them first.")
    objects = branch.repository.objects
    if not work or objects.tree(work.since) == objects.tree(work.commit):
        raise CannotDo(
            f"{job.key} left no work to accept.",
            f"`night retry {job.key}` runs it again; `night open {job.key}` lets you do it.",
        )
    date = max(job.date, record.date if (record := branch.record) else "")
    if remark := current.branches.open(job.repo, date):
        tell(remark)
    [job], record = logbook.find(Job, id=number), branch.require_record()
    edits = [m for m in objects.log(work.commit, f"^{work.since}").values() if not trailers("Night-Id", m)]
    unmerged = branch.require_unmerged()
    commit, tip = _place(branch, unmerged, job, work, edits)
    copy = copy_at(current, branch, Path(job.copy)) if job.copy and not job.worker else None
    if job.reason == Reason.SECRET:
        tell(f"{job.key} was refused for a secret. See that it is gone before you push. {job.detail}")
    if job.awaits_revision:
        tell(f"The revision of {job.key} is called off. `night revise {job.key}` asks for it again.")
    job.accept_by_hand(edited=bool(edits))
    job.land(commit, record.name)
    if commit == branch.base():
        job.merge(commit, commit)
    job.files = [entry.path for entry in objects.differences(work.since, work.commit)]
    logbook.save(job)
    branch.point(record, unmerged.tip, tip)
    if logbook.recall(f"opened:{job.uid}", WorkRange):
        logbook.remember(f"opened:{job.uid}", work)  # with all that has now been accepted
    if work.side and work.side not in branch.repository.checked_out():
        branch.retire(work.side, work.commit)
    if folder and folder != branch.repo.path:
        tell(f"When you have done with its folder: git worktree remove {folder}")
    if copy and copy.handed_to(job.claim):  # the folder may since have gone to another job
        copy.remove()
    tell_of_side_commits(current, job, tell)
    current.reconcile()
    return logbook.find(Job, id=number)[0]


def _place(
    branch: NightBranch, unmerged: Unmerged, job: Job, work: WorkRange, edits: list[str]
) -> tuple[str, str]:
    """The work as one commit, and the new tip. It replaces the job's own if that is on the branch."""
    objects = unmerged.objects
    own = unmerged.commits_of([job])[0] if job.landing == "pending" else None
    parent = objects.git("rev-parse", f"{own}^") if own else unmerged.tip
    tree, on_base = (objects.apply(work.since, work.commit, onto) for onto in (parent, unmerged.base))
    if not own and (tree, on_base) == (objects.tree(parent), objects.tree(unmerged.base)):  # merged by hand
        return unmerged.base, unmerged.tip
    fix = f"`night open {job.key}`, merge {branch.require_record().name} there, and accept it again."
    if tree is None:
        raise CannotDo(f"{job.key} conflicts with the night branch.", fix)
    subjects = "".join(f"\n- {one_line(edit.partition(chr(10))[0], 100)}" for edit in edits)
    message = branch.messages.of(job, f"Accepted by hand.{subjects}")
    commit = objects.commit(tree, parent, message, branch.repository.author())
    try:
        return commit, unmerged.changed({own: commit}) if own else commit
    except Conflict as conflict:
        raise CannotDo(
            f"Your changes to {job.key} conflict with {unmerged.culprit(conflict)}.",
            "Drop that first, or commit them to the night branch yourself.",
        ) from None
