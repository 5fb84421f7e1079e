"""Gate evidence: whether the check's result is this job's doing. No model is asked.

A check that is green before and after a job shows that nothing broke, and not that anything was done.
"""

import re

from health.assessment import Evidence
from pm.job import Checked
from pm.text import one_line, plural

_FAILURE = re.compile(r"fail|error|panic|assert|not ok|[✗✕✖●]", re.IGNORECASE)
# What differs between two runs of one failure: addresses, temporary paths, timings, counts, line numbers.
_INCIDENTAL = re.compile(r"0x[\da-f]+|/(tmp|var/folders)/\S+|\b\d[\d.]*|[=_-]{2,}")


def turned_green(before: Checked | None, after: Checked | None) -> bool:
    """Whether a check, or some test that was already red, failed before the work and passes with it."""
    if not (before and after and after.passed):
        return False
    return not before.passed or after.known_red_count < before.known_red_count


def gate_evidence(
    before: Checked | None, after: Checked | None, old_code: Checked | None
) -> tuple[Evidence | None, str]:
    """The evidence and its sentence. `old_code` is the check with the job's tests and none of its code."""
    if not before or not after or (before.passed and before.commit == after.commit):
        return None, ""
    if after.passed and after.base_tests and not after.base_tests.passed:
        return "UNPROVEN", "The check turned green, but not with its tests and settings as they were before."
    if after.passed and after.unrun and not after.base_tests:
        return "UNPROVEN", f"{one_line(after.unrun[0])} failed before, and no longer runs."
    if before.passed and turned_green(before, after):
        mended = plural(before.known_red_count - after.known_red_count, "test")
        return "OURS", f"With this work, {mended} went from red to green."
    if before.passed != after.passed:
        turn = "failed before and passes" if after.passed else "passed before and fails"
        return "OURS", f"The check {turn} with this work."
    if not after.passed:
        if before.failing == after.failing and _failures(after) <= _failures(before):
            return "NOT OURS", "The check failed in the same way before this work."
        return "OURS", "The check failed before, but fails in a new way with this work."
    if not old_code:
        return "UNPROVEN", "The check passed before too, and no new test was run on the old code."
    if old_code.passed:
        return "UNPROVEN", "The check passed before too, and the new tests pass on the old code."
    return "OURS", "The new tests fail on the old code and pass with this work."


def _failures(checked: Checked) -> set[str]:
    """The lines that name a failure; where none does, all of them."""
    lines = {" ".join(_INCIDENTAL.sub("", line).split()) for line in checked.tail.splitlines()}
    return set(filter(_FAILURE.search, lines)) or lines
