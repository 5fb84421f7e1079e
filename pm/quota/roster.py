"""Every account as it stands at one moment, and which of them gets a run. Only `read_roster` reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from pm import clock
from pm.book.schema import Account, AgentName, Charter
from pm.logbook import Logbook
from pm.quota.calibration import share_of_week
from pm.quota.candidates import accounts_of, candidates, why_none
from pm.quota.holds import HALTS, Hold, HoldReason, by_the_charter
from pm.quota.readings import WEEK, Reading, covers, latest, points_taken
from pm.records import Charge
from pm.tasks import Task

MOST_SWITCHES = 3
SWITCH_SECONDS = 5 * 3600
RESET_IS_NEAR_SECONDS = 30 * 60


class NoAccount(Exception):
    """No account that may pay for the work can do so now. The text says why, and what would mend it."""

    def __init__(self, holds: Sequence[Hold], remark: str = "") -> None:
        logins = [hold for hold in holds if hold.reason == "auth"]  # last, since each ends in a command
        said = [*(hold for hold in holds if hold not in logins), remark, *logins]
        super().__init__(" ".join(filter(None, map(str, said))))
        self.holds = holds
        # While one of them will have room again by itself, the work only waits.
        soonest = min((hold for hold in holds if hold.until), key=lambda hold: hold.until or 0, default=None)
        telling = soonest or min(holds, key=lambda hold: list(HALTS).index(hold.reason), default=None)
        self.reason: HoldReason = telling.reason if telling else "auth"
        self.until = soonest.until if soonest else None


@dataclass(frozen=True)
class Roster:
    charter: Charter
    now: datetime
    readings: dict[str, dict[str, Reading]] = field(default_factory=dict)  # by account and window
    holds: Sequence[Hold] = ()
    points_tonight: dict[str, float] = field(default_factory=dict)
    switches: Sequence[float] = ()  # when a limited job was moved
    among: Collection[str] | None = None  # the accounts that a worker has; None on the runner's machine

    def choose(
        self, agent: AgentName, task: Task | None, model: str, *, last: str = "", starting: bool = True
    ) -> Account:
        """The job's `last` account while that is healthy, else the one with most headroom."""
        options = self.options(agent, task, model, last=last, starting=starting)
        if not options:
            raise NoAccount([], why_none(self.charter, agent, task))
        holds = {a.id: self.hold(a.id, model, starting=starting or last not in ("", a.id)) for a in options}
        if free := [account for account in options if not holds[account.id]]:
            return max(free, key=lambda account: self._rank(account.id, model))
        stuck = self.charter.failover == "auto" and len(options) < len(candidates(self.charter, agent, task))
        remark = f"There have been {MOST_SWITCHES} failovers in five hours." if stuck else ""
        raise NoAccount([hold for hold in holds.values() if hold], remark)

    def options(
        self, agent: AgentName, task: Task | None, model: str, *, last: str = "", starting: bool = True
    ) -> list[Account]:
        """The candidates; or only the job's own, unless that is benched or the job may fail over."""
        found = candidates(self.charter, agent, task)
        found = [account for account in found if self.among is None or account.id in self.among]
        own = [account for account in found if account.id == last]
        hold = self.hold(last, model, starting=starting) if own else None
        switches = recent(self.switches, self.now.timestamp())
        may_switch = self.charter.failover == "auto" and len(switches) < MOST_SWITCHES
        return found if not own or (hold and (hold.until is None or may_switch)) else own

    def hold(self, account: str, model: str, *, starting: bool = True) -> Hold | None:
        """The hold that lasts longest; failing that, why the account is benched."""
        charter, own = self.charter, self.holds_on(account, model)
        timed = []
        if charter.billing == "plan":
            allowed = ("overage",) if charter.allow_overage else ()
            timed += [hold for hold in own if hold.until and hold.reason not in allowed]
            windows, points = self.windows(account, model), self.points_tonight.get(account, 0)
            timed += by_the_charter(charter, account, windows, points, self.now, starting=starting)
        benches = [hold for hold in own if hold.until is None]
        return max(timed, key=lambda hold: hold.until or 0) if timed else next(reversed(benches), None)

    def holds_on(self, account: str, model: str) -> list[Hold]:
        """Those on record that have not ended, and that count for `model`."""
        own = (hold for hold in self.holds if hold.account == account and covers(hold.scope, model))
        standing = (hold for hold in own if hold.until is None or hold.until > self.now.timestamp())
        return [hold for hold in standing if not hold.outlived(self.readings.get(account, {}))]

    def windows(self, account: str, model: str) -> dict[str, Reading]:
        """The readings that still hold, and that count for `model`."""
        return {
            name: reading
            for name, reading in self.readings.get(account, {}).items()
            if self.now.timestamp() < reading.expires and covers(reading.scope, model)
        }

    def headroom(self, account: str, model: str) -> float | None:
        """What is left of its tightest window."""
        soon = self.now.timestamp() + RESET_IS_NEAR_SECONDS
        left = (
            100 if window.resets_at and window.resets_at <= soon else max(0, 100 - window.percent)
            for window in self.windows(account, model).values()
        )
        return min(left, default=None)

    def unbenched(self, reasons: Sequence[HoldReason] = tuple(HALTS)) -> "Roster":
        """As it will be if the accounts that are benched for those reasons pass their next proof."""
        return replace(self, holds=[hold for hold in self.holds if hold.until or hold.reason not in reasons])

    def _rank(self, account: str, model: str) -> tuple[bool, float]:
        headroom = self.headroom(account, model)
        return not self.hold(account, model), -1 if headroom is None else headroom


def read_roster(logbook: Logbook, charter: Charter, date: str) -> Roster:
    now = clock.now()
    ids = [account.id for account in accounts_of(charter)] if charter.billing == "plan" else []
    capped = ids if charter.plan_percent_per_night is not None else []
    return Roster(
        charter,
        now,
        readings={account: latest(logbook, account, now.timestamp()) for account in ids},
        holds=logbook.holds_in_force(Hold, now.timestamp()),
        points_tonight={account: _points(logbook, charter, account, date) for account in capped},
        switches=logbook.recall("switches", list[float]) or [],
    )


def recent(moves: Sequence[float], now: float) -> list[float]:
    return [at for at in moves if at > now - SWITCH_SECONDS]


def note_switch(logbook: Logbook, roster: Roster) -> None:
    now = roster.now.timestamp()
    logbook.remember("switches", [*recent(roster.switches, now), now])


def _points(logbook: Logbook, charter: Charter, account: str, date: str) -> float:
    """As the week's readings show it; with none, as estimated from the dollars."""
    if readings := logbook.readings_of_night(Reading, account, WEEK, date):
        return points_taken(readings)
    usd = sum(c.cost_usd or 0 for c in logbook.find(Charge, date=date) if c.account == account)
    return share_of_week(logbook, charter, usd) or 0
