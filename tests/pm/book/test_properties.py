"""Seeded: the readers never raise, and the editors only ever insert."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm.book.add_order import add_order
from pm.book.add_to_list import add_repo
from pm.book.charter import parse_charter
from pm.book.dials import specs
from pm.book.draft import Draft
from pm.book.loops import parse_loops
from pm.book.orders import parse_orders
from pm.book.schema import Account, Charter, Loop, Order, Repo, Service
from pm.book.source import Source
from pm.errors import NightError

ROOT = Path("/nowhere/night")
CHARTER = Charter(repos=(Repo(name="app", path=ROOT),))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)

LABELS = [name for record in (Charter, Repo, Service, Account, Order, Loop) for name in specs(record)]
SCRAPS = [
    *re.split(" ", "` ``` \" ' # <!-- --> [ ] { } , : * &a *a ~ ~x .. / - | > $ % \\ \t é ² \u2028"),
    *(" ", "1", "1.10", "22:00", "off", "trial", "app", "x.com", "mon", "2027-01-31", "(needs: N-1)", "a: b"),
]
scraps = st.lists(st.sampled_from(SCRAPS), max_size=4).map("".join)
starts = st.sampled_from(["", "- ", "  - ", "    - ", "  ", "    "])
settings_ = st.builds(
    "{}{}: {}".format, starts, st.sampled_from([*LABELS, "id", "name", *["repos"] * 9]), scraps
)
landmarks = st.sampled_from(["---", "## Tonight", "## L-1 A\n- status: trial", "- [ ] N-1 A", "- [ ] ", ""])
files = st.lists(settings_ | landmarks | scraps, max_size=10).map("\n".join)
endings = st.sampled_from(["\n", "\r\n"])


def only_inserts(before, after):
    kept = next(
        (index for index, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]),
        len(before),
    )
    return after.endswith(before[kept:]) and len(after) > len(before)


@seeded
@given(files)
def test_any_text_is_read_without_raising(body):
    for text in (body, f"---\n{body}\n---", f"- [ ] N-1 A\n{body}", f"## L-1 A\n- status: trial\n{body}"):
        source = Source("file", text)
        parse_charter(source, ROOT)
        orders, _ = parse_orders(source, CHARTER, ROOT)
        orders += [loop.order for loop in parse_loops(source, CHARTER, ROOT, orders)]
        assert all(order.fault or order.repo == "app" for order in orders)
        assert all(1 <= problem.line <= text.count("\n") + 1 for problem in source.problems)


@seeded
@given(files, endings, scraps, scraps, st.sampled_from(["night", "day"]))
def test_an_order_is_added_as_given_or_refused(text, ending, words, command, lane):
    before = Draft("file", text.replace("\n", ending))
    fields = {
        "definition_of_done": f"a{words}a",
        "out_of_scope": "b",
        "if_blocked": "c",
        "check": f"x{command}x",
    }
    try:
        after, _ = add_order(before, CHARTER, "N-9", f"T{words}t", lane, fields)
    except NightError:
        return
    (order,) = (order for order in parse_orders(after.source(), CHARTER, ROOT)[0] if order.key == "N-9")
    assert only_inserts(before.text, after.text)
    assert ({name: getattr(order, name) for name in fields}, order.lane, order.fault) == (fields, lane, "")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeffProse\n- repos:\n  - a: /a",
        "---\nparallel: 1\n---",
        "---\nrepos:  # none yet\nparallel: 1\n---\n",
        "---\nrepos:\n    a:\n        path: /a\n\n# Caps\nparallel: 1\n---\n",
        "---\nrepos:\n- path: /a\nparallel: 1\n---\n",
        "---\nrepos:\n  - /a\n---\n",
        "---\nrepos: [/a]\n---\nProse",
    ],
)
@settings(seeded, max_examples=15)
@given(ending=endings, command=scraps, name=st.sampled_from(["app", "1.10", "off", "path", "name", "é"]))
def test_a_repository_is_added_to_any_style_of_charter(text, ending, command, name):
    before = Draft("file", text.replace("\n", ending))
    repo = Repo(
        name=name, path=Path("/my code/x"), base="1.10", check="make" if "[/a]" in text else f"x{command}x"
    )
    after = add_repo(before, repo, ROOT)
    assert only_inserts(before.text, after.text)
    assert repo in parse_charter(after.source(), ROOT).repos
