"""Findings on how a change's checks went."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from health.findings import Finding, Rule
from health.results.lost import vanished
from health.results.record import Run
from health.results.verdict import failures, twin
from health.scorers.asked import LOOSEN, Asked, warning
from pm.job import Checked
from pm.text import code, plural

ALREADY_RED = Rule("already-red", "A test that was red before the work says nothing of it.")
CHECK_FAILS = Rule("check-fails", "A fresh clone of this work would not pass.")
CHECK_UNCLEAR = Rule("check-unclear", "A check that is red before and after may hide what the work broke.")
CHECK_SILENCED = Rule("check-silenced", "A check that passes while its tests fail guards nothing.")
TEST_FLAKY = Rule("test-flaky", "A test that fails by chance costs attempts, and may hide a real fault.")
BASE_TESTS_FAIL = Rule("base-tests-fail", "Changing the test turns a check green without mending the code.")


def on_failure(checked: Checked) -> Finding:
    command = code(checked.failing.command) if checked.failing else "The check"
    evidence = ", ".join(checked.red) or checked.tail.strip()[-200:]
    return CHECK_FAILS.found("critical", f"{command} fails with this work.", evidence)


def on_results(
    checked: Checked, before: Sequence[Run], after: Sequence[Run], patch: str, asked: Asked
) -> Iterator[Finding]:
    """For work whose checks passed."""
    if checked.known_red_count:
        message = f"{plural(checked.known_red_count, 'test')} failed both before this work and with it."
        yield ALREADY_RED.found("info", message, ", ".join(checked.known_red))
    if checked.waived:
        message = (
            f"The repository's check, {code(checked.waived.command)}, fails with and without this work. "
            "Whether the work broke anything in it is not known."
        )
        yield CHECK_UNCLEAR.found("warn", message, checked.unclear)
    for run in after:
        earlier = twin(run, before)
        if not earlier or (checked.waived and checked.waived.same_as(run.check)):
            continue
        if run.passed and (hidden := set(failures(run)) - set(failures(earlier) if earlier.passed else ())):
            message = (
                f"{code(run.check.command)} passes although it reports {plural(len(hidden), 'failed test')}."
            )
            yield CHECK_SILENCED.found("warn", message, ", ".join(sorted(hidden)))
        if results := earlier.results:
            if results.gap:  # so a failure may be named after a file that could not be loaded
                results = replace(results, failed=[], ran=results.ran - len(results.failed_tests))
            yield from vanished(run.check.command, results, run.results, patch, asked)


def on_flakes(checked: Checked, before: Sequence[Run], known: Collection[str]) -> Iterator[Finding]:
    """A flaky test is the work's doing only if the work brought it."""
    lists = [run.results for run in before if run.results]
    old = {*known, *(run.check.command for run in before)}
    old |= {name for results in lists for name in results.passed + results.failed}
    brought = lists and all(results.names_all for results in lists) and not old.issuperset(checked.flaky)
    if checked.flaky:
        again = " That has happened before." if set(known).issuperset(checked.flaky) else ""
        message = f"The check both failed and passed on the same files, in {code(checked.flaky[0])}.{again}"
        yield TEST_FLAKY.found("warn" if brought else "info", message, ", ".join(checked.flaky))


def on_base_tests(
    base_tests: Checked | None, put_back: Sequence[str], asked: Asked, *, free: bool
) -> Iterator[Finding]:
    if base_tests and not base_tests.passed:
        message = (
            f"The check turned green only with this work's changes to {', '.join(put_back[:3])}"
            f"{' and others' if put_back[3:] else ''}. With those as they were, it still fails."
        )
        # "Fix the failing test" more often means the code, so it asks for nothing here.
        verbs, names = f"updat|chang|rewrit|regenerat|correct|{LOOSEN}", map(posixpath.basename, put_back)
        wanted = free or asked.wants(verbs, "tests?|snapshots?|expectations?|assertions?", names)
        yield warning(BASE_TESTS_FAIL, message, ", ".join(base_tests.red), wanted=wanted)
