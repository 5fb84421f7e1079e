"""A job's record."""

from typing import Literal

from msgspec import Struct

from pm.book.schema import AgentName
from pm.closing import Closing, read_closing
from pm.records import Record

Outcome = Literal["queued", "running", "done", "unchecked", "failed", "blocked", "skipped", "interrupted"]
Landing = Literal["pending", "merged", "dropped"]


class Check(Struct, frozen=True, omit_defaults=True):
    command: str
    dir: str = ""
    named: bool = False  # the order names it, so making it pass is the job


class Checked(Struct, frozen=True, omit_defaults=True):
    """How a job's checks went, on one commit."""

    passed: bool
    commit: str
    failing: Check | None = None
    tail: str = ""  # of the output
    seconds: float = 0


class Attempt(Struct, kw_only=True, omit_defaults=True):
    """One agent run at a job."""

    records: str
    agent: AgentName
    account: str
    model: str
    ending: str = ""  # the adapter's; empty while it runs
    detail: str = ""
    message: str = ""
    denials: list[str] = []
    seconds: float = 0
    slept: float = 0
    tree: str = ""  # the copy's files when it had ended
    refused_for: str | None = None  # the reason, when its work was turned down and another attempt followed
    feedback: str = ""  # what that attempt was told
    set_aside: bool = False  # some of its files could not be taken into `tree`

    @property
    def counts(self) -> bool:
        """An interruption spends no attempt."""
        return self.ending in ("completed", "budget", "timeout", "error")

    @property
    def closing(self) -> Closing | None:
        return read_closing(self.message)


class Job(Record, kw_only=True):
    """One order, plan item or loop iteration on one night. Interrupted work goes on in a new record."""

    table = "jobs"
    date: str
    key: str
    uid: str = ""  # the same in each record of one piece of work, and in its commit
    parent: str  # the order's or loop's key
    kind: Literal["order", "item", "loop"] = "order"
    title: str
    repo: str
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    asked: str = ""  # the order as the agent was given it
    definition: str = ""
    fingerprint: str = ""  # changes when the order is edited
    hosts: tuple[str, ...] = ()  # its order's `Network`
    live: bool = False  # it is the latest word on an order that is still open in the book
    retry: bool = False  # the person wants it run again
    note: str = ""  # from the person, for that next run

    outcome: Outcome
    reason: str | None = None
    detail: str = ""
    remarks: list[str] = []
    doing: str = ""  # while it runs
    started: str | None = None
    ended: str | None = None
    attempts: list[Attempt] = []
    stuck: bool = False  # an error has broken it off twice in a row
    rebased: bool = False  # it has had its one more attempt from a new tip

    checks: tuple[Check, ...] = ()
    before: Checked | None = None
    decided: Checked | None = None
    old_code: Checked | None = None  # its new tests, run on the code from before it
    broken_by: str | None = None  # the later job, or the base, after which its check fails

    copy: str = ""  # its folder, while it has one
    start: str = ""  # the commit that its work is a change to
    commit: str | None = None
    branch: str | None = None
    files: list[str] = []
    landing: Landing | None = None

    @property
    def accepted(self) -> bool:
        return self.outcome in ("done", "unchecked")

    @property
    def needs_its_copy(self) -> bool:
        """After a crash or an error the work is on no ref, even if its order has since left the book."""
        return self.outcome in ("running", "interrupted") and (self.live or self.reason in ("crash", "error"))

    @property
    def attempts_spent(self) -> int:
        return sum(attempt.counts for attempt in self.attempts)

    @property
    def agent_seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def message(self) -> str:
        return self.attempts[-1].message if self.attempts else ""

    @property
    def closing(self) -> Closing | None:
        return read_closing(self.message)

    @property
    def denials(self) -> list[str]:
        return [denial for attempt in self.attempts for denial in attempt.denials]
