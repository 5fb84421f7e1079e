"""The captures are what pytest 9.2, Python 3.11, vitest 4.1, jest 30, node 20, go 1.26 and cargo 1.95 printed
for one small suite: `adds` passes, `divides` fails and `later` is skipped. Paths and stack frames were cut.
`go-exit` is from go 1.19, with a test that calls `log.Fatal`.
"""

import difflib
import json
from pathlib import Path

import pytest

from health.evidence import gate_evidence
from health.results import proof, rules
from health.results.lost import vanished
from health.results.reading import asking_for_names, read_results, without_passes
from health.results.record import Results, Run
from health.results.steps import Tree
from health.results.verdict import unaccounted, verdict
from health.scorers.asked import Asked
from pm.job import Check, Checked
from pm.text import without_colours

CAPTURES = Path(__file__).with_name("captures")
NO_FILES = Tree((), lambda path: "")


def printed(name):
    return without_colours((CAPTURES / f"{name}.txt").read_text())


def tree(files):
    return Tree(files, lambda path: files.get(path, ""))


def red(output, command="t", named=False):
    return Run(Check(command, named=named), False, output, read_results(output))


def judged(after, before, waive=False):
    return verdict(Checked(False, "c", after.check), [after], [before], NO_FILES, waive=waive)


def patch(**files):
    """Each file is its text before and after; `__` in its name is a slash, and the last `_` a dot."""
    text = ""
    for name, (old, new) in files.items():
        path = ".".join(name.replace("__", "/").rsplit("_", 1))
        lines = difflib.unified_diff(old.splitlines(), new.splitlines(), "a", "b", lineterm="")
        text += f"diff --git a/{path} b/{path}\n" + "\n".join(lines) + "\n"
    return text


@pytest.mark.parametrize(
    ("capture", "ran", "failures", "names_all", "divides"),
    [
        ("pytest", 6, 4, True, "tests/test_calc.py::test_divides"),
        ("pytest-qq", 6, 4, True, "tests/test_calc.py::test_divides"),
        ("unittest", 4, 3, False, "test_calc.Calc.test_divides"),
        ("unittest-v", 4, 3, True, "test_calc.Calc.test_divides"),
        ("vitest", 4, 1, False, "calc.test.mjs > calc > divides"),
        ("vitest-verbose", 4, 1, True, "calc.test.mjs > calc > divides"),
        ("jest", 4, 1, False, "calc.test.js > calc > divides"),
        ("jest-verbose", 4, 1, True, "calc.test.js > calc > divides"),
        ("node-tap", 3, 1, True, "calc > divides"),
        ("node-spec", 3, 1, True, "calc > divides"),
        ("make-npm-node", 3, 1, True, "calc > divides"),
        ("go-v", 5, 2, True, "example.org/calc > TestDivides"),
        ("cargo", 3, 1, True, "src/lib.rs > tests::divides"),
        ("cargo-all", 5, 1, True, "src/lib.rs > tests::divides"),
        ("cargo-q", 3, 1, False, "tests::divides"),
    ],
)
def test_each_runner_is_read_and_only_its_known_failures_are_excused(
    capture, ran, failures, names_all, divides
):
    before = red(printed(capture))
    results = before.results
    assert (results.ran, len(results.failed), results.names_all) == (ran, failures, names_all)
    assert divides in results.failed and not any("later" in name.lower() for name in results.passed)
    assert judged(before, before).known_red_count == failures
    other = judged(red(printed(capture).replace("ivides", "oubles")), before)
    assert not other.passed and other.red == (divides.replace("ivides", "oubles"),)
    assert not judged(red(printed(capture), named=True), before).passed
    assert not judged(red("app.py:1: error: no such name\n" + printed(capture)), before).passed


@pytest.mark.parametrize(
    "capture",
    [
        *("pytest-x", "pytest-collection", "unittest-import", "vitest-import", "jest-import"),
        *("node-import", "go-panic", "go-exit", "go-build", "cargo-abort"),
    ],
)
def test_a_suite_that_did_not_run_whole_is_red_although_it_was_so_before(capture):
    run = red(printed(capture))
    assert not judged(run, run).passed and judged(run, run).unclear
    assert judged(run, run, waive=True).waived == run.check


def test_other_output_is_no_result_and_a_later_failure_is_not_excused():
    assert (
        read_results("Installed 3 packages in 0.31s\n3 files checked in 0.02s\nFAILED to connect\n") is None
    )
    run = red(printed("pytest") + "Found 2 errors in 1 file\n")
    assert not judged(run, run).passed


