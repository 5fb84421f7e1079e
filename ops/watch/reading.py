"""One agent's reading of what has changed: its request, and what becomes of its answer."""

import contextlib
from pathlib import Path

import msgspec

from health.judge.answer import closed_schema
from ops.agents.protocol import Request, Result
from ops.branches import Branches
from ops.notify import notify
from ops.spending.assigning import Assignment
from ops.spending.payer import Payer
from ops.watch import pages
from pm import prompts, watching
from pm.errors import CannotDo, NightError
from pm.guidance import decoded
from pm.text import plural
from pm.watching import Claim, News

STAY_UNREAD = "The changes stay unread, for the next time."
_SECONDS = 300
_MOST_ITEMS = 10
_TELLING = (
    "README.md",
    "pyproject.toml",
    "requirements.txt",
    "package.json",
    "go.mod",
    "Cargo.toml",
    "Gemfile",
)
_SHOWN_OF_EACH = 2500  # characters
_FIELDS = {"source": {"type": "integer"}, "urgent": {"type": "boolean"}}
_FIELDS |= {name: {"type": "string"} for name in ("repo", "title", "why", "quote")}
_SCHEMA = closed_schema({"items": {"type": "array", "items": closed_schema(_FIELDS)}})


class _Answer(msgspec.Struct):
    items: list[Claim]


class Reading:
    """For `repo` and the other repositories of its client, so that no account sees another client's."""

    def __init__(self, payer: Payer, branches: Branches, repo: str) -> None:
        self._payer, self._branches = payer, branches
        charter = payer.charter
        self._client = watching.client_of(charter, repo)
        others = (each.name for each in charter.repos if each.client.casefold() == self._client)
        self._repos = list(dict.fromkeys([repo, *others]))
        self.look = watching.last_look(payer.logbook)
        self.changes = pages.changes(payer.workspace, payer.logbook, self.look, self._client)
        self.news: list[News] = []

    @property
    def digest(self) -> str:
        return watching.digest(self.look, self.changes, self.news)

    def request(self, assigned: Assignment, records: Path, budget_usd: float, goal: str = "") -> Request:
        """With no site, so the agent has no tool at all."""
        repos = {name: self._telling_files(name) for name in self._repos}
        return Request(
            prompt=prompts.render("watch", changes=self.changes, repos=repos, goal=goal, most=_MOST_ITEMS),
            charter=self._payer.charter,
            account=assigned.account,
            records=records,
            budget_usd=budget_usd,
            seconds=_SECONDS,
            model=assigned.model,
            effort="low",
            schema=_SCHEMA,
        )

    def take(self, result: Result) -> None:
        """Check each quote, fill the inbox and send the digest. Raises CannotDo if there is no answer."""
        payer = self._payer
        try:
            claims = msgspec.convert(result.answer, _Answer).items
        except msgspec.ValidationError:
            cause = f"The agent gave no answer. {result.detail}".strip()
            raise CannotDo(cause, STAY_UNREAD) from None
        for claim in claims[:_MOST_ITEMS]:
            news, item = watching.weigh(claim, self.changes, self._repos)
            self.news.append(watching.enter(payer.logbook, news, item, payer.date) if item else news)
        watching.mark_read(payer.logbook, self.look, self._client)
        verified = plural(sum(each.verified for each in self.news), "item")
        if self.news or any(change.not_shown for change in self.changes):
            notify(payer.workspace, payer.charter, f"Night Orders: {verified} from the watch", self.digest)

    def _telling_files(self, name: str) -> dict[str, str]:
        with contextlib.suppress(NightError):  # a repository that is away is known by its name
            branch = self._branches(name)
            texts = {
                path: decoded(branch.repository.objects.read(f"{branch.base()}:{path}")) for path in _TELLING
            }
            return {path: text[:_SHOWN_OF_EACH] for path, text in texts.items() if text}
        return {}
