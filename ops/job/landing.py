"""Putting checked work on the night branch, which stays green: a tip that has moved is checked again."""

from ops.git.command import GitError
from ops.git.conflicts import Merge, merge_what_fits
from ops.job.active import ActiveJob
from ops.job.deciding import check_output, check_together
from pm.errors import NightError
from pm.job import Reason, TurnedDown
from pm.text import fenced

_HUNKS_IN_PROMPT = 30_000  # characters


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
    merge = merge_what_fits(objects, job.start, commit, tip)
    tree = merge.tree
    if not merge.is_clean:
        detail = "Its work conflicts with work that was accepted while it ran."
        raise Outdated(Reason.CONFLICT, detail, _to_resolve(merge), tip, tree)
    combined = active.commit(tree, tip)
    if job.checks and not (decided := check_together(active, combined, tip)).passed:
        detail = "Its check passes alone, but fails together with work that was accepted while it ran."
        raise Outdated(Reason.CHECK, detail, f"The copy now holds both. {check_output(decided)}", tip, tree)
    return combined


def _to_resolve(merge: Merge) -> str:
    parts = ["The copy now holds that work, and all of yours that fits. Only what follows is left to do."]
    if merge.hunks:
        hunks = "\n\n".join(f"{path}:\n{hunk}" for path, found in merge.hunks.items() for hunk in found)
        rest = " They are cut short here, so search for `<<<<<<<`." if len(hunks) > _HUNKS_IN_PROMPT else ""
        parts += [
            f"Resolve these hunks so that both sides get what they meant, and leave no marker.{rest}",
            fenced(hunks[:_HUNKS_IN_PROMPT]),
        ]
    if merge.others:
        parts += ["Settle these too, which have no markers:", fenced("\n".join(merge.others[:100]))]
    return "\n\n".join(
        [*parts, "Your four lines replace the earlier ones, so they must tell of all the work."]
    )
