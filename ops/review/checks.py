"""A review's checks, in a copy of its own."""

from dataclasses import replace

from health.findings import Finding
from ops.job.change import Change
from ops.job.checking import compare, once
from ops.job.try_repository import trial
from ops.review.place import Place


def run_checks(place: Place, change: Change, notes: list[str]) -> list[Finding]:
    """Fills in how they went. Setup is trusted only on the person's base, wherever the commits start."""
    with trial(place.workspace, place.charter, place.repo) as tried:
        copy = replace(tried.copy, objects=change.objects, tell=notes.append, tell_once=notes.append)
        compared = compare(copy, change.start, change.end, change.checks, asked=change.wish)
        change.before, change.after = compared.before, compared.after
        if change.after.passed and (tree := change.tests_alone()):
            commit = change.objects.commit(tree, change.start, "The new tests")
            change.old_code = once(copy, change.checks, commit, change.before)
    return compared.findings
