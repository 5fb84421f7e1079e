"""What a night writes down. Dates are a night's (`2027-01-31`); times are RFC 3339 with an offset."""

from typing import ClassVar, Literal

from msgspec import Struct

from pm.book.schema import DEFAULT_AGENT, AgentName, Lane

ChargeKind = Literal["canary", "attempt", "judge", "planner", "proposal", "bench", "watch", "imported"]
Halt = Literal[
    "bad-book",
    "fence-failed",
    "auth-failed",
    "outage",
    "no-workers",
    "failed",
    "interrupted",
    "budget-stop",
    "paused",
    "skipped-quota",
    "skipped-power",
]


class Record(Struct, kw_only=True, omit_defaults=True):
    table: ClassVar[str]
    id: int = 0  # 0 until it is saved


class Event(Record, kw_only=True):
    """A line of `night log`."""

    table = "events"
    date: str
    at: str
    key: str = ""
    text: str


class Run(Record, kw_only=True):
    """One `night run`. A date may have several."""

    table = "runs"
    date: str
    started: str
    ended: str | None = None
    lanes: tuple[Lane, ...]
    polled: bool = False
    probe: bool = False  # it stops after the gates
    cap_usd: float | None = None  # the night's cap as it then was
    passed: list[Halt] = []  # the gates that it got through
    killed: bool = False  # it was never scored
    offer_called_off: bool = False  # it was stopped before its pull requests were up to date
    halt: Halt | None = None  # the gate that stopped it
    why: str = ""  # the halt's cause and fix
    remarks: list[str] = []  # for the report


class Charge(Record, kw_only=True):
    """Money for one agent run: written before the run starts, and settled however it ends."""

    table = "charges"
    date: str
    at: str
    kind: ChargeKind
    key: str = ""
    job: str = ""  # the job's uid
    agent: AgentName = DEFAULT_AGENT
    account: str = ""
    model: str = ""
    records: str = ""  # its folder, relative to the workspace
    reserved_usd: float
    cost_usd: float | None = None  # None while it is open
    basis: Literal["reported", "estimated", "unknown"] = "reported"  # unknown: charged its whole reservation
    billed: bool = False  # False on a plan, where dollars are API-equivalents
    last_response_usd: float = 0
    seconds: float = 0


class Branch(Struct, kw_only=True):
    """A repository's open night branch, remembered as the fact `branch:<repository>`."""

    name: str
    date: str
    base: str  # the person's commit, as recorded by the last snapshot
    fork: str  # the base commit that its commits sit on; older than `base` after a conflict
    superseded: dict[str, str] = {}  # earlier branches with their tips, until they can be archived
    base_name: str = ""  # as last reconciled
    first_name: str = ""  # of the repository, if it has been renamed in the charter since
    remote: str = ""  # where its pull requests are merged, if the base follows a fork
    reconciled: tuple[str, ...] = ()  # the base and tip for which landings were last worked out
