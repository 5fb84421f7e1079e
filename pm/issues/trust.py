"""Whose words count: a label that a maintainer set on the text as it stands, and maintainers' comments."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import dropwhile

from pm.forge import Change, Comment, Issue
from pm.issues.listing import Seen
from pm.issues.text import own_words
from pm.text import code

MayWrite = Callable[[str], bool]
_AGAIN = "Read it, then remove the label and set it again."
_LABELLING_TAKES = timedelta(seconds=2)  # a forge stamps the label and the issue one after the other


def label_refusal(labelling: Change | None, may_write: MayWrite) -> str:
    if not labelling:
        return f"There is no record of who set its label. {_AGAIN}"
    if not may_write(labelling.by):
        return f"Its label was set by {_named(labelling.by)}, who has no write access. {_AGAIN}"
    return ""


def is_as_vetted(issue: Issue, labelling: Change, earlier: Seen | None) -> bool:
    """Whether this very text has counted before, under the same labelling."""
    if not earlier or earlier.refusal or earlier.closed or earlier.labelling != labelling:
        return False
    return (earlier.issue.title, earlier.issue.body) == (issue.title, issue.body)


def edit_refusal(issue: Issue, labelling: Change, edits: Sequence[Change] | None, may_write: MayWrite) -> str:
    """Only its author and maintainers can edit an issue, so the author answers for an unknown editor."""
    if edits is None:
        if may_write(issue.author) or issue.updated <= labelling.at + _LABELLING_TAKES:
            return ""
        return f"A stranger wrote it, and may have edited it since its label was set. {_AGAIN}"
    for edit in edits:
        if edit.at >= labelling.at and not may_write(edit.by or issue.author):
            who = f"{_named(edit.by)}, who has no write access, changed it" if edit.by else ""
            return f"{who or 'A stranger wrote it, and it was edited'} after its label was set. {_AGAIN}"
    return ""


def maintainers_words(comments: Sequence[Comment], may_write: MayWrite) -> list[str]:
    """Without the runner's own posts."""
    said = (own_words(each.body) for each in comments if not each.mark and may_write(each.author))
    return list(filter(None, said))


def reply_to(mark: str, runner: str, comments: Sequence[Comment], may_write: MayWrite) -> str:
    """What maintainers have written since the login `runner` made the post with this mark."""
    since = dropwhile(lambda each: (each.mark, each.author) != (mark, runner), comments)
    return "\n\n".join(maintainers_words(list(since), may_write))


def _named(login: str) -> str:
    return code(login) if login else "a deleted account"
