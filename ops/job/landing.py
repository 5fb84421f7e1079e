"""Putting checked work on the night branch, which stays green: a tip that has moved is checked again."""

import contextlib

from health.results.record import undisturbed
from ops.git.command import GitError
from ops.git.conflicts import Merge, merge_what_fits
from ops.job.active import ActiveJob
from ops.job.deciding import check_output, check_together, stand_by
from ops.job.local.setups import manifests
from pm.errors import NightError
from pm.job import Checked, Reason, TurnedDown
from pm.text import fenced

_HUNKS_IN_PROMPT = 30_000  # characters


class Outdated(TurnedDown):
    """The work is sound, but not together with what has landed since it began."""

    def __init__(self, reason: Reason, detail: str, evidence: str, tip: str, tree: str) -> None:
        super().__init__(reason, detail, evidence)
        self.tip = tip
        self.tree = tree  # what its next attempt starts with


def land(active: ActiveJob, commit: str) -> None:
    """Make `commit`, or the same change on the present tip, part of the night branch. Raises Outdated."""
    branch, job, waiting = active.branch, active.job, active.shared.to_land
    if branch.turn.locked():
        active.step("waiting for its turn to land")
    waiting[active] = commit
    with branch.turn:
        was_taken_along = not waiting.pop(active, None)
        if was_taken_along and not job.accepted and (landed := branch.landed_commit(job)):
            branch.accept(job, landed)  # the other job met an error just after moving the branch
        while not job.accepted:
            if not branch.tip():  # the person deleted it meanwhile
                active.branches.open(job.repo, job.date)
            tip, record = branch.tip(), branch.record
            if not tip or not record:
                raise NightError("The night branch could not be opened.")
            commits = {active: commit} if tip == job.start else _on_new_tip(active, commit, tip)
            *_, final = commits.values()
            for each in commits:
                each.save()  # so that, after a crash, the commit is found with its check
            try:
                branch.point(record, tip, final)
            except GitError:
                if branch.tip() in (tip, final):
                    raise
                continue  # the person committed to it meanwhile
            for each, own in commits.items():
                branch.accept(each.job, own)
                each.save()
            if job.decided and not job.decided.waived:  # so whatever failed in it was excused
                runs = active.copy.runs(job.decided)
                active.shared.runs.add(active.conditions(job.decided.commit), runs, failed_before=True)


def _on_new_tip(active: ActiveJob, commit: str, tip: str) -> dict[ActiveJob, str]:
    """A line of commits on `tip`: this job's, then those of waiting jobs if they all pass one check."""
    job = active.job
    merge = merge_what_fits(active.copy.objects, job.start, commit, tip)
    tree = merge.tree
    if not merge.is_clean:
        detail = "Its work conflicts with work that was accepted while it ran."
        raise Outdated(Reason.CONFLICT, detail, _to_resolve(merge), tip, tree)
    combined = active.commit(tree, tip)
    if not job.checks:
        return {active: combined}
    if len(commits := _with_those_waiting(active, combined)) > 1:
        with contextlib.suppress(TurnedDown):  # setup fails with them all
            decided = check_together(list(commits), [*commits.values()][-1], tip)
            runs = active.copy.runs(decided)
            if _is_green(decided) and undisturbed(runs) == runs:
                for each in commits:
                    stand_by(each.job, decided)
                return commits
    stand_by(job, decided := check_together([active], combined, tip))
    if not decided.passed:
        detail = "Its check passes alone, but fails together with work that was accepted while it ran."
        raise Outdated(Reason.CHECK, detail, f"The copy now holds both. {check_output(decided)}", tip, tree)
    return {active: combined}


def _with_those_waiting(active: ActiveJob, combined: str) -> dict[ActiveJob, str]:
    """Each is taken off the list, so that after a failure it is checked by itself."""
    commits, waiting = {active: combined}, active.shared.to_land
    for other, commit in waiting.copy().items():
        if _may_share_a_check(active, other):
            merge = merge_what_fits(active.copy.objects, other.job.start, commit, combined)
            if merge.is_clean:
                combined = commits[other] = other.commit(merge.tree, combined)
                del waiting[other]
    return commits


def _may_share_a_check(active: ActiveJob, other: ActiveJob) -> bool:
    """Neither may gain by it a network, a machine or an excuse that only the other has."""
    first, second = active.job, other.job
    alike = (first.repo, first.hosts, first.worker) == (second.repo, second.hosts, second.worker)
    plain = all(_is_green(job.decided) and not manifests(job.files) for job in (first, second))
    return alike and plain


def _is_green(checked: Checked | None) -> bool:
    """With nothing excused: one job may mend a test that is red on the tip, and another break it again."""
    return bool(checked and checked.passed and not checked.waived and not checked.known_red)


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
