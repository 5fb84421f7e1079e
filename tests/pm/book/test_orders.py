import subprocess

import pytest

from graph import checklist
from pm.book.orders import with_fields
from pm.book.source import Source

FIELDS = "  - Definition of done: It works.\n  - Out of scope: The rest.\n  - If blocked: Stop.\n"
DEFAULTS = "---\ndefinition_of_done: It works.\nOut of scope: The rest.\nif-blocked: Stop.\n---\n"
TWO_REPOS = "- repos: ../app, ../web\n- accounts: work"


def severities(book):
    return [problem.severity for problem in book.problems]


@pytest.mark.parametrize(
    "typed",
    [
        "## Tonight\n\n- [ ] N-1 Fix it\n" + FIELDS + "  - Check: `pytest -k 'a #b'` # fast\n",
        "\ufeff# Tonight\r\n* [ ] **N-1** Fix it\r\n    **definition_of_done:** It\r\n      works.\r\n"
        "    **OUT OF SCOPE**: The rest.\r\n    if-blocked: Stop.\r\n    check: pytest -k 'a #b'\r\n",
        DEFAULTS + "1. [ ] N-1: Fix it\n   + Check:\n     ```sh\n     pytest -k 'a #b'\n     ```\n",
    ],
)
def test_an_order_as_people_type_it(read, typed):
    book = read(orders=typed)
    (order,) = book.orders
    assert book.problems == ()
    assert (order.key, order.title, order.repo, order.lane, order.fault) == (
        "N-1",
        "Fix it",
        "night",
        "night",
        "",
    )
    assert (order.definition_of_done, order.out_of_scope, order.if_blocked) == (
        "It works.",
        "The rest.",
        "Stop.",
    )
    assert (order.check, order.notes) == ("pytest -k 'a #b'", "")


def test_every_optional_field(read):
    book = read(
        TWO_REPOS,
        "- [ ] N-2 (needs: N-1) Use it\n"
        + FIELDS
        + "  - Repo: APP\n  - Dir: `src/my lib`\n  - Changes: none\n"
        "  - After: N-0, N-5\n  - Budget: $2.50\n  - Attempts: 3\n  - Model: opus\n  - Effort: High\n"
        "  - Agent: codex\n  - Account: work\n  - Role: scout\n  - Review: yes\n  - Network: a.example.com\n"
        "  - Frozen: tests/**, *.{lock,sum}\n  - Mutex:\n    - db\n    - the port\n  - Plan: docs/PLAN.md\n"
        "  - See issue #4.\n  - [ ] a step\n",
    )
    (order,) = book.orders
    assert book.problems == ()
    assert (order.repo, order.dir, order.changes, order.plan) == ("app", "src/my lib", "none", "docs/PLAN.md")
    assert (order.needs, order.after, order.budget, order.attempts) == (("N-1",), ("N-0", "N-5"), 2.5, 3)
    assert (order.model, order.effort, order.agent, order.account) == ("opus", "high", "codex", "work")
    assert (order.role, order.review, order.network) == ("scout", True, ("a.example.com",))
    assert (order.frozen, order.mutex) == (("tests/**", "*.{lock,sum}"), ("db", "the port"))
    assert order.notes == "- See issue #4.\n- [ ] a step"


def test_a_definition_of_done_may_be_a_list(read):
    for item in ("- ", "- [ ] "):
        book = read(
            orders=DEFAULTS + f"- [ ] N-1 A\n  - Definition of done:\n    {item}the # of x\n    {item}two\n"
        )
        assert [order.definition_of_done for order in book.orders] == ["- the # of x\n- two"]


@pytest.mark.parametrize(
    ("field", "says"),
    [
        ("Budget: lots", "number"),
        ("Budgt: 1", "`budget`"),
        ("Budget $3", "not read"),
        ("Notes:\n    - Budget: 3", "not read"),
        ("Repo: nope", "not in the charter"),
        ("Account: nope", "not in the charter"),
        ("Dir: a/../../b", "`..`"),
        ("Plan: /etc/plan.md", "relative"),
        ("Network: *", "bare"),
        ("Check: `a` and `b`", "one pair"),
        ("If blocked: Go on.", "another value"),
    ],
)
def test_a_wrong_order_is_at_fault_and_the_others_run(read, field, says):
    book = read(orders=f"- [ ] N-1 A\n{FIELDS}  - {field}\n- [ ] N-2 B\n{FIELDS}")
    assert says in book.orders[0].fault
    assert (book.orders[1].fault, severities(book), book.unreadable) == ("", ["error"], False)


