"""The health desk at work: it reads the records and writes the reports. It waits for no lock."""

import contextlib
import traceback
from dataclasses import replace
from datetime import date as Date

from health.desk.facts import count_needed, gather
from health.desk.markdown import report
from health.desk.verdict import Verdict, weigh
from health.page import page
from ops import stamps
from ops.branches.night_branch import Branches
from ops.desk import standing
from ops.machine import host
from ops.recovery import lock
from pm.alerts import alerts, clear_alert
from pm.book.reader import read_book
from pm.files import write_whole
from pm.logbook import Logbook
from pm.workspace import Workspace

MARKDOWN, PAGE = "REPORT.md", "REPORT.html"


def refresh(workspace: Workspace, *, concluding: bool = False) -> Verdict:
    """Rewrite the reports, and end each of the night's alerts whose cause is gone.

    The score stage is `concluding`: what needs the person at that moment is the night's count for the trend.
    """
    book, logbook = read_book(workspace), Logbook(workspace)
    if not book.unreadable:
        lock.if_free(workspace, Branches(logbook, book.charter).reconcile)
    running = lock.is_held(workspace)
    facts = gather(workspace, book, logbook, running=running, slept_through=_slept_through(workspace))
    over = standing.overtaken(workspace, facts.now, concluding=concluding)
    facts = replace(facts, alerts={cause: text for cause, text in facts.alerts.items() if cause not in over})
    verdict = weigh(facts)
    if concluding:
        verdict = replace(verdict, facts=count_needed(logbook, facts, verdict.things))
    if host.refusal(book.charter):  # the reports here are another machine's, synced
        return verdict
    for cause in standing.settled(facts):
        clear_alert(workspace, cause)
    write_whole(workspace.root / MARKDOWN, report(verdict))
    write_whole(workspace.root / PAGE, page(verdict))
    return verdict


def keep_current(workspace: Workspace) -> None:
    """For the poller: an alert must end, and the reports follow it, though nobody runs a command."""
    written = stamps.modified(workspace.root / MARKDOWN)
    if written and (alerts(workspace) or stamps.modified(workspace.private / "alerts") > written):
        try:
            refresh(workspace)
        except Exception:  # it goes to the poller's log, and must not keep a night from starting
            traceback.print_exc()


def _slept_through(workspace: Workspace) -> str | None:
    with contextlib.suppress(FileNotFoundError, ValueError):  # a damaged stamp counts as absent
        text = stamps.path(workspace, "slept-through").read_text(encoding="utf-8-sig")
        return Date.fromisoformat(text.strip()).isoformat()
    return None
