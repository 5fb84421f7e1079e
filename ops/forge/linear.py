"""Linear, as a source of orders. Nothing is written to it. A person's login here is their email address."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct

from ops.forge import graphql
from ops.forge.http import Http
from ops.forge.protocol import ForgeError
from pm.forge import Change, Comment, Issue

T = TypeVar("T")
_MOST_PAGES = 100
_ISSUE = (
    "identifier url title description createdAt updatedAt creator { email } state { type }"
    " labels(first: 50) { nodes { id name } }"
)
_HISTORY = "createdAt actor { email } addedLabelIds toTitle updatedDescription"


class _Person(Struct):
    email: str


class _Member(_Person):
    active: bool
    guest: bool
    app: bool


class _Label(Struct):
    id: str
    name: str


class _Issue(Struct, rename="camel"):
    identifier: str
    url: str
    title: str
    description: str | None
    created_at: datetime
    updated_at: datetime
    creator: _Person | None
    state: dict[str, str]
    labels: dict[str, list[_Label]]


class _Event(Struct, rename="camel"):
    created_at: datetime
    actor: _Person | None
    added_label_ids: list[str] | None
    to_title: str | None
    updated_description: bool | None


class _Relation(Struct):
    type: str
    issue: _Issue


class _Comment(Struct, rename="camel"):
    id: str
    body: str
    created_at: datetime
    user: _Person | None


class _PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class _Page(Struct, rename="camel"):
    nodes: list[Any]
    page_info: _PageInfo


def _email(person: _Person | None) -> str:
    return person.email if person else ""


class Linear:
    def __init__(self, team: str, http: Http) -> None:
        self._team, self._http = team.upper(), http
        self._members = cache(lambda: list(self._all(_Member, "users", "email active guest app")))

    def me(self) -> str:
        return self._ask(dict[str, _Person], "query { viewer { email } }")["viewer"].email

    def may_write(self, login: str) -> bool:
        """Guests and integrations are Linear's strangers."""
        return any(m.email == login and m.active and not (m.guest or m.app) for m in self._members())

    def labelled(self, label: str) -> list[Issue]:
        if not any(team["key"] == self._team for team in self._all(dict[str, str], "teams", "key")):
            raise ForgeError("missing", f"Linear has no team {self._team}.", "Mend `team` under `linear`.")
        labels = self._all(_Label, "issueLabels", "id name")
        ids = [each.id for each in labels if each.name.casefold() == label.casefold()]
        found = (
            self._issue(each) for id in ids for each in self._all(_Issue, "issues", _ISSUE, issueLabel=id)
        )
        ours = {issue.number: issue for issue in found if issue.open and issue.ref == self._ref(issue.number)}
        return [ours[number] for number in sorted(ours)]

    def issue(self, number: int) -> Issue:
        return self._issue(self._one(number))

    def labelling(self, number: int, label: str) -> Change | None:
        """A label that the issue was made with has no entry in its history."""
        issue = self._one(number)
        ids = {each.id for each in issue.labels["nodes"] if each.name.casefold() == label.casefold()}
        if not ids:
            return None
        added = [each for each in self._history(number) if ids.intersection(each.added_label_ids or ())]
        if not added:
            return Change(_email(issue.creator), issue.created_at)
        return Change(_email(added[-1].actor), added[-1].created_at)

    def edits(self, number: int) -> list[Change] | None:
        edits = (each for each in self._history(number) if each.to_title or each.updated_description)
        return [Change(_email(each.actor), each.created_at) for each in edits]

    def blockers(self, number: int) -> list[Issue]:
        found = self._all(
            _Relation, "inverseRelations", f"type issue {{ {_ISSUE} }}", issue=self._ref(number)
        )
        return [self._issue(each.issue) for each in found if each.type == "blocks"]

    def comments(self, number: int) -> list[Comment]:
        found = self._all(_Comment, "comments", "id body createdAt user { email }", issue=self._ref(number))
        return [
            Comment(
                id=each.id, author=_email(each.user), at=each.created_at, body=self._http.scrubbed(each.body)
            )
            for each in sorted(found, key=lambda each: each.created_at)
        ]

    def _ref(self, number: int) -> str:
        return f"{self._team}-{number}"

    def _one(self, number: int) -> _Issue:
        query = f"query($id: String!) {{ issue(id: $id) {{ {_ISSUE} }} }}"
        found = self._ask(dict[str, _Issue | None], query, id=self._ref(number))["issue"]
        if not found or found.identifier != self._ref(number):  # it may have moved to another team
            raise ForgeError("missing", f"Linear has no issue {self._ref(number)}.", "Check the number.")
        return found

    def _history(self, number: int) -> list[_Event]:
        found = self._all(_Event, "history", _HISTORY, issue=self._ref(number))
        return sorted(found, key=lambda each: each.created_at)

    def _issue(self, found: _Issue) -> Issue:
        return Issue(
            number=int(found.identifier.rpartition("-")[2]),
            ref=found.identifier,
            url=found.url,
            title=self._http.scrubbed(found.title),
            body=self._http.scrubbed(found.description or ""),
            author=_email(found.creator),
            open=found.state["type"] not in ("completed", "canceled", "duplicate"),
            labels=tuple(label.name for label in found.labels["nodes"]),
            updated=found.updated_at,
        )

    def _all(self, shape: type[T], listing: str, fields: str, **owner: str) -> Iterator[T]:
        """A listing at the top, or that of one `owner`, as in `issue="ENG-12"`."""
        paging = "pageInfo { hasNextPage endCursor }"
        part = f"{listing}(first: 50, after: $after) {{ nodes {{ {fields} }} {paging} }}"
        query, variables = f"query($after: String) {{ {part} }}", {}
        for kind, id in owner.items():
            query = f"query($id: String!, $after: String) {{ {kind}(id: $id) {{ {part} }} }}"
            variables = {"id": id}
        after = None
        for _ in range(_MOST_PAGES):
            answer = self._ask(dict[str, Any], query, after=after, **variables)
            for step in (*owner, listing):
                answer = answer.get(step) or {}
            page = graphql.converted(self._http, answer, _Page)
            yield from (graphql.converted(self._http, node, shape) for node in page.nodes)
            if not page.page_info.has_next_page:
                return
            after = page.page_info.end_cursor
        cause = f"Linear lists more than {_MOST_PAGES} pages of {listing}, so the listing was not used."
        raise ForgeError("refused", cause, "Archive some of them.")

    def _ask(self, shape: type[T], query: str, **variables: object) -> T:
        return graphql.ask(self._http, "graphql", shape, query, **variables)