def test_what_is_missing_is_a_fault_and_a_warning(read):
    book = read(TWO_REPOS, f"- [ ] N-1 A\n  - Repo: app\n- [ ] N-2 B\n{FIELDS}- [x] N-3 Ticked long ago\n")
    assert "Definition of done" in book.orders[0].fault
    assert "app, web" in book.orders[1].fault
    assert (severities(book), book.orders[2].state) == (["warning", "warning"], "done")


def test_an_unknown_field_warns_and_reaches_the_agent(read):
    book = read(orders=f"- [ ] N-1 A\n{FIELDS}  - Ticket: 12\n")
    assert (severities(book), book.orders[0].fault, book.orders[0].notes) == (["warning"], "", "- Ticket: 12")


def test_an_order_without_a_checkbox_warns(read):
    assert "no checkbox" in read(orders=f"## Tonight\n- N-1 A\n{FIELDS}").problems[0].message


def test_a_wrong_default_stops_every_order(read):
    book = read(orders=f"---\nbudget: -1\n---\n- [ ] N-1 A\n{FIELDS}")
    assert "number" in book.orders[0].fault


def test_duplicate_ids(read):
    book = read(orders=DEFAULTS + "- [ ] N-1 A\n- [ ] n-1 B\n- [x] Sweep\n- [ ] Sweep\n")
    assert [(bool(order.fault), order.state) for order in book.orders] == [(True, "open")] * 2 + [
        (False, "open")
    ]
    assert severities(book) == ["error"]


def test_lanes(read):
    book = read(
        orders=DEFAULTS + "# Orders\n## 🌙 Tonight\n### After the move\n- [ ] N-1 A\n## Today\n- [ ] N-2 B\n"
        "## Backlog\n- [ ] N-3 C\n  - Budget: ?\n## Misc\n- [ ] N-4 D\n"
        "<!--\n- [ ] N-5 E\n-->\n```\n- [ ] N-6 F\n```\n"
    )
    assert [(order.lane, "not under" in order.fault) for order in book.orders] == [
        ("night", False), ("day", False), ("night", True), ("night", True),
    ]  # fmt: skip
    assert book.problems == ()


@pytest.mark.parametrize(
    ("typed", "off"),
    [
        ("## Tonight\nloops: off\n", True),
        ("## Tonight\n- [ ] N-1 A\n- **Loops:** OFF # busy\n", True),
        ("## Tonight\n- [ ] N-1 A\nloops: off\n", True),
        ("## Tonight\n`loops: off`\n", True),
        (
            "`loops: off` under Tonight skips them.\n## Tonight\n<!-- loops: off -->\n## Later\nloops: off",
            False,
        ),
    ],
)
def test_loops_off(read, typed, off):
    book = read(orders=DEFAULTS + typed)
    assert (book.loops_off, book.problems) == (off, ())


def test_keys_are_safe_in_a_ref(read):
    titles = ["1.10 Ten", "#7 Hash", "../x.lock @{a} ~^:?*", "日付を直す", "🎉", "🚀", "é" * 300]
    keys = [
        order.key for order in read(orders=DEFAULTS + "".join(f"- [ ] {title}\n" for title in titles)).orders
    ]
    assert keys[:4] == ["1.10", "7", "x-lock-a", "日付を直す"]
    assert len(set(keys)) == len(titles)
    for key in keys:
        subprocess.run(["git", "check-ref-format", f"refs/heads/night/{key}"], check=True)
        (read.root / key).touch()


def test_a_plan_item_overrides_its_order(read):
    (order,) = read(orders=f"- [ ] N-1 A\n{FIELDS}  - Budget: 4\n  - Check: a\n").orders
    good, bad = checklist.read(
        "- [ ] T1 X\n  - Check: `b`\n  - Files: x.py\n  - Changes: add a parser\n- [ ] T2 Y\n  - Budget: -2\n"
    ).entries
    item = with_fields(order, good, plan := Source("PLAN.md"))
    assert (item.check, item.budget, item.fault, plan.problems) == ("b", 4, "", [])
    item = with_fields(order, bad, plan)
    (problem,) = plan.problems
    assert (problem.file, problem.line, item.fault) == ("PLAN.md", 6, problem.message)


@pytest.mark.parametrize(
    ("line", "severity"),
    [("Check: pytest -q", "error"), ("**Budget:** 2 USD", "error"), ("- Check: that it loads", "warning")],
)
def test_a_limit_indented_under_another_field_is_not_silently_its_text(read, line, severity):
    typed = f"- [ ] N-1 Fix it\n{FIELDS}    {line}\n"
    book = read(orders=typed)
    with_fields(book.orders[0], checklist.read(typed).entries[0], plan := Source("PLAN.md"))
    for (problem,) in (book.problems, plan.problems):
        assert (problem.line, problem.severity) == (5, severity) and "bullet of its own" in problem.message
