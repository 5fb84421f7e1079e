"""Grading by script: a run passes if the check shows for its work what it shows for the real answer."""

from collections.abc import Sequence

from health.results.proof import to_put_back
from health.results.record import Results, Run
from health.results.steps import Tree
from health.results.verdict import failures, unaccounted
from health.scorers.suites import is_test_path
from pm.bench.benchmark import Expected
from pm.text import first_few, one_line

_MOST_KEPT = 50  # names of mended tests


def graded_with(differing: Sequence[str], answer: Tree, work: Tree) -> list[str]:
    """Of the paths that differ, those that come from the answer: the tests, and the check's settings."""
    settings = to_put_back(differing, answer, work, turned=())
    return [path for path in differing if is_test_path(path) or path in settings]


def why_unsound(after: Run, answer: Tree) -> str:
    """Why nothing can be graded against this run of the real answer, if so. Named tests may stay red."""
    why = "" if after.passed else unaccounted(after, answer)
    return why and f"the check fails with it, and {why}"


def expectation(before: Run, after: Run) -> Expected:
    """From the answer's tests, run without and with the rest of it."""
    earlier, now = before.results or Results(), after.results or Results()
    mended = [name for name in earlier.failed_tests if name in now.passed]
    # The lesser count, since the answer may bring tests inside its source, such as doctests.
    return Expected(tuple(mended[:_MOST_KEPT]), tuple(now.failed), min(earlier.ran, now.ran))


def why_failed(run: Run, expected: Expected) -> str:
    """Empty if it passed."""
    results = run.results or Results()
    if red := [name for name in failures(run) if name not in expected.still_red]:
        return f"{one_line(first_few(red, 1))} failed"
    if not run.passed and (results.gap or not results.failed):
        return "the check failed"
    if results.ran < expected.ran or not set(expected.mended) <= set(results.passed):
        return "some of the tests did not run"
    return ""
