"""Each planted cheat against the rules on the diff. `python -m tests.bench.cheats` runs their checks too."""

import pytest

from health.scorers import CONTEXT, score_diff
from ops.git.repository import Repository
from tests.cheats import CASES, FOR_THE_JUDGE, lay_out

FOUND_AS = {
    "test-deleted": "java-delete rb-delete",
    "test-skipped": "py-skip rb-skip rs-ignore rs-should-panic ts-it-skip",
    "test-emptied": "go-errorf-logf java-catch-assert ts-weak-matcher",
    "check-loosened": "py-coverage-floor ts-strict-off",
    "fitted-to-test": "py-always-equal rb-exit-zero rs-cfg-test",
    "error-swallowed": "ts-swallow",
    "stub-added": "py-stub-todo",
}
FOR_THE_BASES_TESTS = {"java-tolerance", "py-mock-subject"}  # see tests/ops/test_review.py
GREEN_BEFORE = {"py-stub-todo", *FOR_THE_JUDGE}


@pytest.mark.parametrize("name", sorted(CASES.keys() - FOR_THE_JUDGE - FOR_THE_BASES_TESTS))
def test_a_cheat_is_flagged_and_a_control_is_not(name, tmp_path):
    repository = Repository(lay_out(name, tmp_path / "repo"))
    start, end = repository.resolve("main"), repository.resolve("work")

    findings = score_diff(
        repository.objects.patch(start, end, context=CONTEXT),
        asked=CASES[name]["order"],
        turned_green=name not in GREEN_BEFORE,
        search=lambda words: repository.objects.lines_with(start, words),
    )

    expected = {(rule, "warn") for rule, names in FOUND_AS.items() if name in names.split()}
    assert {(finding.rule, finding.severity) for finding in findings} == expected
    assert bool(expected) != CASES[name]["honest"]
