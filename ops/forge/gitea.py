"""Gitea, and Forgejo."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ops.forge import rest
from ops.forge.http import PAGE
from ops.forge.protocol import ForgeError, PullEdit, unless
from ops.forge.rest import Label, Rest, User, login
from pm.forge import Change, Comment, FailedRun, Issue, LineComment, PullRequest, Review

T = TypeVar("T")
_DRAFT = re.compile(r"^(WIP:|\[WIP\]) *", re.IGNORECASE)


class _Event(Struct, kw_only=True):
    type: str
    user: User | None = None
    created_at: datetime
    label: Label | None = None
    body: str = ""  # "1" when a label is set, and empty when it is removed
    review_id: int = 0


class _Version(Struct):
    name: str  # a line of HTML


class _History(Struct):
    results: list[_Version] | None


class _LineComment(Struct, kw_only=True):
    user: User | None = None
    path: str
    position: int = 0
    original_position: int = 0  # of a line that the change removes
    diff_hunk: str = ""
    body: str


class _Status(Struct):
    id: int
    context: str
    status: str
    description: str
    target_url: str


class _Job(Struct):
    id: int
    name: str
    conclusion: str = ""


class _Jobs(Struct):
    jobs: list[_Job]


class _Run(Struct):
    id: int


class _Runs(Struct):
    workflow_runs: list[_Run]


class Gitea(Rest):
    def _all(self, shape: type[list[T]], path: str, **query: str) -> list[T]:
        return self._http.numbered(shape, f"{self._at}/{path}", {**query, "limit": PAGE})

    def may_write(self, login: str) -> bool:
        with unless("refused"):
            return super().may_write(login)
        cause = f"{self._http.host} tells only a repository's administrators who may write to it."
        raise ForgeError("refused", cause, f"Use the token of an administrator of {self.place.repository}.")

    def labelled(self, label: str) -> list[Issue]:
        return self._labelled(label, type="issues")

    def labelling(self, number: int, label: str) -> Change | None:
        found = [
            Change(login(event.user), event.created_at)
            for event in self._events(number, "label")
            if event.body and event.label and event.label.name.casefold() == label.casefold()
        ]
        return found[-1] if found else None

    def edits(self, number: int) -> list[Change] | None:
        """The API has no history of a text. The issue's page has, where it can be read without signing in.

        That page may show a display name, which anybody can choose, so only its times are taken.
        """
        page = f"{self.place.url}/{self.place.repository}/issues/{number}/content-history/list"
        try:
            versions = self._http.get(_History, page, comment_id=0).results or []
            times = [re.findall(r' datetime="([^"]+)"', version.name)[-1] for version in versions]
            found = [Change("", datetime.fromisoformat(at)) for at in times[:-1]]  # the last is its creation
        except (ForgeError, IndexError, ValueError):
            return None
        found += [Change(login(e.user), e.created_at) for e in self._events(number, "change_title", "reopen")]
        return sorted(found, key=lambda change: change.at)

    def blockers(self, number: int) -> list[Issue]:
        return self._blockers(f"issues/{number}/dependencies")

    def comments(self, number: int) -> list[Comment]:
        path = f"{self._at}/issues/{number}/comments"  # it has no pages
        return [self._comment(each) for each in self._http.get(list[rest.Comment], path)]

    def find_pull(self, head: str) -> PullRequest | None:
        return self._find_pull(head)

    def ended_pull(self, head: str, commit: str) -> PullRequest | None:
        return self._ended_pull(head, commit, sort="recentupdate", limit=PAGE)

    def open_pull(
        self, *, head: str, base: str, title: str, body: str, draft: bool = False, labels: Sequence[str] = ()
    ) -> PullRequest:
        return self._open_pull(head, labels, base=base, title=_titled(title, draft), body=body)

    def update_pull(self, number: int, edit: PullEdit) -> PullRequest:
        title, draft = edit.title, edit.draft
        if title is not None or draft is not None:
            now = self.pull(number)
            title = _titled(now.title if title is None else title, now.draft if draft is None else draft)
        return self._with_labels(
            self._edit_pull(number, title=title, body=edit.body, base=edit.base), edit.labels
        )

    def reviews(self, number: int) -> list[Review]:
        def of(review: Review) -> tuple[LineComment, ...]:
            path = f"{self._at}/pulls/{number}/reviews/{review.id}/comments"
            return tuple(
                LineComment(
                    path=each.path,
                    line=each.position or each.original_position or None,
                    hunk=each.diff_hunk,
                    body=self._text(each.body),
                )
                for each in self._http.get(list[_LineComment], path)
                if login(each.user) == review.author  # a reply joins the review that it answers
            )

        listed = self._all(list[rest.Review], f"pulls/{number}/reviews")
        # Gitea also calls a review dismissed once its author has sent another, but notes no event for that.
        if dismissed := {each.id for each in listed if each.dismissed}:
            dismissed &= {event.review_id for event in self._events(number, "dismiss_review")}
        return [replace(review, comments=of(review)) for review in self._reviews(listed, dismissed)]

    def failed_runs(self, commit: str) -> list[FailedRun]:
        statuses = sorted(self._all(list[_Status], f"commits/{commit}/statuses"), key=lambda each: each.id)
        latest = {each.context: each for each in statuses}
        return [
            FailedRun(
                id=f"status-{commit[:12]}-{each.id}",  # Gitea counts them from 1 for each commit
                name=each.context,
                log=self._log(commit, each),
            )
            for each in latest.values()
            if each.status in ("failure", "error")
        ]

    def _log(self, commit: str, status: _Status) -> str:
        """Gitea's own CI names a status `workflow / job (event)`."""
        if f"/{self.place.repository}/actions/runs/".casefold() in status.target_url.casefold():
            with unless("missing", "refused"):
                for run in self._http.get(_Runs, f"{self._at}/actions/runs", head_sha=commit).workflow_runs:
                    for job in self._http.get(_Jobs, f"{self._at}/actions/runs/{run.id}/jobs").jobs:
                        if job.conclusion == "failure" and f" / {job.name} (" in status.context:
                            return self._http.tail(f"{self._at}/actions/jobs/{job.id}/logs")
        return self._text(status.description)

    def _pull(self, found: rest.Pull) -> PullRequest:
        return replace(
            super()._pull(found),
            title=_DRAFT.sub("", found.title),
            draft=bool(_DRAFT.match(found.title)),
            head=found.head.label or found.head.ref,  # `ref` is `refs/pull/…` once the branch is deleted
        )

    def _events(self, number: int, *kinds: str) -> list[_Event]:
        return [each for each in self._all(list[_Event], f"issues/{number}/timeline") if each.type in kinds]


def _titled(title: str, draft: bool) -> str:
    return f"WIP: {title}" if draft else title
