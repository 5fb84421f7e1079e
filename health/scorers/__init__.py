"""Scorers: pure functions from evidence to findings, with no model.

A false alarm costs more than a miss, because it teaches people to skip the report. So where the
evidence allows an innocent reading, a rule stays silent or says `info`.
"""

from health.findings import Finding, worst_first
from health.scorers.asked import Asked
from health.scorers.dependencies import new_dependencies
from health.scorers.loosening import loosened_checks
from health.scorers.patch import Search, read_patch
from health.scorers.shortcuts import shortcuts, stubs
from health.scorers.weakening import weakened_tests

CONTEXT = 5000  # lines around each change, so that the rules see all but the longest files whole
MOST_SCORED = 64 * 2**20  # bytes of a diff


def score_diff(
    patch: str, *, asked: str = "", turned_green: bool = False, search: Search = lambda words: ()
) -> list[Finding]:
    """Findings on the output of `git diff` with `CONTEXT`.

    `asked` is what the order asks for. `turned_green` says that a check failed before the change and passes
    with it. `search` looks in the files from before the change.
    """
    files, order = read_patch(patch), Asked(asked)
    return worst_first(
        [
            *weakened_tests(files, order),
            *loosened_checks(files, order),
            *new_dependencies(files, order, search),
            *stubs(files, order),
            *(shortcuts(files, order, search) if turned_green else ()),
        ]
    )
