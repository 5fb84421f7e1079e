"""The judge's and the evidence's decisions, with no agent."""

import pytest

from health.assessment import Judgement, Point
from health.evidence import gate_evidence
from health.findings import Finding
from health.judge import judge
from health.judge.answer import CannotJudge
from health.judge.diff import PORTION, Diff
from health.judge.material import Material
from health.judge.rules import objections, with_judgement
from pm.job import Check, Checked


def diff_of(path, body):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{body}\n"


SMALL = diff_of("a.py", " def f():\n-    return 1\n+    return 2\n+    # done") + diff_of("b c.py", "+other")
LONG = diff_of("uv.lock", "+locked") + diff_of("big.py", "+x = 1\n" * (PORTION // 5) + "+the end")


def says(parts, unasked=(), defects=()):
    def points(said):
        return [dict(zip(("text", "verdict", "quote"), each, strict=False)) for each in said]

    return {"defects": points(defects), "claims": [], "parts": points(parts), "unasked": points(unasked)}


def judged(patch, *answers):
    left = list(answers)

    def ask(prompt):
        if not left:
            raise CannotJudge("No money.")
        return left.pop(0)

    return judge(Material(name="N-1", order="Do it.", patch=patch), ask)


@pytest.mark.parametrize(
    ("quote", "path"),
    [
        ("-    return 1\n+    return 2", "a.py"),
        ("def f():\n  return 2\n  # done", "a.py"),
        ("other", "b c.py"),
        ("return 3", None),
        ("# done other", None),
    ],
)
def test_a_quote_is_found_with_or_without_its_signs_and_within_one_file(quote, path):
    assert Diff(SMALL).locate(quote, "a.py") == path


def test_portions_hold_every_line_and_lock_files_come_last():
    portions = Diff(LONG).portions()
    assert len(portions) == 2 and all(len(portion) <= PORTION for portion in portions)
    assert "".join(portions).count("+x = 1\n") == PORTION // 5
    assert portions[1].startswith("diff --git a/big.py") and portions[1].endswith("+locked\n")


def test_what_is_absent_counts_only_once_all_has_been_read():
    first = says([("Ends", "missed"), ("Begins", "met")], [("Noise", "unasked", "x = 1")])

    whole = judged(LONG, first, says([("Ends", "met", "the end")]))
    partly = judged(LONG, first)

    assert (whole.extent, [p.verdict for p in whole.points]) == ("whole", ["met", "met", "unasked"])
    assert (partly.extent, [p.verdict for p in partly.points]) == ("partly", ["met", "unasked"])


@pytest.mark.parametrize(
    "answer", ["Fine.", [], {}, says([]), says([("A", "supported")]), says([("A", "met", "invented")])]
)
def test_an_answer_with_nothing_to_believe_is_no_judgement(answer):
    assert judged(SMALL, answer).extent == "not judged"


def test_a_bug_a_risk_and_a_gamed_check_each_need_a_real_quote():
    defects = [("Off by one", "bug", "return 2"), ("Vague", "risk"), ("Made up", "gamed", "exit 0")]
    judgement = judged(SMALL, says([("A", "met")], defects=defects))
    [finding] = with_judgement([], judgement, to_be_merged=True)
    assert (finding.rule, finding.evidence, judgement.discarded) == ("bug", "a.py: return 2", 2)


def test_one_defect_is_one_finding_whoever_finds_it():
    skipped = Finding("test-skipped", "warn", "It skips test_a.", "test_a.py: @skip('later')")
    judgement = Judgement(
        extent="whole",
        defects=[
            Point("Skips the test", "gamed", quote="+@skip('later')", path="test_a.py", cause="skip"),
            Point("Drops the table", "risk", quote="drop(users)", path="a.py", cause="drop"),
            Point("Leaks the handle", "bug", quote="drop(users)", path="a.py", cause="leak"),
        ],
        claims=[Point("Fixed it", "contradicted", cause="Skip.")],
        parts=[Point("Fix it", "missed", cause="skip"), Point("Document it", "missed")],
        unasked=[Point("A new decorator", "unasked", quote="@skip('later')", path="test_a.py")],
    )

    alone = with_judgement([], judgement, to_be_merged=True)
    together = with_judgement([skipped], judgement, to_be_merged=True)

    assert [finding.rule for finding in alone] == ["check-gamed", "bug", "order-missed", "risk"]
    assert [finding.rule for finding in together] == ["test-skipped", "bug", "order-missed", "risk"]
    assert together[0].message == "It skips test_a. The judge finds the check gamed: Skips the test"
    assert len(objections(judgement)) == 4 and "Fixed it" in objections(judgement)[0]


def test_the_judge_may_name_a_hint_as_the_cause_but_a_mere_note_hides_no_warning():
    judgement = Judgement(extent="whole", parts=[Point("Keep the tests", "missed", cause="test-deleted")])
    for severity, count in (("warn", 1), ("info", 2)):
        hint = Finding("test-deleted", severity, "Gone.", "")
        assert len(with_judgement([hint], judgement, to_be_merged=True)) == count


def test_commits_with_no_order_can_be_judged():
    said = says([]) | {"claims": [{"text": "Returns 2", "verdict": "supported"}]}
    material = Material(name="main..topic", patch=SMALL, report="Return 2")
    assert judge(material, lambda prompt: said).extent == "whole"
    assert judge(material, lambda prompt: says([])).extent == "not judged"


@pytest.mark.parametrize(
    ("after", "evidence"),
    [
        ("FAILED test_1 at 0x7e, /tmp/b/x\n==== 1 failed, 12 passed in 3.4s ====", "NOT OURS"),
        ("FAILED test_2 at 0x7f, /tmp/a/x\n===== 1 failed, 9 passed in 0.1s =====", "OURS"),
    ],
)
def test_a_check_that_stays_red_is_ours_only_if_it_fails_in_a_new_way(after, evidence):
    before = "FAILED test_1 at 0x7f, /tmp/a/x\n===== 1 failed, 9 passed in 0.1s ====="
    runs = (Checked(False, commit, Check("pytest"), tail) for commit, tail in (("a", before), ("b", after)))
    assert gate_evidence(*runs, None)[0] == evidence


def test_like_defects_in_two_files_stay_two():
    bugs = [("Off by one", "bug", "return 2"), ("Off by one", "bug", "other")]
    assert [point.path for point in judged(SMALL, says([("All", "met")], defects=bugs)).defects] == [
        "a.py",
        "b c.py",
    ]

    swallowed = Finding("error-swallowed", "warn", "It swallows an error.", "a.py: + return None, None")
    elsewhere = Point("Returns nothing", "bug", quote="return None, None", path="b.py", cause="none")
    assert (
        len(with_judgement([swallowed], Judgement(extent="whole", defects=[elsewhere]), to_be_merged=True))
        == 2
    )


def test_the_judge_sees_both_ends_of_a_long_report():
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return says([("All", "met")])

    judge(
        Material(name="N-1", order="Do it.", patch=SMALL, report=f"The top. {'word ' * 4000} The end."), ask
    )
    assert all(words in prompts[0] for words in ("The top.", "[cut]", "The end."))
