from datetime import date

import pytest

from pm.book.schema import Cadence

LOOP = """\
# Loops

Some words: about loops.

## L-01 — Shrink the skipped tests
- status: trial (first run watched)   # draft | trial
- goal: Make one skipped test
  run and pass.
- cadence: every-2nd-night # nightly | weekly
- budget_per_iteration_usd: 6
- budget_loop_total_usd: $45
- review_by: 2027-01-31
- scope: Tests only. Writes
  ONLY: `tests/**`.
- definition_of_done_per_iteration: One more test passes.
- if_blocked (no fixture, say): Stop.
- Check: `pytest -q`

Start with the oldest.
"""


def test_a_loop(read):
    book = read(loops=LOOP)
    (loop,) = book.loops
    order = loop.order
    assert book.problems == ()
    assert (order.key, order.title, order.line, order.fault) == ("L-01", "Shrink the skipped tests", 5, "")
    assert (loop.status, loop.cadence, loop.review_by) == ("trial", Cadence(2), date(2027, 1, 31))
    assert (loop.goal, loop.scope) == (
        "Make one skipped test run and pass.",
        "Tests only. Writes ONLY: `tests/**`.",
    )
    assert (order.budget, loop.budget_loop_total_usd, order.check) == (6, 45, "pytest -q")
    assert (order.definition_of_done, order.if_blocked) == ("One more test passes.", "Stop.")
    assert (order.repo, order.notes) == ("night", "Start with the oldest.")


@pytest.mark.parametrize(
    ("typed", "cadence"),
    [
        ("Nightly", Cadence()),
        ("weekly", Cadence(7)),
        ("every 3 nights", Cadence(3)),
        ("Mon, Thursdays and sat", Cadence(weekdays=(0, 3, 5))),
        ("every-friday", Cadence(weekdays=(4,))),
        ("fri-mon", Cadence(weekdays=(0, 4, 5, 6))),
    ],
)
def test_cadences(read, typed, cadence):
    assert read(loops=LOOP.replace("every-2nd-night", typed)).loops[0].cadence == cadence


@pytest.mark.parametrize(
    ("old", "new", "severity", "says"),
    [
        ("- review_by: 2027-01-31\n", "", "warning", "review_by"),
        ("2027-01-31", "<next revisit>", "warning", "placeholder"),
        ("2027-01-31", "01/02/2027", "error", "year first"),
        ("every-2nd-night", "every-0th-night", "error", "nightly"),
        ("trial (", "tiral (", "error", "Choose one"),
        ("budget_loop_total_usd", "budget_total_usd", "error", "budget_loop_total_usd"),
    ],
)
def test_faults(read, old, new, severity, says):
    book = read(loops=LOOP.replace(old, new))
    assert says in book.loops[0].order.fault
    assert [problem.severity for problem in book.problems] == [severity]


def test_a_draft_may_be_unfinished(read):
    book = read(
        loops="## L-02 — <title>\n- status: draft\n- review_by: <date>\n- budget_loop_total_usd: tbd\n"
    )
    assert (book.loops[0].status, book.problems) == ("draft", ())


def test_an_id_is_used_once_in_the_whole_book(read):
    assert "loop on line 5" in read(loops=LOOP + LOOP).loops[1].order.fault
    assert "ORDERS.md" in read(orders="- [x] L-01 Old", loops=LOOP).loops[0].order.fault


def test_too_many_live_loops_warn(read):
    book = read("- wip_limit: 1", loops=LOOP + LOOP.replace("L-01", "L-02"))
    assert [(problem.severity, "wip_limit" in problem.message) for problem in book.problems] == [
        ("warning", True)
    ]


def test_a_workspace_from_loops_reads_with_no_error(read):
    book = read(
        "# Terms\n\n<say when you are around>\n\n## Settings\n"
        "- meeting_cadence: when I appear; short, a\n  few minutes\n"
        "- weekly_review_day: Friday\n- venture_hours_per_week: **0**\n- shadow_rate_usd_per_hour: <rate>\n"
        "- runway_guard: watch the bills\n- paused: no\n\n## Money\n## (from the ledger)\n"
        "- agent: codex   # or claude\n"
        "- plan_weekly_usd_equivalent:   # later\n\n## Lanes\n- **Night lane: always.** On mains.\n"
        "- **Loops:** a loop is a standing order\n- min_battery 30% is the floor\n\n"
        "Never allowed:\n- a push\n",
        "# Orders\n\n`loops: off` under Tonight skips them.\n\n## Tonight\n",
        LOOP
        + "- ratified: <date> (cheap)\n- stop: review_by\n- hang-dry: read it\n- hand-off: at the standup\n",
    )
    assert {problem.severity for problem in book.problems} == {"warning"}
    assert (book.charter.agent, book.loops[0].order.fault, book.loops_off) == ("codex", "", False)
