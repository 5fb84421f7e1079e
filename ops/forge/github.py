"""GitHub, and GitHub Enterprise. GraphQL is used only for what REST lacks: edits, and marking a draft."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from ops.forge import graphql, rest
from ops.forge.http import PAGE
from ops.forge.protocol import PullEdit, unless
from ops.forge.rest import Label, Rest, User, login
from pm.forge import Change, Comment, FailedRun, Issue, LineComment, PullRequest, Review

T = TypeVar("T")
_EDITS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    lastEditedAt editor { login }
    userContentEdits(first: 100) { pageInfo { hasNextPage } nodes { editedAt editor { login } } }
  } }
}"""
_SET_DRAFT = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { clientMutationId } }"


class _Event(Struct, kw_only=True):
    event: str
    actor: User | None = None
    created_at: datetime
    label: Label | None = None


class _Edit(Struct, rename="camel"):
    edited_at: datetime
    editor: User | None


class _Edits(Struct, rename="camel"):
    page_info: dict[str, bool]
    nodes: list[_Edit]


class _Edited(Struct, rename="camel"):
    last_edited_at: datetime | None
    editor: User | None
    user_content_edits: _Edits


class _LineComment(Struct, kw_only=True):
    pull_request_review_id: int | None
    user: User | None = None
    path: str
    line: int | None = None
    original_line: int | None = None  # in the commit that was reviewed
    subject_type: str = "line"
    diff_hunk: str = ""
    body: str


class _App(Struct):
    slug: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(Struct, kw_only=True):
    id: int
    name: str
    conclusion: str | None
    app: _App | None = None
    output: _Output


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Status(Struct):
    id: int
    context: str
    state: str
    description: str | None


class _Statuses(Struct):
    statuses: list[_Status]


def api_of(url: str) -> str:
    host = urlsplit(url).netloc
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{url}/api/v3"


class GitHub(Rest):
    def _ask(self, shape: type[T], query: str, **variables: object) -> T:
        url = f"{api_of(self.place.url).removesuffix('/v3')}/graphql"
        return graphql.ask(self._http, url, shape, query, **variables)

    def _all(self, shape: type[list[T]], path: str, **query: str) -> list[T]:
        pages = self._http.pages(shape, f"{self._at}/{path}", {**query, "per_page": PAGE})
        return [each for page in pages for each in page]

    def labelled(self, label: str) -> list[Issue]:
        return self._labelled(label, sort="created", direction="asc")

    def labelling(self, number: int, label: str) -> Change | None:
        found = [
            Change(login(event.actor), event.created_at)
            for event in self._events(number, "labeled")
            if event.label and event.label.name.casefold() == label.casefold()
        ]
        return found[-1] if found else None

    def edits(self, number: int) -> list[Change] | None:
        owner, name = self.place.repository.split("/")
        with unless("missing"):  # no GraphQL
            answer = self._ask(dict[str, dict[str, _Edited]], _EDITS, owner=owner, name=name, number=number)
            text = answer["repository"]["issue"]
            if text.user_content_edits.page_info["hasNextPage"]:
                return None
            last = [_Edit(text.last_edited_at, text.editor)] if text.last_edited_at else []
            found = {Change(login(e.editor), e.edited_at) for e in (*text.user_content_edits.nodes, *last)}
            found |= {
                Change(login(e.actor), e.created_at) for e in self._events(number, "renamed", "reopened")
            }
            return sorted(found, key=lambda change: change.at)
        return None

    def blockers(self, number: int) -> list[Issue]:
        return self._blockers(f"issues/{number}/dependencies/blocked_by")

    def comments(self, number: int) -> list[Comment]:
        return [self._comment(each) for each in self._all(list[rest.Comment], f"issues/{number}/comments")]

    def find_pull(self, head: str) -> PullRequest | None:
        return self._find_pull(head, head=f"{self.place.head_owner}:{head}")

    def ended_pull(self, head: str, commit: str) -> PullRequest | None:
        return self._ended_pull(head, commit, head=f"{self.place.head_owner}:{head}")

    def open_pull(
        self, *, head: str, base: str, title: str, body: str, draft: bool = False, labels: Sequence[str] = ()
    ) -> PullRequest:
        return self._open_pull(head, labels, base=base, title=title, body=body, draft=draft)

    def update_pull(self, number: int, edit: PullEdit) -> PullRequest:
        pull = self._edit_pull(number, title=edit.title, body=edit.body, base=edit.base)
        if edit.draft is not None and edit.draft != pull.draft:
            mutation = "convertPullRequestToDraft" if edit.draft else "markPullRequestReadyForReview"
            self._ask(object, _SET_DRAFT % mutation, id=pull.node_id)
            pull.draft = edit.draft
        return self._with_labels(pull, edit.labels)

    def reviews(self, number: int) -> list[Review]:
        listed = self._all(list[rest.Review], f"pulls/{number}/reviews")
        reviews = list(self._reviews(listed, {each.id for each in listed if each.state == "DISMISSED"}))
        lines = self._all(list[_LineComment], f"pulls/{number}/comments") if reviews else []

        def of(review: Review) -> tuple[LineComment, ...]:
            return tuple(
                LineComment(
                    path=each.path,
                    line=None if each.subject_type == "file" else each.original_line or each.line,
                    hunk=each.diff_hunk,
                    body=self._text(each.body),
                )
                for each in lines
                if (str(each.pull_request_review_id), login(each.user)) == (review.id, review.author)
            )

        return [replace(review, comments=of(review)) for review in reviews]

    def failed_runs(self, commit: str) -> list[FailedRun]:
        at = f"{self._at}/commits/{commit}"
        runs = [
            FailedRun(id=f"run-{run.id}", name=run.name, log=self._log(run))
            for page in self._http.pages(_CheckRuns, f"{at}/check-runs", {"per_page": PAGE})
            for run in page.check_runs
            if run.conclusion in ("failure", "timed_out")
        ]
        with unless("missing"):
            runs += [
                FailedRun(id=f"status-{each.id}", name=each.context, log=self._text(each.description))
                for page in self._http.pages(_Statuses, f"{at}/status", {"per_page": PAGE})
                for each in page.statuses
                if each.state in ("failure", "error")
            ]
        return runs

    def _log(self, run: _CheckRun) -> str:
        if run.app and run.app.slug == "github-actions":
            with unless("missing", "refused"):  # it has expired, or the token may not read it
                return self._http.tail(f"{self._at}/actions/jobs/{run.id}/logs")
        return self._text("\n".join(filter(None, (run.output.title, run.output.summary, run.output.text))))

    def _events(self, number: int, *kinds: str) -> list[_Event]:
        events = [each for each in self._all(list[_Event], f"issues/{number}/events") if each.event in kinds]
        return sorted(events, key=lambda event: event.created_at)
