"""The accounts as `night quota` and `night accounts` show them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ops.spending import sources
from ops.spending.assigning import model_for
from pm.book.schema import Account, AgentName, Charter
from pm.quota.candidates import accounts_in_use, accounts_of
from pm.quota.readings import FIVE_HOUR, WEEK, Reading
from pm.quota.roster import Roster
from pm.workspace import Workspace

_State = Literal["ready", "held", "benched", "unassigned"]


@dataclass(frozen=True)
class WindowView:
    percent: float | None = None  # None once the reading has expired
    resets_at: datetime | None = None
    read_at: datetime | None = None
    source: str | None = None


@dataclass(frozen=True)
class AccountView:
    id: str
    agent: AgentName
    pool: bool
    client: str | None
    state: _State
    detail: str
    held_until: datetime | None
    headroom: float | None
    windows: dict[str, WindowView]


def overview(workspace: Workspace, charter: Charter, *, refresh: bool = False) -> list[AccountView]:
    roster = sources.roster_now(workspace, charter, asking=refresh, preview=True)
    heard_of = {hold.account for hold in roster.holds} | {
        name for name, read in roster.readings.items() if read
    }
    in_use = accounts_in_use(charter)  # or an order has named its agent, and it has been heard of
    return [_account(roster, each) for each in accounts_of(charter) if each in in_use or each.id in heard_of]


def _account(roster: Roster, account: Account) -> AccountView:
    model = model_for(roster.charter, None, account.agent)
    hold, readings = roster.hold(account.id, model), roster.readings.get(account.id, {})
    assigned: _State = "ready" if account.pool or account.client else "unassigned"
    return AccountView(
        id=account.id,
        agent=account.agent,
        pool=account.pool,
        client=account.client or None,
        state=("held" if hold.until else "benched") if hold else assigned,
        detail=str(hold or ""),
        held_until=_time(hold.until if hold else None),
        headroom=roster.headroom(account.id, model),
        windows={name: _window(readings.get(name), roster.now) for name in (FIVE_HOUR, WEEK, *readings)},
    )


def _window(reading: Reading | None, now: datetime) -> WindowView:
    if not reading:
        return WindowView()
    if now.timestamp() >= reading.expires:
        return WindowView(read_at=_time(reading.at), source=reading.source)
    return WindowView(reading.percent, _time(reading.resets_at), _time(reading.at), reading.source)


def _time(epoch: float | None) -> datetime | None:
    return datetime.fromtimestamp(round(epoch)).astimezone() if epoch else None
