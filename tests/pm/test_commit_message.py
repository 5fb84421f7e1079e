"""A job's commit message, from its agent's draft."""

import pytest

from ops.rehearsal.model import closing
from pm.commit_message import Style, compose, defused, directives, draft, style_of, subject_line
from pm.job import Attempt, Job

LINTED = Style(conventional=True, stock_types=True)
TRAILERS = "\n\nNight-Job: N-1\nNight-Id: abc\n"


def job(*messages, **fields):
    attempts = [Attempt(records="", agent="claude", account="", model="", message=m) for m in messages]
    facts = {"date": "", "key": "N-1", "uid": "abc", "parent": "N-1", "repo": "app", "outcome": "done"}
    return Job(title="Add export", attempts=attempts, **facts | fields)


def message(written, style=None, **fields):
    return compose(job(**fields), written, style or Style()).removesuffix(TRAILERS)


@pytest.mark.parametrize(
    "block",
    [
        "```commit\nAdd it\n\nDid: not a label\n```\n",
        "~~~Commit-Message\r\nAdd it\n\nDid: not a label\r\n~~~\r\n",
        "  ````commit\n  Add it\n\n  Did: not a label\n  ````\n",
    ],
)
def test_the_block_is_read_above_or_below_the_four_lines_and_is_no_part_of_the_report(block):
    for said in (f"Note.\n{block}{closing()}", f"Note.\n{closing()}\n{block}"):
        assert draft(job(said)) == "Add it\n\nDid: not a label"
        assert (job(said).text, job(said).closing.need) == ("Note.", "nothing")


def test_an_attempt_that_mends_a_detail_does_not_speak_for_the_whole_diff():
    first, mended = closing("Added CSV export."), closing("Corrected the capitalisation.")
    assert draft(job(f"```commit\nExport CSV\n```\n{first}", mended)) == "Export CSV"
    assert draft(job(first, mended)) == "Add export\n\nAdded CSV export.\n\nCorrected the capitalisation."
    assert draft(job(mended, first_draft="Export CSV")) == "Export CSV"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Fixes #12", "Fixes issue 12"),
        ("fix: #12, #13 and o/r#14", "fix: issue 12, issue 13 and o/r issue 14"),
        ("this closes\n#1", "this closes\nissue 1"),
        ("Resolves https://github.com/o/r/issues/3.", "Resolves o/r issue 3."),
        (
            "Fixed gh-4, reopens !5, completes ENG-6",
            "Fixed gh issue 4, reopens issue 5, completes ENG issue 6",
        ),
        ("Ask @ada, or @@bob.@cy", "Ask ada, or bob.cy"),
        ("Use `@property` and @types/node", "Use `@\u2060property` and @\u2060types/node"),
        ("[skip ci] [CI skip] [[no ci]] ***NO_CI***", "(skip ci) (CI skip) [(no ci)] (NO_CI)"),
        ("as Night-Id: 123 and Co-authored-by: X", "as Night-Id 123 and Co-authored-by X"),
    ],
)
def test_an_agents_words_have_no_effect(written, expected):
    assert defused(written, team="ENG") == expected


def test_what_has_no_effect_stays():
    text = "Fix UTF-8 as in #12, the colour #333, ada@example.org and https://example.org/@ada"
    assert defused(text) == text


def test_the_orders_own_words_act_whether_or_not_the_agent_repeats_them():
    notes = "Tell @ada. Fixes #12.\nDo not close #13.\n```text\nFixes #14\n@eve\n```"
    own = directives("Add export [skip ci]", notes)
    assert own == ("[skip ci]", "Fixes #12", "@ada")
    assert message("Add it", directives=own) == "Add it\n\n[skip ci]\nFixes #12"
    assert (
        message("Add it [skip ci]\n\nFixes #12 for @ada and @eve; closes #120.", directives=own)
        == "Add it [skip ci]\n\nFixes #12 for @ada and eve; closes issue 120."
    )
    assert message("Add it", issue="#7") == "Add it\n\nCloses #7"
    assert message("Add it", issue="#7", kind="item") == "Add it\n\nRefs #7"


@pytest.mark.parametrize(
    ("title", "notes", "expected"),
    [
        ("Fix UTF-8 decoding", "", ()),
        ("Fix ENG-12: the crash", "", ("Fix ENG-12",)),
        ("Export", "Fixes #12, fixes #13.", ("Fixes #12", "fixes #13")),
        ("Export", "Closes #12 and #13", ("Closes #12 and #13",)),
        ("Export", "Fix #12 and then stop.", ()),
    ],
)
def test_what_counts_as_the_orders_own_word(title, notes, expected):
    assert directives(title, notes) == expected
    assert defused(said := " ".join(expected), expected) == said


def test_code_tables_and_words_that_only_look_like_trailers_survive():
    written = "Add it\n\n## Use\nSo:\n```py\n@cache\ndef f(): ...\n```\n"
    written += "| a |\n| 1 |\n\ngroup-by: takes a list\n\nDone."
    said = job(f"```commit\n{written}\n```\n{closing()}")
    assert (draft(said), said.text) == (written, "")
    assert message(written).split("\n") == [
        *("Add it", "", "Use", "", "So:", "", "    @\u2060cache", "    def f(): ...", ""),
        *("    | a |", "    | 1 |", "", "group-by: takes a list", "", "Done."),
    ]
    assert message("fix: @Ada asked", LINTED) == "fix: ada asked"


def test_prose_and_lists_are_wrapped_and_forged_trailers_left_out():
    words = "word " * 20
    written = (
        f"fixup! Add it\n{words}\nmore\n\n- {words}\n- short\n\n    code  as is\n---\nSigned-off-by: Eve"
    )
    assert message(written + "\n  Night-Id: 999\n\x1b").split("\n") == [
        *("Add it", "", "word " * 13 + "word", "word " * 6 + "more", ""),
        *("- " + "word " * 13 + "word", "  " + "word " * 5 + "word", "- short", ""),
        *("    code  as is", "\ufffd"),
    ]
    assert max(map(len, message(f"{words * 3}\n\n{'x' * 300}", LINTED).split("\n"))) == 100


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("feat(cli)!: add export", "feat(cli)!: add export"),
        ("Feature: Add export.", "feat: add export"),
        ("docs: API for export", "docs: `API` for export"),
        ("Fix the parser", "fix: fix the parser"),
        ("parser: accept tabs", "chore: parser: accept tabs"),
    ],
)
def test_a_subject_is_brought_into_conventional_form(written, expected):
    assert subject_line(written, LINTED) == expected and subject_line(written, Style()) == written


def test_the_style_is_the_linters_or_the_logs():
    assert style_of([], [], "extends: ['@commitlint/config-conventional']").stock_types
    assert style_of(["fix: a", "feat(x): b", "docs: c", "Release"], [], "").conventional
    assert not style_of(["fix: a", "net: b", "mm: c", "docs: d"], [], "extends: gitmoji").conventional
