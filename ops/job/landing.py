"""Putting checked work on the night branch, which stays green: a tip that has moved is checked again."""

from ops.branches.landings import carrier
from ops.branches.night_branch import NightBranch
from ops.git.command import GitError
from ops.job.active import Shift
from ops.job.stops import Stop, TurnedDown
from pm.job import Checked, Job
from pm.text import code, fenced

_PATCH_IN_PROMPT = 30_000  # bytes


class Outdated(TurnedDown):
    """The work is sound, but not together with what has landed since it began."""

    def __init__(self, reason: str, detail: str, evidence: str, tip: str, tree: str) -> None:
        super().__init__(reason, detail, evidence)
        self.tip = tip
        self.tree = tree  # what its next attempt starts with


def check_output(checked: Checked) -> str:
    command = checked.failing.command if checked.failing else ""
    return f"The end of what {code(command)} printed:\n\n{fenced(checked.tail)}"


def land(shift: Shift, commit: str) -> None:
    """Make `commit`, or the same change on the present tip, the night branch's tip. Raises Outdated."""
    branch, job = shift.branch, shift.job
    with branch.turn:
        while True:
            if not branch.tip():  # the person deleted it meanwhile
                branch.open(job.date)
            tip, record = branch.tip(), branch.record
            if not tip or not record:
                raise Stop("interrupted", "error", "The night branch could not be opened.")
            final = commit if tip == job.start else _on_new_tip(shift, commit, tip)
            shift.save()  # so that, after a crash, the commit is found with its check
            try:
                branch.point(record, tip, final)
                break
            except GitError:
                if branch.tip() in (tip, final):  # else the person committed to it meanwhile
                    raise
        branch.discard_kept(job)
        job.commit, job.branch, job.landing = final, record.name, "pending"
        job.outcome = "done" if job.checks else "unchecked"
        shift.save()


def _on_new_tip(shift: Shift, commit: str, tip: str) -> str:
    job, objects = shift.job, shift.copy.objects
    tree = objects.apply(job.start, commit, tip)
    if tree is None:
        patch = fenced(objects.patch(job.start, commit, _PATCH_IN_PROMPT), "diff")
        advice = (
            f"The copy now holds the newer work and none of yours. Make this change again on it:\n\n{patch}"
        )
        detail = "Its work conflicts with work that was accepted while it ran."
        raise Outdated("conflict", detail, advice, tip, objects.tree(tip))
    combined = shift.commit(tree, tip)
    if job.checks:
        shift.step("the tip has moved: checking the two together")
        job.decided = shift.copy.check_clean(job.checks, combined)
        if not job.decided.passed:
            detail = "Its check passes alone, but fails together with work that was accepted while it ran."
            raise Outdated(
                "check", detail, f"The copy now holds both. {check_output(job.decided)}", tip, tree
            )
    return combined


def find_landed(branch: NightBranch, job: Job) -> None:
    """Accept `job` if its commit reached the branch although its record does not say so."""
    record = branch.record
    if not record or not job.start:
        return
    tips = filter(None, (branch.tip(), branch.base()))
    commit = carrier(job, branch.repository.objects.log(*tips, f"^{job.start}"), by_id_alone=True)
    if commit:
        branch.discard_kept(job)
        job.outcome, job.reason, job.detail = "done" if job.checks else "unchecked", None, ""
        job.commit, job.branch, job.landing = commit, record.name, "pending"
