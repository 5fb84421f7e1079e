import pytest

from graph import checklist

DEFAULTS = "---\nDefinition of done: It works.\nOut of scope: The rest.\nIf blocked: Stop.\n---\n"


@pytest.fixture
def orders(read):
    def orders(text):
        book = read(orders=DEFAULTS + text)
        assert book.problems == ()
        return {order.key: order for order in book.orders}

    return orders


@pytest.mark.parametrize(
    "needs",
    [
        "\n  - Needs: [[N-1]], [[N-2]]",
        " (needs: [[N-1]] [[ORDERS#N-2|the second]])",
        "\n  - Needs: [[N-1 One]] and [N-2](#n-2)",
        "\n  - Needs: [N-1, N-2]",
        "\n  - Needs:\n    - [[N-1]]\n    - [[N-2]]",
    ],
)
def test_a_link_names_an_order(orders, needs):
    third = orders(f"- [ ] N-1 One\n- [ ] N-2 Two\n- [ ] N-3 Three{needs}\n")["N-3"]
    assert (third.title, third.needs) == ("Three", ("N-1", "N-2"))


def test_percent_comments_hide_orders_fields_and_dials_but_no_part_of_a_command(read, orders):
    found = orders(
        "%%\n- [ ] N-1 Hidden\n\n%%\n- [ ] N-2 Shown %% isn't it %%\n  %% - Budget: 9 %%\n"
        "  - Check: printf 'a %% b %%' ${x%%.*} ${y%%.*} %% why %%\n%% - [ ] N-3 Hidden %%\n"
        "- [ ] N-4 Code\n  - Check: `echo %% a %%`\n"
    )
    assert [(o.key, o.title, o.budget, o.check, o.notes) for o in found.values()] == [
        ("N-2", "Shown", None, "printf 'a %% b %%' ${x%%.*} ${y%%.*}", ""),
        ("N-4", "Code", None, "echo %% a %%", ""),
    ]
    charter = read("Be brief. %% a secret\n- parallel: 7\n%%\n").charter
    assert (charter.parallel, charter.prose) == (2, "Be brief.")
    unclosed = read(orders=DEFAULTS + "%% later\n- [ ] N-1 One\n")
    assert not unclosed.orders and "End it with %%" in unclosed.problems[0].message


@pytest.mark.parametrize(
    "line",
    [
        "- [ ] ~~N-2 Two~~",
        "- [ ] N-2 ~~Two~~ (not now)",
        "- [ ] **~~N-2 Two~~**",
        "~~- [ ] N-2 Two~~",
        "- ~~[ ] N-2 Two~~",
        "- [ ] N-2 — ~~Two~~",
        "- [ ] N-2 (needs: N-1) ~~Two~~",
        "- [ ] <s>N-2 Two</s>",
        "- [ ] ~N-2 Two~",
    ],
)
def test_a_struck_order_is_dropped_with_its_fields(orders, line):
    found = orders(f"- [ ] N-1 One\n{line}\n  - Check: false\n")
    assert (found["N-1"].check, found["N-2"].state) == ("", "dropped")


def test_a_partly_struck_order_draws_a_warning_and_a_struck_loop_is_parked(read):
    loop = "## ~~L-1 Tidy~~\n- status: active\n- goal: Tidy.\n- review_by: 2030-01-01\n"
    book = read(orders=DEFAULTS + "- [ ] N-1 ~~Remove~~ Mend it\n", loops=loop)
    assert (book.orders[0].state, book.loops[0].status) == ("open", "parked")
    assert "struck through" in book.problems[0].message


@pytest.mark.parametrize("form", ["**{}**", "__{}:__", "{}:", "**🌙 {}**"])
def test_a_line_that_says_when_is_a_heading(orders, form):
    sections = (
        f"{form.format(when)}\n- [ ] N-{n} It\n" for n, when in enumerate(["Tonight", "Backlog", "Today"])
    )
    found = orders("# Orders\n" + "".join(sections) + "\n**Next week**\n- [ ] N-3 It\n").values()
    assert [order.lane if not order.fault else None for order in found] == ["night", None, "day", None]


def test_a_wrapped_word_is_no_heading(orders):
    found = orders("- [ ] N-1 Mend it\nlater\n\nDone:\n\n- [ ] N-2 Two\n")
    assert [order.fault for order in found.values()] == ["", ""]


