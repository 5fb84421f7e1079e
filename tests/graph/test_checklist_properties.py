"""However a list is typed and saved it reads the same, any text is survived, and a tick changes one mark."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from graph import mermaid, plan_view
from graph.checklist import read, tick
from graph.plan import PlanError, jobs, parse

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)
WORDS = ["Fix", "the", "café", "検索", "`a [ ] *b*`", "page\u2028two", "x_y"]
NOISE = ["", "<!-- - [ ] 9.9 no -->", "<!--\n- [ ] 9.9 no\n-->", "```\n- [ ] 9.9 no\n```"]
LABELS = ["Out of scope:", "**Out of Scope:**", "**OUT-OF-SCOPE**:", "out_of_scope :"]
PIECES = [
    *[
        "\n",
        "\n",
        "\n- [ ] ",
        "\n  - [x] ",
        "\n1. [-] ",
        "\n  - ",
        "\r",
        "\t",
        " ",
        "> ",
        "# ",
        "---",
        "- [ ] ",
    ],
    *["```", "```deps\n", "`", "<!--", "-->", "(", ")", "[", "]", "**", "_", ",", "-", ":", "\ufeff", "\x0c"],
    *[
        "T1",
        "T2",
        "1.1",
        "[P]",
        "needs: ",
        " needs ",
        "after:",
        "depends on ",
        "est: ",
        "5m",
        "none",
        "Check:",
    ],
]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=10, max_size=50).map("".join)


@st.composite
def typed_lists(draw):
    """A file, and what it means."""
    chance = draw(st.randoms(use_true_random=True))
    step = chance.choice(["  ", "   ", "    ", "\t"])
    lines = chance.choice([[], ["---", "name: a", "---"], ["# Plan", ""]])
    meant, open_items = [], []
    for index in range(chance.randint(1, 7)):
        del open_items[chance.randint(0, len(open_items)) :]
        if not open_items:
            lines += chance.choice(NOISE).split("\n")
        margin, name, mark = step * len(open_items), f"1.{index + 8}", chance.choice(" xX-")
        words = ["Do", *chance.choices(WORDS, k=3)]
        needs = [earlier[0] for earlier in meant if chance.random() < 0.3]
        title, value = " ".join(" ".join(words).split()), "`ls *.py` and more"
        meant.append(
            (name, mark, title, len(lines) + 1, open_items[-1] if open_items else None, needs, value)
        )
        written = chance.choice(["{}", "**{}**", "{}.", "{}:"]).format(name)
        lines.append(f"{margin}{chance.choice(['-', '*', '+', '1.', '12)'])} [{mark}] {written} {words[0]}")
        clause = [chance.choice(["(needs: {})", "[Depends: {}]", "_blocked by {}_"]).format(", ".join(needs))]
        for word in words[1:] + clause * bool(needs):
            if chance.random() < 0.25:
                lines.append(margin + step + word)
            else:
                lines[-1] += " " + word
        lines.append(f"{margin}{step}{chance.choice(['', '- ', '* '])}{chance.choice(LABELS)} `ls *.py`")
        lines.append(f"{margin}{step}  and more")
        open_items.append(index)
    ending = chance.choice(["", " "]) + chance.choice(["\n", "\r\n", "\r"])
    return chance.choice(["", "\ufeff"]) + ending.join(lines) + chance.choice(["", ending]), meant


@seeded
@given(typed_lists())
def test_typing_and_saving_change_nothing(case):
    text, meant = case
    assert meant == [
        (e.id, e.mark, e.title, e.line, e.parent, [edge.reference for edge in e.edges], e.fields[-1].value)
        for e in read(text).entries
    ]


@seeded
@given(typed_lists().map(lambda case: case[0]) | soup.filter(lambda text: "\0" not in text))
def test_a_tick_changes_one_mark_and_nothing_else(text):
    before = read(text).entries
    for entry in before:
        ticked = tick(text, entry.line)
        assert [(other.line, other.state) for other in read(ticked).entries] == [
            (other.line, "done" if other is entry else other.state) for other in before
        ]
        assert tick(ticked, entry.line) == ticked
        if len(ticked) == len(text):  # else it was `[]` or a padded mark
            changes = [new for old, new in zip(text, ticked, strict=True) if old != new]
            assert changes == ([] if entry.state == "done" else ["x"])


@seeded
@given(soup)
def test_any_text_is_a_plan_or_a_clear_error(text):
    with suppress(PlanError):
        plan = parse(text)
        data = plan_view.summary(plan)
        assert plan_view.text(data).startswith(f"{data['counts']['done']} done")
        assert mermaid.plan_chart(plan).count('"') == 2 * len(jobs(plan))
        assert len({item.id for item in plan.items}) == len(plan.items)
