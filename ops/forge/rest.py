"""What the APIs of GitHub and Gitea have in common. A record here is named and shaped as they send it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import TypeVar
from urllib.parse import quote

from msgspec import Struct

from ops.forge.http import Http
from ops.forge.protocol import ForgeError, Place, unless
from pm import forge

T = TypeVar("T")


class User(Struct):
    login: str


class Label(Struct):
    name: str


class Issue(Struct, kw_only=True):
    number: int
    html_url: str
    title: str
    body: str | None = None
    user: User | None = None
    state: str
    labels: list[Label] | None = None
    updated_at: datetime
    pull_request: object = None
    original_author: str = ""


class Comment(Struct, kw_only=True):
    id: int
    user: User | None = None
    created_at: datetime
    body: str = ""
    original_author: str = ""


class Repository(Struct):
    owner: User


class Branch(Struct, kw_only=True):
    ref: str
    label: str | None = None
    sha: str
    repo: Repository | None = None


class Pull(Issue, kw_only=True):
    node_id: str = ""
    draft: bool = False
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    base: Branch
    head: Branch


class Review(Struct, kw_only=True):
    id: int
    user: User | None = None
    state: str
    dismissed: bool = False
    submitted_at: datetime | None = None
    commit_id: str | None = None
    body: str | None = None


class _Permission(Struct):
    permission: str


def login(user: User | None) -> str:
    return user.login if user else ""


def _author(found: Issue | Comment) -> str:
    """What Gitea has migrated from another forge belongs to whoever migrated it, who did not write it."""
    return "" if found.original_author else login(found.user)


class Rest(ABC):
    def __init__(self, place: Place, http: Http) -> None:
        self.place, self._http, self._at = place, http, f"repos/{place.repository}"
        self._me = ""
        self._writers: dict[str, bool] = {"": False}

    @abstractmethod
    def _all(self, shape: type[list[T]], path: str, **query: str) -> list[T]:
        """A whole listing, from a path in the repository."""

    def me(self) -> str:
        self._me = self._me or self._http.get(User, "user").login
        return self._me

    def may_write(self, login: str) -> bool:
        if login not in self._writers:
            found = "none"
            with unless("missing"):  # an app, or an account that is gone
                path = f"{self._at}/collaborators/{quote(login, safe='')}/permission"
                found = self._http.get(_Permission, path).permission
            self._writers[login] = found in ("write", "push", "maintain", "admin", "owner")
        return self._writers[login]

    def issue(self, number: int) -> forge.Issue:
        found = self._http.get(Issue, f"{self._at}/issues/{number}")
        if found.pull_request:
            raise ForgeError("missing", f"#{number} is a pull request.", "Name an issue.")
        return self._issue(found)

    def comment(self, number: int, text: str) -> forge.Comment:
        path = f"{self._at}/issues/{number}/comments"
        return self._comment(self._http.send(Comment, "POST", path, {"body": text}))

    def pull(self, number: int) -> forge.PullRequest:
        return self._pull(self._http.get(Pull, f"{self._at}/pulls/{number}"))

    def close_pull(self, number: int) -> None:
        self._edit_pull(number, state="closed")

    def _labelled(self, label: str, **query: str) -> list[forge.Issue]:
        if "," not in label:  # a comma would make two labels of it
            query["labels"] = label
        listed = self._all(list[Issue], "issues", state="open", **query)
        found = {each.number: self._issue(each) for each in listed if not each.pull_request}
        # Gitea lists every issue when it knows no such label.
        return [found[number] for number in sorted(found) if found[number].has(label)]

    def _blockers(self, path: str) -> list[forge.Issue]:
        with unless("missing"):  # turned off, or an older server
            return [self._blocker(each) for each in self._all(list[Issue], path)]
        return []

    def _find_pull(self, head: str, /, **query: str) -> forge.PullRequest | None:
        ours = (head, self.place.head_owner.casefold())
        pulls = map(self._pull, self._all(list[Pull], "pulls", state="open", **query))
        return next((pull for pull in pulls if (pull.head, pull.head_owner.casefold()) == ours), None)

    def _ended_pull(self, head: str, commit: str, /, **query: str | int) -> forge.PullRequest | None:
        ours = (head, self.place.head_owner.casefold(), commit)
        pulls = map(self._pull, self._http.get(list[Pull], f"{self._at}/pulls", state="closed", **query))
        return next((p for p in pulls if (p.head, p.head_owner.casefold(), p.head_commit) == ours), None)

    def _open_pull(self, head: str, labels: Sequence[str], **parts: str | bool) -> forge.PullRequest:
        forked = not self.place.repository.casefold().startswith(f"{self.place.head_owner.casefold()}/")
        parts["head"] = f"{self.place.head_owner}:{head}" if forked else head
        return self._with_labels(self._http.send(Pull, "POST", f"{self._at}/pulls", parts), labels)

    def _edit_pull(self, number: int, **parts: str | None) -> Pull:
        path, changed = f"{self._at}/pulls/{number}", {k: v for k, v in parts.items() if v is not None}
        return self._http.send(Pull, "PATCH", path, changed) if changed else self._http.get(Pull, path)

    def _with_labels(self, pull: Pull, labels: Sequence[str]) -> forge.PullRequest:
        if set(labels) - {label.name for label in pull.labels or ()}:
            with unless("refused", "missing"):
                path = f"{self._at}/issues/{pull.number}/labels"
                pull.labels = self._http.send(list[Label], "POST", path, {"labels": list(labels)})
        return self._pull(pull)

    def _blocker(self, found: Issue) -> forge.Issue:
        repository = "/".join(found.html_url.split("/")[-4:-2])
        return self._issue(
            found, "" if repository.casefold() == self.place.repository.casefold() else repository
        )

    def _issue(self, found: Issue, elsewhere: str = "") -> forge.Issue:
        return forge.Issue(
            number=found.number,
            ref=f"{elsewhere}#{found.number}",
            url=found.html_url,
            title=self._text(found.title),
            body=self._text(found.body),
            author=_author(found),
            open=found.state == "open",
            labels=tuple(label.name for label in found.labels or ()),
            updated=found.updated_at,
        )

    def _comment(self, found: Comment) -> forge.Comment:
        return forge.Comment(
            id=str(found.id),
            author=_author(found),
            at=found.created_at,
            body=self._text(found.body),
        )

    def _pull(self, found: Pull) -> forge.PullRequest:
        return forge.PullRequest(
            number=found.number,
            url=found.html_url,
            title=found.title,
            body=self._text(found.body),
            state="merged" if found.merged_at else "open" if found.state == "open" else "closed",
            draft=found.draft,
            labels=tuple(label.name for label in found.labels or ()),
            base=found.base.ref,
            head=found.head.ref,
            head_owner=found.head.repo.owner.login if found.head.repo else "",
            head_commit=found.head.sha,
            merge_commit=(found.merge_commit_sha or "") if found.merged_at else "",  # GitHub has a trial one
        )

    def _reviews(self, listed: list[Review], dismissed: Collection[int]) -> Iterator[forge.Review]:
        """Without their line comments. A dismissal takes all that its reviewer had said until then."""
        for index, found in enumerate(listed):
            gone = any(each.id in dismissed and each.user == found.user for each in listed[index:])
            if found.state in _VERDICTS and found.submitted_at and not gone:
                yield forge.Review(
                    id=str(found.id),
                    author=login(found.user),
                    at=found.submitted_at,
                    verdict=_VERDICTS[found.state],
                    commit=found.commit_id or "",
                    body=self._text(found.body),
                    comments=(),
                )

    def _text(self, text: str | None) -> str:
        """A browser sends CRLF, and somebody may have pasted the token."""
        return self._http.scrubbed(text or "").replace("\r\n", "\n")


_VERDICTS: dict[str, forge.Verdict] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes",
    "REQUEST_CHANGES": "changes",
    "COMMENTED": "comment",
    "COMMENT": "comment",
}
