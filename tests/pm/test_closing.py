import pytest

from pm.closing import read_closing


def test_the_four_lines_may_be_bold_bulleted_and_wrapped():
    closing = read_closing(
        "Did: an earlier draft\n\n**NIGHT-BLOCKED**\n- **Trying to:** mend it\n"
        "- **Did**: one thing\n  and another\n"
        "- **Decided:** nothing\n- **Need from you:**\n\nWhich one?\n\nGood night."
    )
    assert (closing.did, closing.need, closing.blocked) == ("one thing and another", "Which one?", True)
    assert read_closing("Trying to: a\nDid: b\nDecided: c") is None


@pytest.mark.parametrize(
    ("need", "asks"),
    [
        ("nothing", False),
        ("*None.*", False),
        ("Nothing for now (it is ready to merge).", False),
        ("No. I need the password.", True),
        ("Nothing; but check the migration.", True),
        ("Nothing works until you give me a key.", True),
    ],
)
def test_a_question_behind_a_nothing_is_not_lost(need, asks):
    assert read_closing(f"Trying to: a\nDid: b\nDecided: c\nNeed from you: {need}").asks == asks