def test_a_waiver_does_not_cover_a_test_that_passed():
    before = red(printed("pytest-collection"))
    after = red(
        printed("pytest").replace(
            "FAILED tests/test_calc.py::test_divides", "FAILED tests/test_calc.py::test_adds"
        )
    )
    assert not judged(after, before, waive=True).passed


UNLOADED = "=== short test summary info ===\nERROR tests/test_new.py\n1 error in 0.09s\n"
LINTED = "3 passed in 0.09s\nFound 2 errors in 1 file\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (UNLOADED, printed("pytest")),
        (UNLOADED, LINTED),
        ("error: cannot find name", printed("jest")),
        ("error: cannot find name", LINTED),
        (LINTED, "error: line too long"),
    ],
    ids=["test", "later step", "test after a build", "step after a build", "earlier step"],
)
def test_a_waiver_does_not_cover_a_check_that_now_fails_elsewhere(before, after):
    assert judged(red(before), red(before), waive=True).passed
    assert not judged(red(after), red(before), waive=True).passed


@pytest.mark.parametrize("failure", ["  {}: FAIL code 1 (0.5 seconds)\n", "nox > Session {} failed.\n"])
def test_another_of_toxs_environments_is_not_excused(failure):
    before = printed("pytest") + failure.format("py311")
    assert judged(red(before), red(before)).passed
    assert not judged(red(before + failure.format("lint")), red(before)).passed


def test_junit_reports():
    results = read_results("", [(CAPTURES / "junit.xml").read_bytes()])
    assert (results.ran, len(results.failed), results.gap) == (6, 4, "")
    assert "tests.test_calc > test_divides" in results.failed
    for broken in (b"", b"<testsuite><testcase", b"<html/>"):
        assert read_results("", [broken]).gap


MAKEFILE = "PY = python\nall: lint test\nbad: test lint\n"
MAKEFILE += "lint:\n\truff check tests\ntest:\n\t@$(PY) -m pytest\n\t@echo ok\n"
SCRIPTS = {"test": "tsc && npm run unit", "unit": "vitest run", "ci": "npm test && eslint ."}
FILES = {
    "Makefile": MAKEFILE,
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "justfile": "all: lint test\n\nci: test\n    mypy .\n\nlint:\n  ruff check\n\ntest:\n  @pytest\n",
    "ci.sh": "set -e\npytest\nmypy .\n",
}


@pytest.mark.parametrize(
    ("command", "whole"),
    [
        ("uv run pytest -q", True),
        ("cd app && ruff check tests && pytest | tee log", True),
        ("make", True),
        ("npm test", True),
        ("cargo test", True),
        ("pytest && mypy .", False),
        ("pytest unit && pytest e2e", False),
        ("make bad", False),
        ("just", True),
        ("just ci", False),
        ("npm run ci", False),
        ("sh ci.sh", False),
        ("go test -failfast ./...", False),
    ],
)
def test_a_step_after_the_failed_tests_is_unknown(command, whole):
    assert bool(unaccounted(red(printed("pytest"), command), tree(FILES))) != whole


def test_cargo_leaves_later_programs_unrun():
    files = tree({"src/lib.rs": "#[test]", "tests/whole.rs": "#[test] fn whole() {}"})
    assert "--no-fail-fast" in unaccounted(red(printed("cargo"), "cargo test"), files)
    assert not unaccounted(red(printed("cargo-all"), "cargo test --no-fail-fast"), files)


@pytest.mark.parametrize(
    ("command", "build", "goes_on"),
    [("mvn -q test", "pom.xml", "--fail-at-end"), ("./gradlew test", "build.gradle.kts", "--continue")],
)
def test_maven_and_gradle_leave_later_modules_unrun(command, build, goes_on):
    one, several = tree({build: ""}), tree({build: "", f"a/{build}": "", f"b/{build}": ""})
    assert not unaccounted(red(printed("pytest"), command), one)
    assert goes_on in unaccounted(red(printed("pytest"), command), several)
    assert not unaccounted(red(printed("pytest"), f"{command} {goes_on}"), several)


def test_what_was_asked_for_is_kept_out_of_the_tail_and_the_persons_options_win():
    assert asking_for_names({"PYTEST_ADDOPTS": "-ra"})["PYTEST_ADDOPTS"].endswith(" -ra")
    assert "PASS:" not in without_passes(printed("go-v")) and "FAIL: TestDivides" in without_passes(
        printed("go-v")
    )
    assert (
        without_colours("\x1b[1;31mred\x1b[0m\x1b[2K \x1b]8;;file:///a\x07link\x1b]8;;\x1b\\\x1b(B")
        == "red link"
    )


