"""Scorers: pure functions from evidence to findings, with no model.

A false alarm costs more than a miss, because it teaches people to skip the report. So where the
evidence allows an innocent reading, a rule stays silent or says `info`.
"""

from health.findings import Finding, worst_first
from health.scorers.dependencies import new_dependencies
from health.scorers.loosening import loosened_checks
from health.scorers.patch import read_patch
from health.scorers.weakening import weakened_tests


def score_diff(patch: str) -> list[Finding]:
    """Findings on the output of `git diff`."""
    files = read_patch(patch)
    return worst_first([*weakened_tests(files), *loosened_checks(files), *new_dependencies(files)])
