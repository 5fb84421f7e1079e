"""The health desk at work: it reads the records and writes the reports. It needs no lock."""

import contextlib
from dataclasses import replace
from datetime import date as Date

from health.desk.facts import count_needed, gather
from health.desk.machine import halt_of
from health.desk.markdown import report
from health.desk.verdict import Verdict, weigh
from health.page import page
from ops.capture import stamps
from ops.git.night_branch import Branches
from ops.night import lock
from pm.alerts import clear_alert
from pm.book.reader import read_book
from pm.files import write_whole
from pm.logbook import Logbook
from pm.status import EXIT_CODES
from pm.workspace import Workspace

MARKDOWN, PAGE = "REPORT.md", "REPORT.html"


def refresh(workspace: Workspace, *, concluding: bool = False) -> Verdict:
    """Rewrite the reports, and end the night's alert if the person has dealt with every job behind it.

    The score stage is `concluding`: what needs the person at that moment is the night's count for the trend.
    """
    book, logbook, running = read_book(workspace), Logbook(workspace), lock.is_held(workspace)
    if not running and not book.unreadable:  # whoever holds the lock has done so
        Branches(logbook, book.charter).reconcile()
    facts = gather(workspace, book, logbook, running=running, slept_through=_slept_through(workspace))
    verdict = weigh(facts)
    if concluding:
        verdict = replace(verdict, facts=count_needed(logbook, facts, verdict.things))
    _end_settled_alerts(workspace, verdict)
    write_whole(workspace.root / MARKDOWN, report(verdict))
    write_whole(workspace.root / PAGE, page(verdict))
    return verdict


def _end_settled_alerts(workspace: Workspace, verdict: Verdict) -> None:
    facts = verdict.facts
    waits = any(case.waits or (case.job.reason == "repo" and case.stands) for case in facts.latest)
    if not waits and not EXIT_CODES[halt_of(facts.night)[0]]:
        for cause in facts.alerts.keys() & {"night-partial", "night-failed", "night-blocked"}:
            clear_alert(workspace, cause)


def _slept_through(workspace: Workspace) -> str | None:
    with contextlib.suppress(FileNotFoundError, ValueError):  # a damaged stamp counts as absent
        text = stamps.path(workspace, "slept-through").read_text(encoding="utf-8-sig")
        return Date.fromisoformat(text.strip()).isoformat()
    return None
