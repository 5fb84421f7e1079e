"""Jobs that start from earlier work: a handover, and a revision, which also takes that commit's place."""

from ops.branches.landings import carrier, trailers
from ops.branches.night_branch import NightBranch
from ops.branches.unmerged import Unmerged
from ops.git.command import GitError
from ops.git.replay import Conflict
from ops.job.active import ActiveJob
from ops.job.checking import on_the_branch
from ops.job.deciding import check_output
from pm import revisions
from pm.job import Failed, Job, Reason, Skipped, TurnedDown
from pm.tasks import by_check
from pm.text import code, fenced

_PATCH_IN_PROMPT = 30_000  # bytes


def start_from(active: ActiveJob, first: Job) -> None:
    """Set the commit that the job's work is a change to, and the files that its agent finds."""
    job, objects = active.job, active.copy.objects
    if first.landing:
        if active.task.order.changes == "none":
            raise Failed(Reason.NO_CHANGE, "Its order now says `Changes: none`.")
        own = _own_commit(active.branch, first)[1]
        job.start, job.first_tree = objects.git("rev-parse", f"{own}^"), objects.tree(own)
    elif first.commit and not objects.missing(first.commit):
        since = objects.git("rev-parse", f"{first.commit}^")
        # The person may have added to its side branch, and merged the night's work into that.
        work = (first.branch and active.branch.repository.branch_tip(first.branch)) or first.commit
        if (root := objects.merge_base(work, job.start)) and objects.contains(root, since):
            since = root
        _lay_on_the_tip(active, since, work)


def start_from_handover(active: ActiveJob) -> None:
    job, objects = active.job, active.copy.objects
    work = active.branch.repository.resolve(job.handover)
    if not work or not (since := objects.merge_base(work, job.start)):
        raise Skipped(*active.task.lost_handover)
    _lay_on_the_tip(active, since, work)


def _lay_on_the_tip(active: ActiveJob, since: str, work: str) -> None:
    """Work that conflicts with the tip starts where it was made, and meets the conflict when it lands."""
    job, objects = active.job, active.copy.objects
    tree = objects.apply(since, work, job.start)
    job.start, job.first_tree = (job.start, tree) if tree else (since, objects.tree(work))


def replace_commit(active: ActiveJob, first: Job, commit: str) -> None:
    """Put `commit` where the commit of `first` is, with later work on top. Raises NotAccepted."""
    branch, job, objects = active.branch, active.job, active.copy.objects
    with branch.turn:
        while True:
            work, own = _own_commit(branch, first)
            # Only what the revision changed, since that commit may have been replayed or amended meanwhile.
            tree = objects.apply(job.first_tree, commit, own)
            if tree is None:
                raise Failed(Reason.CONFLICT, "The lines that it revises changed on the branch meanwhile.")
            parent = objects.git("rev-parse", f"{own}^")
            as_checked = (tree, parent) == (objects.tree(commit), job.start)
            final = commit if as_checked else active.commit(tree, parent)
            tip = _with_later_work(work, own, final)
            if tip != commit:
                _check_again(active, first, work.tip, tip)
            active.save()  # so that, after a crash, the commit is found with its check
            try:
                branch.point(branch.require_record(), work.tip, tip)
                break
            except GitError:
                if branch.tip() in (work.tip, tip):  # else the person committed to it meanwhile
                    raise
        branch.accept(job, final)
        revisions.settle(active.logbook, job)


def _own_commit(branch: NightBranch, first: Job) -> tuple[Unmerged, str]:
    """Read from git, since another revision may have replayed it tonight."""
    work = branch.unmerged()
    own = work and (carrier(first, work.commits, by_id_alone=True) or first.commit)
    if not work or not own or own not in work.commits:
        raise Failed(Reason.CONFLICT, "The work that it revises has left the night branch.")
    if set(trailers("Night-Id", work.commits[own])) - {first.uid}:
        raise Failed(Reason.CONFLICT, "The work that it revises has been squashed with other work.")
    return work, own


def _with_later_work(work: Unmerged, own: str, revised: str) -> str:
    try:
        return work.changed({own: revised})
    except Conflict as conflict:
        patch = work.objects.patch(f"{conflict.commit}^", conflict.commit, _PATCH_IN_PROMPT)
        raise TurnedDown(
            Reason.CONFLICT,
            f"It conflicts with {work.culprit(conflict)}, which came after it.",
            f"Leave alone the lines of this later change, and those beside:\n\n{fenced(patch, 'diff')}",
        ) from None


def _check_again(active: ActiveJob, first: Job, old_tip: str, tip: str) -> None:
    """The checks of all work on the branch. One that failed there before is not held against the revision."""
    branch, copy, job = active.branch, active.copy, active.job
    others = [each for each in branch.pending() if each.uid != first.uid and each.decided]
    if owners := by_check((job, *others), branch.repo):
        active.step("checking it together with the later work")
    try:
        for check, (owner, *_) in owners.items():
            copy.hosts, waive = owner.hosts, owner.waives(check)
            checked = on_the_branch(copy, check, tip, waive=waive)
            if checked.passed:
                branch.note_passed([check], tip)
                continue
            must_pass = owner is job and first.waives(check)
            if must_pass or on_the_branch(copy, check, old_tip, waive=waive).passed:
                whose = "its own check" if owner is job else f"the check of {owner.key}"
                detail = f"With the later work on top, {whose}, {code(check.command)}, fails."
                raise TurnedDown(Reason.CHECK, detail, check_output(checked))
    finally:
        copy.hosts = job.hosts