@pytest.mark.parametrize(
    "label",
    [
        "\u200bCheck:",
        "\u200dCheck\u2060:",
        "\x1b[1;32mCheck:\x1b[0m",
        '<span style="color:red">Check:</span>',
        "\u202aCheck:\u202c",
        "\u2066\ufe0fCheck:",
        "\x1b[38:5:1mCheck:\x1b(B\x1b[m",
        "==Check:==",
        "<u>Check</u>:",
    ],
)
def test_what_cannot_be_seen_hides_no_label(read, orders, label):
    assert orders(f"\u200b- [ ] \u200bN-1 One\n  - {label} make\n")["N-1"].check == "make"
    assert read(f"- {label.replace('Check', 'paused')} yes\n").charter.paused


def test_a_tick_keeps_what_cannot_be_seen():
    text = "\u200b%% [ ] %%- \x1b[1m[ ]\x1b[0m One\u200b %% [ ] %%\n"
    assert checklist.tick(text, 1) == text.replace("m[ ]", "m[x]")


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("! grep -q “TODO” a.py", "curly"),
        ("`! grep -q ‘TODO’ a.py`", "curly"),
        ("! grep –q TODO a.py", "dash"),
        ("`pytest —lf`", "dash"),
        (r"make \&\& make test", "escaped"),
        ("make &amp;&amp; make test", "escaped"),
        ("~~make~~ pytest", "struck"),
        ("! grep -q ″TODO″ a.py", "curly"),
        ("! grep -q TODO\u202fa.py", "space"),
        ("go vet ./…", "dots"),
        ("! grep -q &#39;TODO&#39; a.py", "escaped"),
        ("pytest [a.py](http://a.py)", "link"),
    ],
)
def test_a_check_that_an_editor_rewrote_stops_its_order(read, check, cause):
    book = read(orders=f"{DEFAULTS}- [ ] N-1 One\n  - Check: {check}\n")
    assert cause in book.orders[0].fault and book.problems[0].line == 7


@pytest.mark.parametrize("check", [r"! grep -qF 'old\_name' a.py", r"! ls \*.orig", r"find . \! -empty"])
def test_a_backslash_that_may_be_an_editors_runs_as_written_with_a_warning(read, check):
    book = read(
        f"- repos:\n  - app:\n    - path: /tmp\n    - check: {check}\n",
        orders=f"{DEFAULTS}- [ ] N-1 One\n  - Check: {check}\n",
    )
    assert (book.orders[0].check, book.orders[0].fault, book.charter.repos[0].check) == (check, "", check)
    assert [(each.severity, "backslashes" in each.message) for each in book.problems] == [
        ("warning", True)
    ] * 2


@pytest.mark.parametrize(
    "check",
    ["grep -q '“a” –b' a.py", r"`ls \*.py`", r"find -name \*.py", r"pytest test\_a.py", r"grep 'a\|b' a \;"],
)
def test_a_check_may_mean_those_characters(orders, check):
    assert orders(f"- [ ] N-1 One\n  - Check: {check}\n")["N-1"].check == check.strip("`")


def test_a_coloured_dot_before_a_limit_draws_a_message(read):
    book = read("- ⏸️ paused: yes\n", orders=f"{DEFAULTS}- [ ] N-1 One\n  - 🔴 Check: make test\n")
    assert (
        "`check` is not read" in book.orders[0].fault and "`paused` is not read" in book.problems[0].message
    )


def test_a_linked_file_is_frozen_and_a_struck_need_is_none(orders):
    frozen = "[[a.py]], [b.py](http://b.py), app/[[...all]]/c.ts, t/test\\_\\*.py"
    one = orders(f"- [ ] N-1 Cut ~5 s from ~/x\n  - Frozen: {frozen}\n  - ~~Needs: N-2~~\n")["N-1"]
    assert (one.state, one.needs) == ("open", ())
    assert one.frozen == ("a.py", "b.py", "app/[[...all]]/c.ts", "t/test_*.py")


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("**Backlog** (not yet)", False),
        ("**Backlog – do not run**", False),
        ("**Later this week**", False),
        ("<b>Backlog</b>", False),
        ("__Backlog__ – not yet", False),
        ("**Later:** the importer follows.", True),
        ("**Later orders build on the first**", True),
    ],
)
def test_a_bold_line_may_set_orders_aside_with_a_remark(orders, line, runs):
    assert (not orders(f"## Tonight\n\n{line}\n\n- [ ] N-1 One\n")["N-1"].fault) == runs


def test_percent_signs_that_pair_up_across_orders_draw_a_warning(read):
    book = read(orders=DEFAULTS + "- [ ] N-1 Mend %%time\n- [ ] N-2 Two\n- [ ] N-3 Drop %%timeit\n")
    assert [(each.line, "hides line 7" in each.message) for each in book.problems] == [(6, True)]
