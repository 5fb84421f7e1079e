"""A workspace that the shell tool left behind runs as it is."""

import json

import pytest

from pm import money
from pm.book.reader import read_book
from pm.ledger import LEDGER
from tests.standing import ending, loop

CHARTER = """# Charter
Some prose about who we are.
## Dials
- paused: no
- night_orders_per_night: 2   # in total
- planner_model: a-small-one
### Budget
- cost_cap_per_week_usd: 20
- plan_weekly_usd_equivalent:  # left blank
"""
LOOPS = """# Loops
## L-01 — Backlog
- status: active (since February)
- goal: Close one item.
- cadence: every-2nd-night
- budget_per_iteration_usd: 6
- budget_loop_total_usd: 20
- review_by: 2027-06-01
- scope: the top item of the backlog,
  and nothing under it.
- if_blocked (no access): say so.
- morning: merge it yourself.

## L-02 — Digest
- status: draft
- goal: Read <a forum>.
- review_by: <a date some weeks out>
"""


def row(date, usd, finished="03:00:00"):
    fields = {"date": date, "cost_usd": usd, "secs": 60, "status": "ok", "finished": f"{date} {finished}"}
    return json.dumps(fields | {"model": "sonnet"}) + "\n"


@pytest.fixture
def old(calendar):
    calendar.workspace.charter.write_text(CHARTER)
    calendar.loops(LOOPS)
    (calendar.workspace.nights / "loops").mkdir(parents=True)
    (calendar.workspace.root / LEDGER).parent.mkdir(parents=True)
    return calendar


def spent(calendar):
    calendar.agenda()
    return money.caps(calendar.logbook, read_book(calendar.workspace).charter, calendar.date)[1].spent_usd


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_dated_sections_are_past_iterations(old, night, end):
    notes = "## 2027-02-20\nprogress: no\n\n## 2027-02-28 (late)\nDid a.\nnext: item b,\n  then c\n"
    (old.workspace.nights / "loops/L-01.md").write_bytes(b"\xef\xbb\xbf" + notes.replace("\n", end).encode())
    assert old.reasons() == {"L-01": "not-due", "L-02": "draft"}
    old.night()
    prompt = night("tonight", "--prompt", "L-01")
    assert "iteration 3 of at most 3" in prompt and "next: item b, then c" in prompt
    assert "the top item of the backlog, and nothing under it." in prompt
    old.night(lambda key: ending(usd=2))
    assert "3 iterations of 3; $2.00 of $20.00 spent, and 2 of unknown cost" in night("loop", "list")
    assert old.reasons()["L-01"] == "spent"


def test_a_loop_that_was_parked_there_is_parked_here(old):
    old.loops(loop("L-01"))
    (old.workspace.nights / "loops/L-01.md").write_text(
        "## 2027-02-01\nprogress: no\n## 2027-02-02\nprogress: no"
    )
    assert not old.night() and [decision.job for decision in old.decisions()] == ["L-01"]


def test_the_ledger_counts_once_and_so_do_later_rows(old, night):
    ledger = old.workspace.root / LEDGER
    rows = row("2027-01-05", 99) + row("2027-02-27", 4) * 2
    ledger.write_text(rows)
    assert (spent(old), spent(old)) == (8, 8)
    ledger.write_bytes(b"\xef\xbb\xbf" + rows.replace("\n", "\r\n").encode())
    assert spent(old) == 8
    ledger.write_text(rows + "\n" + row("2027-02-28", "10.5"))
    assert "$18.50 of the 7-day cap of $20.00" in night("tonight", "--json")["held"]
    ledger.write_text(row("2027-02-28", 1))
    assert spent(old) == 9
    ledger.unlink()
    assert spent(old) == 9


@pytest.mark.parametrize(
    "bad",
    [
        row("2027-02-28", None),
        row("2027-02-28", -5),
        row("2027-02-28", "nan"),
        '{"date":"2027-02-28","co',
        "[]",
    ],
)
def test_a_row_that_cannot_be_read_is_not_zero(old, night, bad):
    ledger = old.workspace.root / LEDGER
    ledger.write_text(row("2027-02-27", 1) + bad)
    [problem] = [each for each in night("tonight", "--json")["problems"] if each["file"] == LEDGER]
    assert problem["line"] == 2 and spent(old) == 16
    ledger.write_text(row("2027-02-27", 1) + row("2027-02-28", 2.25))
    assert spent(old) == 3.25
