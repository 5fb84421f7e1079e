"""Putting checked work on the night branch, which stays green: a tip that has moved is checked again."""

from ops.git.command import GitError
from ops.job.active import ActiveJob
from ops.job.deciding import check_output, check_together
from pm.errors import NightError
from pm.job import Reason, TurnedDown
from pm.text import fenced

_PATCH_IN_PROMPT = 30_000  # bytes


class Outdated(TurnedDown):
    """The work is sound, but not together with what has landed since it began."""

    def __init__(self, reason: Reason, detail: str, evidence: str, tip: str, tree: str) -> None:
        super().__init__(reason, detail, evidence)
        self.tip = tip
        self.tree = tree  # what its next attempt starts with


def land(active: ActiveJob, commit: str) -> None:
    """Make `commit`, or the same change on the present tip, the night branch's tip. Raises Outdated."""
    branch, job = active.branch, active.job
    with branch.turn:
        while True:
            if not branch.tip():  # the person deleted it meanwhile
                active.branches.open(job.repo, job.date)
            tip, record = branch.tip(), branch.record
            if not tip or not record:
                raise NightError("The night branch could not be opened.")
            final = commit if tip == job.start else _on_new_tip(active, commit, tip)
            active.save()  # so that, after a crash, the commit is found with its check
            try:
                branch.point(record, tip, final)
                break
            except GitError:
                if branch.tip() in (tip, final):  # else the person committed to it meanwhile
                    raise
        branch.accept(job, final)
        active.save()


def _on_new_tip(active: ActiveJob, commit: str, tip: str) -> str:
    job, objects = active.job, active.copy.objects
    tree = objects.apply(job.start, commit, tip)
    if tree is None:
        patch = fenced(objects.patch(job.start, commit, _PATCH_IN_PROMPT), "diff")
        advice = (
            f"The copy now holds the newer work and none of yours. Make this change again on it:\n\n{patch}"
        )
        detail = "Its work conflicts with work that was accepted while it ran."
        raise Outdated(Reason.CONFLICT, detail, advice, tip, objects.tree(tip))
    combined = active.commit(tree, tip)
    if job.checks and not (decided := check_together(active, combined, tip)).passed:
        detail = "Its check passes alone, but fails together with work that was accepted while it ran."
        raise Outdated(Reason.CHECK, detail, f"The copy now holds both. {check_output(decided)}", tip, tree)
    return combined
