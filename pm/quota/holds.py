"""Why an account may not pay now: what happened to a run on it, and what the charter makes of its windows."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, time, timedelta
from typing import Literal

from pm.book.schema import Charter
from pm.logbook import Logbook
from pm.quota.readings import FIVE_HOUR, Reading
from pm.records import Halt, Record

HoldReason = Literal["fence", "install", "auth", "outage", "canary", "overage", "limit", "quota"]

# What a night is when a job was left for this reason, gravest first.
HALTS: dict[HoldReason, Halt] = {
    "fence": "fence-failed",
    "install": "auth-failed",
    "auth": "auth-failed",
    "outage": "outage",
    "canary": "failed",
    "overage": "skipped-quota",
    "limit": "skipped-quota",
    "quota": "skipped-quota",  # one of the charter's own rules
}
GATE_LIFTS: tuple[HoldReason, ...] = ("fence", "install")
CANARY_LIFTS = tuple(reason for reason in HALTS if reason not in GATE_LIFTS)

_CLEARLY_NOT_FULL = 90  # percent; a parallel run may still report what it read just before a refusal
_FIVE_HOURS = timedelta(hours=5)
_LAST_REQUEST_SECONDS = 60  # a request made this close to a reset may open the next window


class Hold(Record, kw_only=True):
    """With `until` it ends by itself. Without, the account is benched until it is proved again."""

    table = "holds"
    account: str
    reason: HoldReason
    why: str
    login: str = ""  # the command that logs the account in, if that is the fix
    until: float | None = None
    scope: str = ""  # the one model that it is for
    full: tuple[str, ...] = ()  # the windows that had a request refused

    def outlived(self, readings: Mapping[str, Reading]) -> bool:
        """Whether its full windows have room before their time, as after a move to a larger plan."""
        emptied = (name in readings and readings[name].percent < _CLEARLY_NOT_FULL for name in self.full)
        return bool(self.full) and all(emptied)

    def __str__(self) -> str:
        if self.until is None:
            fix = f" Log in with: {self.login}" if self.login else ""
            return f"{self.account} is benched: {self.why}{fix}"
        return f"{self.account} waits until {moment(self.until)}: {self.why}"


def benches(logbook: Logbook, account: str, reasons: Collection[HoldReason]) -> list[Hold]:
    return [hold for hold in logbook.find(Hold, account=account) if not hold.until and hold.reason in reasons]


def lift(logbook: Logbook, holds: Iterable[Hold]) -> None:
    for hold in holds:
        logbook.delete(hold)


def by_the_charter(
    charter: Charter,
    account: str,
    windows: Mapping[str, Reading],
    points_tonight: float,
    now: datetime,
    *,
    starting: bool,
) -> Iterator[Hold]:
    """`windows` are the unexpired ones that count for the run. A job under way may fill the five hours."""

    def hold(reason: HoldReason, why: str, until: float) -> Hold:
        return Hold(account=account, reason=reason, why=why, until=until)

    for window in windows.values():
        reset = window.resets_at or window.expires
        used = f"its {label(window.name)} is {window.percent:g}% used"
        if window.percent >= 100 and not charter.allow_overage:
            yield hold("limit", f"{used}.", reset)
        elif window.name != FIVE_HOUR and 100 - window.percent < charter.plan_floor_percent:
            yield hold("quota", f"{used}, and `plan_floor_percent` is {charter.plan_floor_percent:g}.", reset)
        elif window.name == FIVE_HOUR and starting and window.percent > charter.five_hour_max_percent:
            most = charter.five_hour_max_percent
            yield hold("quota", f"{used}, and `five_hour_max_percent` is {most:g}.", reset)
    if (cap := charter.plan_percent_per_night) is not None and points_tonight >= cap:
        why = f"tonight took {points_tonight:.3g}% of its week, and `plan_percent_per_night` is {cap:g}."
        yield hold("quota", why, _next(time(12), now))
    if charter.fresh_by is not None:
        fresh = _next(charter.fresh_by, now)
        open_until = (windows[FIVE_HOUR].resets_at if FIVE_HOUR in windows else None) or 0
        would_open = open_until < now.timestamp() + _LAST_REQUEST_SECONDS
        if would_open and (now + _FIVE_HOURS).timestamp() > fresh:
            yield hold("quota", "a five-hour window opened now would run past `fresh_by`.", fresh)


def label(window: str) -> str:
    model = window.partition(":")[2]
    return "five-hour window" if window == FIVE_HOUR else f"week for {model}" if model else "week"


def moment(epoch: float) -> str:
    """To the nearest minute, since a reset wobbles around the hour."""
    return f"{datetime.fromtimestamp(round(epoch / 60) * 60):%a %d %b %H:%M}"


def _next(wall: time, now: datetime) -> float:
    today = datetime.combine(now.astimezone().date(), wall)
    return (today if today.timestamp() > now.timestamp() else today + timedelta(days=1)).timestamp()
