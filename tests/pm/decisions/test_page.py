"""DECISIONS.md as the runner writes it and as people then edit it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm.book.draft import Draft
from pm.book.source import Source
from pm.decisions.edit import Editor
from pm.decisions.page import Decision, open_decisions, parse
from pm.text import one_line, printable
from pm.workspace import Workspace

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)
PIECES = [
    "\n",
    "\r\n",
    "- answer: yes",
    "## D-9",
    "```",
    "~~~",
    "<!--",
    "-->",
    "\\",
    "*",
    "_",
    "`",
    " ",
    "---",
]
PIECES += ["word", "é", "\x1b[2J", "status: parked", "&amp;", "[a](b)", "\t", "\u2028", "#", "//"]
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
ASKED = "## D-1 — N-1\n\n- date: 2027-03-10\n- job: N-1\n- question: Which database?\n"


def read(text):
    return parse(Source("pm/DECISIONS.md", text))


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("- answer: Postgres", "Postgres"),
        ("- **Answer:** Postgres, #2 of them", "Postgres, #2 of them"),
        ("* ANSWER : Postgres", "Postgres"),
        ("- answer:Postgres", "Postgres"),
        ("- answer:\nPostgres", "Postgres"),
        ("- answer:\n\nPostgres\n---\n", "Postgres"),
        ("- answer:\n\nAnswer: Postgres", "Postgres"),
        ("- answer: Two things:\n  - port: 5432\n  - no ORM", "Two things:\n- port: 5432\n- no ORM"),
        ("- status: parked\n- answer: Postgres\n\n<!-- a thought -->\n\n# Notes\nMine.", "Postgres"),
        ("- answer:   \n\n", ""),
        ("- answer: \n  ```text \n  One \n  two \n  ``` \n", "One\ntwo"),
    ],
)
def test_an_answer_as_people_type_it(typed, answer):
    [decision] = read(ASKED + typed).decisions
    assert (decision.question, decision.answer) == ("Which database?", answer)
    assert decision.status == ("answered" if answer else "open")


def test_the_entries_of_loops_are_read():
    old = "## D-001 — x\n- status: pending\n- blocks: L-01\n- question: Why?\n- from: a.md\n"
    first, second = read(old + "## D-002 Ship it?\n- status: settled 2026-09-22\n").decisions
    assert (first.id, first.job, first.question, first.status) == ("D-1", "L-01", "Why?", "open")
    assert (second.question, second.status) == ("Ship it?", "settled")


@pytest.mark.parametrize(
    "damage", [b"\xff\xfe", b"\0", b"```\n", b"<!--\n", b"<<<<<<< ours\n", b"x" * 2**21], ids="abcdef"
)
def test_a_damaged_file_is_a_warning(tmp_path, damage):
    workspace = Workspace(tmp_path)
    workspace.decisions.parent.mkdir()
    workspace.decisions.write_bytes(damage + ASKED.encode())
    assert open_decisions(workspace) == []
    page = parse(Source.read(workspace.decisions, tmp_path))
    assert not page.whole and {problem.severity for problem in page.problems} == {"warning"}


@seeded
@given(st.lists(hostile, max_size=6).map("\n".join))
def test_no_text_makes_the_reader_raise(text):
    assert read(ASKED + text.replace("\r", "")).decisions[0].id == "D-1"


@seeded
@given(hostile, hostile, hostile, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_what_is_written_reads_back_and_moves_no_other_byte(question, patch, answer, ending, bom):
    above = bom + (ASKED + "- answer:  \n").replace("\n", ending)
    editor = Editor(Draft("pm/DECISIONS.md", above))
    question, answer = one_line(f"Q {question}"), printable(f"{answer} A").strip()
    editor.add(Decision(id="D-2", date="2027-03-11", job="a_b_", question=question, patch=f"+{patch}."))
    asked = editor.draft.text
    editor.add(Decision(id="D-3", date="2027-03-11", job="N-3", question="Last?"))
    below = editor.draft.text.removeprefix(asked)
    assert [decision.status for decision in editor.page().decisions] == ["open"] * 3

    editor.put("d002", "answer", "A first\nthought")
    decision = editor.put("2", "answer", answer)

    assert (decision.job, decision.question) == ("a_b_", question)
    assert (
        decision.answer.split() == answer.split()
        and decision.patch.split() == printable(f"+{patch}.").split()
    )
    assert asked.startswith(above) and editor.draft.text.startswith(asked.removesuffix(ending))
    assert editor.draft.text.endswith(below) and editor.page().whole
    assert "\n" not in editor.draft.text.replace(ending, "")
