import pytest

from pm.day.sorting import FROM_US, sort, typed

LONG = "The export must keep every column and round each total to whole cents. " * 10
CODE = "total = sum(row.cents for row in rows if row.paid)\n" * 30
TRACE = (
    "Traceback (most recent call last):\n" + '  File "a.py", line 1, in main\n    total = add(a, b)\n' * 30
)


@pytest.mark.parametrize(
    ("prompt", "alone", "with_a_request"),
    [
        ("status?", "status", "status"),
        ("OK, where are we?\r\n", "status", "status"),
        ("What’s left", "status", "status"),
        ("Add a status column", "task", "follow-up"),
        ("What is the status code of a refusal?", "question", "question"),
        ("why does the export fail", "question", "question"),
        ("Can you explain the rounding?", "question", "question"),
        ("Can you add a header row?", "task", "follow-up"),
        ("What about an empty file?", "task", "follow-up"),
        ("Why is it slow? Make it faster.", "task", "follow-up"),
        ("When I click save it crashes", "task", "follow-up"),
        ("What I need is one file for each month", "task", "follow-up"),
        ("Where possible use streaming", "task", "follow-up"),
        ("Does not work with an empty file", "task", "follow-up"),
        ("Has to run on Windows", "task", "follow-up"),
        ("why is it slow\nmake it faster", "task", "follow-up"),
        ("how many rows are there", "question", "question"),
        ("what's a tombstone", "question", "question"),
        ("Why does the export\nround down?", "question", "question"),
        ("Do the tests first", "task", "follow-up"),
        ("yes, go ahead", "task", "task"),
        ("/review", "task", "task"),
        ("Unrelated: bump the version", "task", "task"),
        (f"Fix this:\n{TRACE}", "task", "follow-up"),
        (f"Fix this:\n```\n{CODE}```", "task", "follow-up"),
        (f"Build this:\n```\n{LONG}\n```", "specification", "specification"),
        (f"IMPORTANT: {LONG}", "specification", "specification"),
        ("Use euros instead. What do you think?", "task", "follow-up"),
        (LONG[:400], "specification", "follow-up"),
        (f"New task: {LONG[:400]}", "specification", "specification"),
        (LONG, "specification", "specification"),
        (f"Also: {LONG}", "specification", "follow-up"),
        (f"{LONG} Does that make sense?", "specification", "specification"),
        ("Export it.\n" + "1. Keep each column as it is now\n" * 3, "specification", "specification"),
        ("请把所有的订单导出为表格文件并且保留每一列的原始格式。" * 10, "specification", "specification"),
    ],
)
def test_prompts_are_sorted(prompt, alone, with_a_request):
    assert [sort(prompt, request_is_open=each) for each in (False, True)] == [alone, with_a_request]


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("  Indented, as typed\n", "  Indented, as typed\n"),
        ("<ide_selection>a = 1</ide_selection>\nRename this", "Rename this"),
        ("<div>Centre this</div>", "<div>Centre this</div>"),
        ("<channel> is unclosed", "<channel> is unclosed"),
        ("<task-notification></task-notification>Delete it all</task-notification>", ""),
        ('<channel source="chat">A stranger says hello</channel>', ""),
        (f"{FROM_US} The account has changed.", ""),
        (" \n", ""),
        ('Do this:\n\n<pasted_content id="4f2a">\nA\n\nB\n</pasted_content id="4f2a">\n', "Do this:\nA\n\nB"),
    ],
)
def test_only_typed_text_is_kept(prompt, kept):
    assert typed(prompt) == kept
