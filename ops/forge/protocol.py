"""What the runner asks of a forge. `connect.py` gives one; the records are in `pm/forge.py`.

Every listing is whole or raises `ForgeError`, so a list that came back can be trusted to lack nothing.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pm.errors import CannotDo
from pm.forge import Change, Comment, FailedRun, Issue, PullRequest, Review, marked

Trouble = Literal["login", "limit", "down", "missing", "refused"]


class ForgeError(CannotDo):
    """Its text never holds a token. After `down`, a write may or may not have arrived."""

    def __init__(self, trouble: Trouble, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.trouble = trouble


@contextlib.contextmanager
def unless(*troubles: Trouble) -> Iterator[None]:
    """Go on after the block if it fails in one of these ways."""
    try:
        yield
    except ForgeError as error:
        if error.trouble not in troubles:
            raise


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a checkout's issues and pull requests are. The two remotes differ when it is a fork."""

    kind: Literal["github", "gitea"]
    url: str  # of the forge's web pages
    repository: str  # `owner/name`, which has the issues and takes the pull requests
    remote: str  # the git remote of that repository: fetch the base from it
    push_remote: str  # the git remote that branches are pushed to
    head_owner: str  # who owns the repository behind `push_remote`


@dataclass(frozen=True, kw_only=True)
class PullEdit:
    """None leaves a part as it is. `labels` are added to those that it has."""

    title: str | None = None
    body: str | None = None
    base: str | None = None
    draft: bool | None = None
    labels: Sequence[str] = ()


class Tracker(Protocol):
    """A source of orders."""

    def me(self) -> str:
        """The login that the token belongs to."""

    def may_write(self, login: str) -> bool:
        """Whether this is a maintainer. Everybody else is a stranger."""

    def labelled(self, label: str) -> list[Issue]:
        """The open issues with this label, oldest first, without pull requests."""

    def issue(self, number: int) -> Issue: ...

    def labelling(self, number: int, label: str) -> Change | None:
        """When the label was last set, if that is on record."""

    def edits(self, number: int) -> list[Change] | None:
        """Of its title and its text, and its reopenings. None if the forge does not tell."""

    def blockers(self, number: int) -> list[Issue]:
        """What it is blocked by, open or not. One of another repository has `owner/name#12` as its `ref`."""

    def comments(self, number: int) -> list[Comment]:
        """On an issue or a pull request, oldest first."""


class Forge(Tracker, Protocol):
    place: Place

    def comment(self, number: int, text: str) -> Comment:
        """Use `comment_once`."""

    def find_pull(self, head: str) -> PullRequest | None:
        """The open one from this branch of `place.head_owner`, never one from somebody else's fork."""

    def ended_pull(self, head: str, commit: str) -> PullRequest | None:
        """Like `find_pull`, one that was lately merged or closed at this commit."""

    def pull(self, number: int) -> PullRequest: ...

    def open_pull(
        self, *, head: str, base: str, title: str, body: str, draft: bool = False, labels: Sequence[str] = ()
    ) -> PullRequest:
        """`head` has been pushed to `place.push_remote`. A label that cannot be set is left out."""

    def update_pull(self, number: int, edit: PullEdit) -> PullRequest: ...

    def close_pull(self, number: int) -> None: ...

    def reviews(self, number: int) -> list[Review]:
        """Everybody's, oldest first."""

    def failed_runs(self, commit: str) -> list[FailedRun]:
        """The CI jobs whose latest run on this commit failed."""


def comment_once(forge: Forge, number: int, mark: str, text: str) -> Comment:
    """Post `text`, unless a post with this mark is there: a run may have died before it could record one."""
    ours = (each for each in forge.comments(number) if each.mark == mark and each.author == forge.me())
    return next(ours, None) or forge.comment(number, marked(text, mark))
