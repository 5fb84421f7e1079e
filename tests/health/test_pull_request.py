from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from health.assessment import Assessment, Judgement, Point
from health.pull_request import inert, parts
from pm.job import Attempt, Check, Checked, Job, Reason
from pm.workspace import Workspace

SECRET = "ghp_" + "a1B2c3" * 6


@pytest.mark.parametrize(
    "said",
    [
        "Fixes #12, (owner/app#3) and GH-4, for @ann/team.",
        "closes https://forge.example/a/b/issues/1 and ENG-12",
        "![x](http://a.example/x) <img src=x> <!-- /night-orders:summary --> &#64;ann",
        "` @ann ``` @bob ` @cy `` #1 \\`@di`",
        "# Title\n\n- [x] @ann",
    ],
)
def test_an_agents_words_make_no_markup_and_name_nobody_outside_code(said):
    opening, line, _ = MarkdownIt().parse(inert(said))
    assert opening.type == "paragraph_open" and {each.type for each in line.children} == {
        "text",
        "code_inline",
    }
    prose = "".join(each.content for each in line.children if each.type == "text")
    assert not any(mark in prose for mark in ("@", "#1", "#3", "://", "GH-", "ENG-"))


def test_ordinary_words_read_as_they_were_and_a_squash_would_obey_none():
    plain = "Added `parse(a, b)` to date_utils.py; it's 2x faster (see `tests/`)."
    assert inert(plain) == plain
    squashed = inert("Fixes #1 `fixes #2` [skip ci] `[ci skip]`").lower()
    assert not any(words in squashed for words in ("fixes #1", "fixes #2", "[skip ci]", "[ci skip]"))


def test_the_evidence_has_the_judges_view_and_no_secret(tmp_path):
    tail = f"{SECRET[10:]}\n{Path.home()}/app: token {SECRET} was refused\n"
    job = Job(date="", key="N-1", parent="N-1", title="", repo="", outcome="unchecked", reason=Reason.BY_HAND)
    job.checks, job.decided = (Check(f"TOKEN={SECRET} make"),), Checked(False, "", tail=tail)
    judged = Judgement(extent="whole", defects=[Point("It leaks.", "bug", f"It prints {SECRET}.")])
    assessed = Assessment(date="", key="", job="", judgement=judged)

    evidence = parts(Workspace(tmp_path), [(job, assessed)], {}, [])["evidence"]

    assert "~/app: token [masked] was refused" in evidence and "Accepted by a person" in evidence
    assert "Judge: 1 bug\n  - **Bug:** It leaks." in evidence and SECRET[10:] not in evidence


def test_the_summary_is_the_commits_account_of_the_whole_diff(tmp_path):
    draft = "Export CSV\n\nPeople asked\nfor it, as @ann did.\n\n- quote commas\n  in names\n- stream rows"
    said = "Trying to: revise\nDid: Corrected a capital.\nDecided: nothing\nNeed from you: nothing"
    job = Job(date="", key="N-1", parent="N-1", title="", repo="", outcome="unchecked", first_draft=draft)
    job.attempts = [Attempt(records="", agent="claude", account="", model="", message=said)]

    def summary():
        return parts(Workspace(tmp_path), [(job, None)], {}, [])["summary"]

    assert summary() == "People asked for it, as `@ann` did.\n\n- quote commas in names\n- stream rows"
    job.reworded = "Export CSV\n\nIn my words.\n\nCloses #1\n\nSigned-off-by: Ann <ann@example.org>"
    assert summary() == "In my words."
    job.reworded = "Export CSV"
    assert summary() == "Corrected a capital."
