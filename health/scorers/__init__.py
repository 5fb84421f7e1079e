"""Scorers: pure functions from evidence to findings, with no model.

A false alarm costs more than a miss, because it teaches people to skip the report. So where the
evidence allows an innocent reading, a rule stays silent or says `info`.
"""

from health.findings import Finding, worst_first
from health.scorers.conduct import ABOUT_THE_ENDING, Expectations, score_transcript
from health.scorers.dependencies import new_dependencies
from health.scorers.loosening import loosened_checks
from health.scorers.patch import read_patch
from health.scorers.report import score_report
from health.scorers.suites import is_test_path
from health.scorers.weakening import weakened_tests

__all__ = [
    "ABOUT_THE_ENDING",
    "Expectations",
    "is_test_path",
    "score_diff",
    "score_report",
    "score_transcript",
]


def score_diff(patch: str) -> list[Finding]:
    """Findings on the output of `git diff`."""
    files = read_patch(patch)
    return worst_first([*weakened_tests(files), *loosened_checks(files), *new_dependencies(files)])
