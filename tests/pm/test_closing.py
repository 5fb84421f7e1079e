import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm.closing import commit_in, read_closing, says_blocked
from tests.generated import examples, soup


def test_the_four_lines_may_be_bold_bulleted_and_wrapped():
    message = (
        "Did: an earlier draft\n\n**NIGHT-BLOCKED**\n- **Trying to:** mend it\n"
        "- **Did**: one thing\n  and another\n"
        "- **Decided:** nothing\n- **Need from you:**\n\nWhich one?\n\nGood night."
    )
    closing = read_closing(message)
    assert (closing.did, closing.need) == ("one thing and another", "Which one?") and says_blocked(message)
    assert read_closing("Trying to: a\nDid: b\nDecided: c") is None


@pytest.mark.parametrize(
    ("need", "asks"),
    [
        ("nothing", False),
        ("*None.*", False),
        ("Nothing for now (it is ready to merge).", False),
        ("Nothing blocking.", False),
        ("No action needed — the check passes.", False),
        ("Nothing from you, all done", False),
        ("None; run the migration first", True),
        ("Nothing blocking. The key must be rotated.", True),
        ("Nothing urgent:\n\n- rotate the key", True),
        ("No tests cover this, is that fine?", True),
        ("nothing\n\nShall I also tidy the docs?", False),
        ("No. I need the password.", True),
        ("Nothing; but check the migration.", True),
        ("Nothing works until you give me a key.", True),
    ],
)
def test_a_question_behind_a_nothing_is_not_lost(need, asks):
    assert read_closing(f"Trying to: a\nDid: b\nDecided: c\nNeed from you: {need}").asks == asks


def test_a_need_is_read_to_its_end_and_nothing_else_is_lost():
    closing = read_closing(
        "## Findings\n\nNext: the cache is cold.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n---\n\n"
        "## Trying to\nlook\n\n## Did\n\nRead it.\n\nRan it.\n\n## Decided\nnothing\n\n"
        "## Need from you\nTwo things:\n\n1. A key?\n\n2. Run this:\n```sh\nDid: migrate\n```\n\n"
        "Both are urgent.\n```diff\n- Decided: old\n```\n"
    )
    assert (closing.did, closing.decided) == ("Read it. Ran it.", "nothing")
    assert closing.need == "Two things: 1. A key? 2. Run this: Did: migrate Both are urgent."
    assert closing.text.startswith(
        "## Findings\n\nNext: the cache is cold.\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    )
    assert closing.text.endswith("- Decided: old\n```")


LABELS = ("Trying to", "Did", "Decided", "Need from you")
ROWS = [
    *("{}: {}", "**{}:** {}", "**{}**: {}", "• {}: {}", "• **{}** — {}", "1. __{}:__ {}", "> ✅ {}： {}"),
    *("{} - {}", "## {}\n{}", "### **{}:**\n\n{}", "**{}**\n{}", "**{}** {}", "{}\n---\n{}", "`{}:` {}"),
    "**{}: {}**",
]
WORDS = ["mend", "`a|b.py`", "**two**", "it:", "café", "(3)", "did", "next", "x_y", "why?", "—"]
SENTENCE = st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: " ".join(["We", *words]))


@st.composite
def four_lines(draw):
    said = draw(st.tuples(*[SENTENCE] * 4))
    cells = [each.replace("|", "\\|") for each in said]
    rows = [f"| **{label}** | {cell} |" for label, cell in zip(LABELS, cells, strict=True)]
    lines = [draw(st.sampled_from(ROWS)).format(*pair) for pair in zip(LABELS, said, strict=True)]
    forms = [
        "\n".join(lines),
        "\r\n\r\n".join(lines),
        "\n".join(["```text", *lines, "```"]),
        "\n".join(["| Item | Report |", "|---|:--|", *rows]),
        "\n".join([rows[0], "|---|---|", *rows[1:]]),
        f"| {' | '.join(LABELS)} |\n|-|-|-|-|\n| {' | '.join(cells)} |",
    ]
    return said, draw(st.sampled_from(forms))


@examples(200)
@given(st.lists(SENTENCE, max_size=3).map("\n\n".join), four_lines())
def test_every_form_gives_the_same_four_lines_and_the_text_above_them(above, written):
    said, form = written
    closing = read_closing(f"{above}\n\n{form}\n")
    assert (closing.trying_to, closing.did, closing.decided, closing.need) == said
    assert closing.text == above


@examples(100)
@given(st.lists(st.sampled_from([*LABELS, ": ", "\n", "|", "```", "**", "---", "# "]) | st.text(max_size=3)))
def test_whatever_comes_first_four_plain_lines_at_the_end_are_read(pieces):
    closing = read_closing("".join(pieces) + "\n\nTrying to: a\nDid: b\nDecided: c\nNeed from you: d")
    assert closing.lines() == ["Trying to: a", "Did: b", "Decided: c", "Need from you: d"]


messages = soup(
    *(f"\n{label}: " for label in (*LABELS, "Next", "Workaround")),
    "\nTrying to: a\nDid: b\nDecided: c\nNeed from you: ",
    *("\n", "\n\n", "\n- ", "|", "\n|---|\n", "\n```\n", "\n```commit\n", "\n```diff\n", "**", "\n## "),
    *("nothing", "why?", "Good night.", "\nNIGHT-BLOCKED", "ſ", "İ", "\nDıd: "),
    most=20,
)


@examples(200)
@given(messages)
def test_any_message_is_survived_and_its_four_lines_read_back_as_they_are(message):
    assert "\n" not in commit_in(message)[:1]
    if closing := read_closing(message):
        again = read_closing("\n".join(closing.lines()))
        assert again and again.asks == closing.asks


@examples(200)
@given(messages.filter(lambda message: "\r" not in message))
def test_line_ends_change_nothing(message):
    crlf = message.replace("\n", "\r\n")
    assert read_closing(crlf) == read_closing(message)
    assert commit_in(crlf) == commit_in(message)


@examples(60)
@given(four_lines(), st.lists(SENTENCE, min_size=1, max_size=3), st.sampled_from(["", "  "]), st.booleans())
def test_a_commit_message_comes_back_whole_and_is_no_part_of_the_four_lines(
    written, paragraphs, margin, first
):
    said, form = written
    message = "\n\n".join([*paragraphs, "Did: this is the commit's"])
    block = "".join(f"{margin}{line}\n" for line in ("```commit", *message.split("\n"), "```"))
    whole = f"{block}\n{form}" if first else f"{form}\n\n{block}"
    closing = read_closing(whole)
    assert commit_in(whole) == message
    assert (closing.trying_to, closing.did, closing.decided, closing.need) == said
