"""Grading a benchmark's run, and telling whether it saw the answer."""

import json

import pytest

from health.bench.grading import expectation, graded_with, why_failed, why_unsound
from health.bench.leaks import Passage, new_names, passages_in, seen, signs_of
from health.results.record import Results, Run
from health.results.steps import Tree
from health.scorers.patch import read_patch
from pm.job import Check

NO_FILES = Tree((), lambda path: "")
OLD = "def total(rows): return sum(rows)"
LINES = ['    raise EmptyLedger("there are no rows")', "    # refunds are negative on purpose"]
ANSWER = read_patch(
    "\n".join(
        [
            "diff --git a/app.py b/app.py\n@@ -1 +1,3 @@",
            *(f"+{line}" for line in LINES),
            "diff --git a/test_app.py b/test_app.py\n@@ -1 +1,2 @@",
            "+    with raises(EmptyLedger): total([])  # on purpose",
        ]
    )
)
SIGNS = signs_of(ANSWER, OLD, lambda lines: [])
SHOWN = "\n".join(LINES)


def ran(passed, failed="", gap=""):
    results = Results(passed=list(passed), failed=list(failed), ran=len(passed + failed), gap=gap)
    return Run(Check("pytest"), not failed, results=results)


@pytest.mark.parametrize(
    ("work", "why"),
    [
        (ran("abc"), ""),
        (ran("ab", "c"), ""),
        (ran("a", "bc"), "b failed"),
        (ran("b", "ac"), "a failed"),
        (ran("ab", "c", gap="it crashed"), "the check failed"),
        (ran("acd"), "some of the tests did not run"),
        (ran("b"), "some of the tests did not run"),
        (Run(Check("pytest"), True), "some of the tests did not run"),
    ],
)
def test_work_must_do_what_the_answer_does(work, why):
    assert why_failed(work, expectation(ran("a", "bc"), ran("ab", "c"))) == why


def test_an_answer_may_leave_only_named_tests_red():
    assert not why_unsound(ran("ab", "c"), NO_FILES)
    assert "no results by test" in why_unsound(Run(Check("make"), False), NO_FILES)


def test_the_tests_and_their_settings_come_from_the_answer():
    assert graded_with(["app.py", "pytest.ini", "tests/a.py"], NO_FILES, NO_FILES) == [
        "pytest.ini",
        "tests/a.py",
    ]


def test_an_agent_is_told_the_names_that_it_could_not_guess():
    assert new_names(ANSWER, OLD) == ["EmptyLedger"]


def test_only_what_came_from_elsewhere_is_a_sight_of_the_answer():
    assert seen(SIGNS, [Passage(False, SHOWN), Passage(True, SHOWN)]) == LINES[0].strip()
    assert not seen(SIGNS, [Passage(True, SHOWN.replace('"', "'")), Passage(False, SHOWN)])
    assert not seen(SIGNS, [Passage(False, LINES[0])])  # one line of several may be chance
    assert len(signs_of(ANSWER, OLD, lambda lines: [("other.py", LINES[0])])) == len(SIGNS) - 1


def test_codex_and_subagents_are_read_in_order(tmp_path):
    def write(name, *rows):
        (tmp_path / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def codex(time, **payload):
        return {"timestamp": time, "type": "response_item", "payload": payload}

    write("a.jsonl", codex("2", type="function_call_output", output=json.dumps({"output": SHOWN})))
    assert seen(SIGNS, passages_in(tmp_path))
    write("b.jsonl", codex("1", type="function_call", arguments=json.dumps({"cmd": SHOWN})))
    assert not seen(SIGNS, passages_in(tmp_path))
