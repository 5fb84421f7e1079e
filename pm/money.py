"""The caps: how much room is left under them, and what a job may start with."""

from dataclasses import dataclass

from pm import clock
from pm.book.schema import Charter
from pm.logbook import Logbook
from pm.records import Charge, Run
from pm.text import dollars

CANARY_USD = 0.1
SMALLEST_BUDGET_USD = 0.001
_DEAREST_RESPONSE_USD = 2  # a response that costs more is no excuse for passing the cap


@dataclass(frozen=True)
class Cap:
    name: str
    dial: str
    limit_usd: float
    spent_usd: float  # with open reservations

    @property
    def room_usd(self) -> float:
        return max(0, round(self.limit_usd - self.spent_usd, 6))

    def __str__(self) -> str:
        return f"{dollars(self.spent_usd)} of the {self.name} cap of {dollars(self.limit_usd)} is spent"


def caps(logbook: Logbook, charter: Charter, date: str) -> list[Cap]:
    """Later dates count too, so that a clock set back frees no money."""
    week_began, month_began = clock.days_after(date, -6), f"{date[:8]}01"
    spent = logbook.spent_by_date(min(week_began, month_began))
    week = sum(usd for day, usd in spent.items() if day >= week_began)
    month = sum(usd for day, usd in spent.items() if day >= month_began)
    return [
        Cap("night's", "cost_cap_per_night_usd", charter.cost_cap_per_night_usd, spent.get(date, 0)),
        Cap("7-day", "cost_cap_rolling_7day_usd", charter.cost_cap_rolling_7day_usd, week),
        Cap("monthly", "monthly_cost_cap_usd", charter.monthly_cost_cap_usd, month),
    ]


def tightest(logbook: Logbook, charter: Charter, date: str) -> Cap:
    return min(caps(logbook, charter, date), key=lambda cap: cap.room_usd)


def spent_on(logbook: Logbook, uid: str) -> float:
    """How much of its own budget a job has used, on every night that it ran.

    Its first run of unknown cost counts against the caps alone, or a power cut would leave it nothing.
    """
    attempts = [c for c in (logbook.find(Charge, job=uid) if uid else []) if c.kind == "attempt"]
    forgiven = next((charge for charge in attempts if charge.basis == "unknown"), None)
    return sum(charge.cost_usd or 0 for charge in attempts if charge is not forgiven)


def grant(wanted_usd: float, room_usd: float, *, others_running: bool) -> float | None:
    """The budget that a job may start with now. None: it waits if others are running, else it is deferred."""
    if wanted_usd <= 0 or room_usd <= 0:
        return None
    if wanted_usd <= room_usd + 1e-9:
        return wanted_usd
    return room_usd if not others_running and room_usd >= wanted_usd / 2 else None


def overspending(logbook: Logbook, charter: Charter) -> str | None:
    """Why nights are paused, if the last two that spent both passed the cap by more than it allows."""
    dates = sorted(logbook.last_dates_spent(logbook.recall("resumed", str) or "", 2))
    if len(dates) < 2 or not all(_overshot(logbook, charter, date) for date in dates):
        return None
    return f"The nights of {' and '.join(dates)} both passed the night's cap by more than a last response."


def forgive(logbook: Logbook, charter: Charter) -> None:
    """Lift that pause: the nights so far no longer count towards one."""
    if overspending(logbook, charter):
        logbook.remember("resumed", logbook.last_dates_spent("", 1)[0])


def _overshot(logbook: Logbook, charter: Charter, date: str) -> bool:
    cap = max((run.cap_usd for run in logbook.find(Run, date=date) if run.cap_usd), default=None)
    if cap is None or charter.cost_cap_per_night_usd > cap:
        return False
    charges = logbook.own_charges(date)
    over = (charge for charge in charges if (charge.cost_usd or 0) > charge.reserved_usd)
    allowed = sum(min(charge.last_response_usd, _DEAREST_RESPONSE_USD) for charge in over)
    return sum(charge.cost_usd or 0 for charge in charges) > cap + allowed + 1e-6
