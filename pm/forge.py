"""What a forge or a tracker tells us, the same for each of them. Every text in here may be a stranger's."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

Verdict = Literal["approved", "changes", "comment"]
# The runner often posts under the person's own login, so only this tells its words from theirs.
_MARK = re.compile(r"^<!-- night-orders: (\S+) -->\s*\Z", re.MULTILINE)


def marked(text: str, mark: str) -> str:
    """`text` as the runner posts it. `mark` is one word that names this very post."""
    return f"{text.rstrip()}\n\n<!-- night-orders: {mark} -->"


def mark_of(text: str) -> str:
    return found[1] if (found := _MARK.search(text)) else ""


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    ref: str  # as a pull request names it: `#12`, or Linear's `ENG-12`
    url: str
    title: str
    body: str
    author: str  # a login, like every `author` and `by`; empty if the account is gone
    open: bool
    labels: tuple[str, ...]
    updated: datetime

    def has(self, label: str) -> bool:
        return label.casefold() in map(str.casefold, self.labels)


class Change(Struct, frozen=True):
    """Who set a label or edited a text, and when."""

    by: str  # empty if that is not known
    at: datetime


class Comment(Struct, frozen=True, kw_only=True):
    id: str
    author: str
    at: datetime
    body: str

    @property
    def mark(self) -> str:
        """Set on what the runner posted. Anybody can type one, so it proves nothing without `author`."""
        return mark_of(self.body)


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str  # without the prefix by which Gitea marks a draft
    body: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    labels: tuple[str, ...]
    base: str
    head: str  # the branch's name alone
    head_owner: str  # empty if that fork is gone
    head_commit: str
    merge_commit: str  # empty until it is merged


class LineComment(Struct, frozen=True, kw_only=True):
    path: str
    line: int | None  # None for a comment on the whole file
    hunk: str  # the lines of the diff that it is about
    body: str


class Review(Struct, frozen=True, kw_only=True):
    """One that was submitted, and has not been dismissed."""

    id: str
    author: str
    at: datetime
    verdict: Verdict
    commit: str  # that it looked at
    body: str
    comments: tuple[LineComment, ...]  # all by the review's author


class FailedRun(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    log: str  # its end; for a CI that keeps its logs elsewhere, what it told the forge
