"""The health desk at work: it reads the records and writes the reports. It waits for no lock."""

import contextlib
import traceback
from dataclasses import replace
from datetime import date as Date
from datetime import datetime

from health.desk.facts import count_needed, gather
from health.desk.machine import ended_alerts
from health.desk.markdown import report
from health.desk.verdict import Verdict, weigh
from health.page import page
from ops import stamps
from ops.recovery.current import Current, reading
from pm.alerts import alerts, clear_alert
from pm.files import write_whole
from pm.logbook import Logbook
from pm.workspace import Workspace

MARKDOWN, PAGE = "REPORT.md", "REPORT.html"


def verdict_on(current: Current, *, concluding: bool = False) -> Verdict:
    """It writes nothing."""
    workspace = current.workspace
    facts = gather(
        workspace,
        current.book,
        current.logbook,
        current.tasks,
        current.night(),
        waits=current.waits(),
        blockers=current.blockers(),
        trouble=current.trouble_with,
        slept_through=_slept_through(workspace),
    )
    over = _overtaken(workspace, facts.now, concluding=concluding)
    facts = replace(facts, alerts={cause: text for cause, text in facts.alerts.items() if cause not in over})
    return weigh(facts)


def refresh(workspace: Workspace, *, concluding: bool = False) -> Verdict:
    """Rewrite the reports, and end each of the night's alerts whose cause is gone.

    The score stage is `concluding`: what needs the person at that moment is the night's count for the trend.
    """
    verdict = verdict_on(reading(workspace), concluding=concluding)
    facts = verdict.facts
    if concluding:
        verdict = replace(verdict, facts=count_needed(Logbook(workspace), facts, verdict.things))
    if facts.blocker("elsewhere"):  # the reports here are another machine's, synced
        return verdict
    for cause in ended_alerts(facts):
        clear_alert(workspace, cause)
    write_whole(workspace.root / MARKDOWN, report(verdict))
    write_whole(workspace.root / PAGE, page(verdict))
    return verdict


def keep_current(workspace: Workspace, *, has_news: bool = False) -> None:
    """For the poller: an alert must end, and the reports follow it, though nobody runs a command."""
    written = stamps.modified(workspace.root / MARKDOWN)
    if written and (has_news or alerts(workspace) or stamps.modified(workspace.private / "alerts") > written):
        try:
            refresh(workspace)
        except Exception:  # it goes to the poller's log, and must not keep a night from starting
            traceback.print_exc()


def _overtaken(workspace: Workspace, now: datetime, *, concluding: bool) -> set[str]:
    """The watchdog's alarms that a run has since answered. It clears them itself, up to an hour later."""
    owed, concluded = stamps.read_time(workspace, "window"), stamps.read_time(workspace, "concluded")
    over = {
        "watchdog-stalled": stamps.night_is_running(workspace, now)
        or not (workspace.private / "heartbeat").exists(),
        "watchdog-missed": owed and concluded and concluded >= owed,
    }
    return {cause for cause, is_over in over.items() if is_over or concluding}


def _slept_through(workspace: Workspace) -> str | None:
    with contextlib.suppress(FileNotFoundError, ValueError):  # a damaged stamp counts as absent
        text = stamps.path(workspace, "slept-through").read_text(encoding="utf-8-sig")
        return Date.fromisoformat(text.strip()).isoformat()
    return None