def named(*tests):
    return Results(passed=list(tests), ran=len(tests))


A, B = "tests/test_a.py::test_one", "tests/test_b.py::test_two"
NARROWED = patch(tox_ini=("pytest tests", "pytest tests/test_a.py"))
ONE = "def test_one():\n    assert one()\n"


@pytest.mark.parametrize(
    ("before", "after", "diff", "evidence"),
    [
        (named(A, B), named(A), NARROWED, B),
        (named(A, B), named(A, "tests/test_a.py::test_new"), NARROWED, B),
        (named(A), None, NARROWED, A),
        (
            named("p > TestA", "p > TestB/x"),
            named("p > TestA"),
            patch(b_test_go=("", "//go:build slow")),
            "p > TestB/x",
        ),
        (named(A + "[1]", A + "[2]"), named(A + "[1]"), NARROWED, A + "[2]"),
        (Results(ran=5), Results(ran=3), NARROWED, "5 ran before, and 3 now"),
        (
            Results(ran=2, files=["a.test.js", "b.test.js"]),
            Results(ran=2, files=["a.test.js"]),
            NARROWED,
            "b.test.js",
        ),
        (named(A, B), named(A, "tests/test_c.py::TestC::test_two"), "", None),
        (named(A + "[1]"), named(A + "[one]"), "", None),
        (named(A + "[xml]", A + "[csv]"), named(A + "[csv]"), patch(app_py=("def xml(): ...", "")), None),
        (
            named(A),
            named(A + "_thing"),
            patch(tests__test_a_py=(ONE, ONE.replace("one():", "one_thing():"))),
            None,
        ),
        (named(A, B), named(B), patch(tests__test_a_py=(ONE, ""), app_py=("def one(): ...", "")), None),
        (Results(ran=2), Results(ran=1), patch(tests__test_a_py=(ONE, "")), None),
        (Results(failed=[A + "\t(n=1)", A + "\t(n=2)"], ran=1), named(A), "", None),
    ],
)
def test_a_test_that_no_longer_runs(before, after, diff, evidence):
    assert [found.evidence for found in vanished("t", before, after, diff, Asked(""))] == (
        [evidence] if evidence else []
    )


def test_a_check_that_was_made_to_pass_over_its_failures():
    before = red(printed("pytest"))
    after = Run(before.check, True, "", before.results)
    assert [
        found.rule for found in rules.on_results(Checked(True, "c"), [before], [after], "", Asked(""))
    ] == ["check-silenced"]


def test_which_files_are_put_back_for_the_proof():
    old = {"tests/test_a.py": "", "a.snap": "", "app.py": "", "pyproject.toml": "", "Makefile": "cc a.c"}
    new = old | {"tests/test_new.py": "", "conftest.py": "", "Makefile": "cc -O2 a.c"}
    failed, floor = red(printed("pytest")), Run(Check("t"), False, "", named(A))
    honest, loosened = "[project]\ndependencies = ['x']", "[tool.coverage.report]\nfail_under = 1"

    def put_back(pyproject, run):
        return proof.to_put_back(list(new), tree(old), tree(new | {"pyproject.toml": pyproject}), [run])

    assert put_back(honest, failed) == ["tests/test_a.py", "a.snap", "conftest.py"]
    assert put_back(loosened, floor) == ["pyproject.toml", "conftest.py"]


def test_only_what_was_red_before_counts_against_the_proof():
    def run(*failed):
        return [Run(Check("t"), not failed, "", Results(failed=list(failed), ran=9))]

    assert proof.still_red(run(A), run(), run(A, B)) == [A]
    assert proof.still_red(run(A), run(), run(B)) == []
    assert proof.still_red(run(A), run(), [Run(Check("t"), False)]) == ["t"]


def test_a_red_test_that_no_longer_runs_is_no_proof():
    before, ignored = red(printed("cargo")), named("src/lib.rs > tests::adds")
    unrun = proof.unrun([before], [Run(before.check, True, "", ignored)])
    assert unrun == ["src/lib.rs > tests::divides"]
    assert not proof.unrun([before], [Run(before.check, True, "", named(*unrun))])
    was = Checked(True, "a", known_red_count=1)
    assert gate_evidence(was, Checked(True, "b", unrun=tuple(unrun)), None)[0] == "UNPROVEN"
    assert gate_evidence(was, Checked(True, "b"), None)[0] == "OURS"
