"""What the pages of the morning, the night, dusk and the past show. They only read."""

from dataclasses import dataclass
from typing import Any, get_args

from health import page as report
from health.cost import By
from health.ledger import outlays
from ops import desk
from ops.forecast.tonight import Tonight
from ops.recovery.current import reading
from ops.serve.buttons import Buttons
from ops.setup.ordering import missing_fields
from ops.spending.overview import overview
from pm import clock
from pm import search as index
from pm.book.add_order import USUAL
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Charge
from pm.workspace import Workspace

Page = tuple[str, dict[str, Any]]  # a template, and what it is given

_NIGHTS_ON_A_PAGE = 30
_MOST_ROWS = 100
_LAST_EVENTS = 40


class NotFound(NightError):
    def __init__(self, what: str = "page") -> None:
        super().__init__(f"There is no such {what}.", "Earlier nights and their jobs are under Past.")


@dataclass(frozen=True)
class Asked:
    workspace: Workspace
    values: dict[str, str]  # from the path and the query

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str, absent: int = 0) -> int:
        text = self.text(name)
        if text and not (text.isdecimal() and len(text) < 12):
            raise NotFound
        return int(text) if text else absent


def missing(asked: Asked) -> Page:
    raise NotFound


def morning(asked: Asked) -> Page:
    current = reading(asked.workspace)
    verdict = desk.verdict_on(current)
    return "morning.html", report.context(verdict) | {"buttons": Buttons(current, verdict.facts.waits)}


def night(asked: Asked) -> Page:
    current = reading(asked.workspace)
    verdict = desk.verdict_on(current)
    facts = verdict.facts
    spent = {case.job.id: _spent(case.job, case.charges) for case in facts.latest}
    running = [case.job for case in facts.latest if case.job.outcome == "running"]
    return "night.html", report.context(verdict) | {
        "running": running,
        "spent": spent,
        "so_far": facts.night.cost_usd() + sum(job.running_usd or 0 for job in running),
        "untold": [job.key for job in running if spent[job.id] is None],
        "accounts": [] if current.book.unreadable else overview(asked.workspace, current.charter),
        "events": current.logbook.events_after(facts.night.date, 0)[-_LAST_EVENTS:],
        "holds": Buttons(current, facts.waits).for_holds(),
    }


def _spent(job: Job, charges: list[Charge]) -> float | None:
    """None if a run's cost is unknown, or its first has told nothing yet."""
    if any(charge.basis == "unknown" for charge in charges):
        return None
    known = [usd for usd in (*(charge.cost_usd for charge in charges), job.running_usd) if usd is not None]
    return sum(known) if known or not charges else None


def dusk(asked: Asked) -> Page:
    tonight = Tonight(asked.workspace, clock.now())
    required = [spec.name for spec in missing_fields(asked.workspace, tonight.charter, {})]
    return "dusk.html", {
        "forecast": tonight.forecast(),
        "repos": [repo.name for repo in tonight.charter.repos],
        "required": required,
        "usual": {name: text for name, text in USUAL.items() if name in required},
    }


def past(asked: Asked) -> Page:
    current = reading(asked.workspace)
    dates = current.logbook.dates_run(asked.text("before") or "9999", _NIGHTS_ON_A_PAGE + 1)
    nights = [current.night(date) for date in dates[:_NIGHTS_ON_A_PAGE]]
    return "past.html", {"nights": nights, "has_more": len(dates) > len(nights)}


def past_night(asked: Asked) -> Page:
    current = reading(asked.workspace)
    if not (record := current.night(asked.text("date"))).runs:
        raise NotFound("night")
    spent = {job.id: _spent(job, [c for c in record.charges if c.key == job.key]) for job in record.jobs}
    events = current.logbook.events_after(record.date, 0)
    return "past_night.html", {"night": record, "spent": spent, "events": events}


def search(asked: Asked) -> Page:
    logbook, words = Logbook(asked.workspace, preview=True), asked.text("words")
    index.refresh(asked.workspace, logbook)
    hits = index.search(logbook, [words], _MOST_ROWS)
    jobs = [logbook.latest(Job, date=hit.date, key=hit.job) for hit in hits]
    return "search.html", {"searched": words, "hits": list(zip(hits, jobs, strict=True))}


def spend(asked: Asked) -> Page:
    by = next((each for each in get_args(By) if each == asked.text("by")), "day")
    whole, groups = outlays(reading(asked.workspace).logbook, by)  # type: ignore[arg-type]
    rows = list(reversed(groups.items()) if by == "day" else groups.items())
    return "spend.html", {"by": by, "whole": whole, "rows": rows[:_MOST_ROWS], "more": len(rows[_MOST_ROWS:])}
