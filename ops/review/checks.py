"""A review's checks, in a copy of its own."""

from dataclasses import replace

from health.findings import Finding
from health.results.rules import on_failure
from ops.job import checking
from ops.job.change import Change
from ops.job.try_repository import trial
from ops.review.place import Place


def run_checks(place: Place, change: Change, notes: list[str]) -> list[Finding]:
    """Fills in how they went. Setup is trusted only on the person's base, wherever the commits start."""
    with trial(place.workspace, place.charter, place.repo) as tried:
        copy = replace(tried.copy, objects=change.objects, tell=notes.append, tell_once=notes.append)
        before = checking.as_baseline(copy, copy.check_clean(change.checks, change.start, every=True))
        waive = bool(before.waived or before.unclear)
        after = checking.decide(copy, change.checks, change.end, before, waive=waive)
        after = checking.examine(copy, before, after, asked=change.wish)
        change.before, change.after = before, after
        if after.passed and (tree := change.tests_alone()):
            commit = change.objects.commit(tree, change.start, "The new tests")
            change.old_code = checking.once(copy, change.checks, commit, before)
        return checking.findings(copy, after) if after.passed else [on_failure(after)]
