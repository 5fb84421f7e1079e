import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from pm.book.arithmetic import monthly
from pm.book.schema import Charter
from pm.templates import render


def test_the_reference_page_has_not_drifted():
    page = Path(__file__).parents[3] / "docs/book.md"
    assert page.read_text(encoding="utf-8") == render("book.md"), "python -m pm.templates > docs/book.md"


def test_a_fresh_book_states_the_defaults_and_has_nothing_to_run(read):
    book = read(*map(render, ("CHARTER.md", "ORDERS.md", "LOOPS.md")))
    assert (book.problems, book.orders, book.loops) == ((), (), ())
    assert replace(book.charter, repos=(), prose="") == Charter()
    assert book.charter.prose.startswith("Prefer")


def test_the_examples_work_when_they_are_taken_out_of_their_comments(read):
    charter = re.sub(r"(?m)^# (?=\w+: )", "", render("CHARTER.md"))
    order = re.search(r"- \[ \].*?\n\n", render("ORDERS.md"), re.DOTALL)[0]
    loop = re.sub("<!--|-->", "", render("LOOPS.md")).replace("<YYYY-MM-DD>", "2027-01-31")
    book = read(charter, order, loop)
    assert (book.problems, book.orders[0].fault, book.loops[0].order.fault) == ((), "", "")
    assert book.charter.hours and book.charter.network and book.charter.model and book.charter.deny_read


@pytest.mark.parametrize(
    ("night", "week", "month", "most", "full", "bound_by"),
    [
        (15, 45, 120, 120, 8, "monthly_cost_cap_usd"),
        (15, 20, 500, 100, 5, "cost_cap_rolling_7day_usd"),
        (0.1, 45, 120, 3.1, 31, "cost_cap_per_night_usd"),
        (0, 45, 120, 0, 0, "cost_cap_per_night_usd"),
    ],
)
def test_the_monthly_arithmetic(night, week, month, most, full, bound_by):
    found = monthly(
        Charter(cost_cap_per_night_usd=night, cost_cap_rolling_7day_usd=week, monthly_cost_cap_usd=month)
    )
    assert (found.most_usd, found.full_nights, found.bound_by) == (pytest.approx(most), full, bound_by)
