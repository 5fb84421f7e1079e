"""Replacing some lines of a file. Every other byte stays, line endings included."""

from graph.markdown import LINE_END
from pm.book.draft import Draft


def spliced(draft: Draft, start: int, end: int, new: list[str]) -> Draft:
    """With `new` in place of the lines from `start` up to `end`, counted from 0 as in a slice."""
    body = draft.text.removeprefix("\ufeff")
    parts = LINE_END.split(body)  # a line, its ending, a line, …
    endings = parts[2 * start + 1 : 2 * end : 2] or parts[1::2] or ["\n"]
    above, below = "".join(parts[: 2 * start]), "".join(parts[2 * end :])
    if start == end:
        return draft.with_lines(new, start)
    last_ending = "".join(parts[2 * end - 1 : 2 * end]) if new else ""
    bom = draft.text.removesuffix(body) if body else draft.text
    return Draft(draft.name, bom + above + endings[0].join(new) + last_ending + below)
