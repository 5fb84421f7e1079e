"""The gate: every reason not to start that costs nothing to find out, cheapest first."""

from graph import analysis
from ops.agents import AGENTS
from ops.capture import power
from ops.job import start
from ops.night.context import Night, Over
from ops.night.recover import recover
from ops.night.survey import agenda_of
from ops.probe import ensure_proved
from ops.sandbox.command import sandbox_fault
from pm import money
from pm.agenda import Agenda
from pm.book.schema import Charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.text import plural

_NOT_TONIGHTS = ("finished", "dropped", "lane")  # reasons that the night's report need not repeat


def gate(night: Night) -> None:
    recover(night.workspace, night.logbook, night.branch, own_run=night.run.id)
    night.passed("interrupted", "failed")
    if not night.book.unreadable:
        night.passed("bad-book")
    night.require_go()
    charter = night.charter
    night.run.cap_usd = charter.cost_cap_per_night_usd
    if why := money.overspending(night.logbook, charter):
        raise Over("paused", why)
    night.passed("paused")

    if night.run.polled and (why := power.refusal(charter, night.run.lanes[0])):
        raise Over("skipped-power", why)
    night.passed("skipped-power")

    agenda = agenda_of(night)
    _write_down(night, agenda)
    if not agenda.tasks:
        raise Over(None, "There is nothing to do.")

    if why := out_of_money(night.logbook, charter, night.date, agenda):
        raise Over("budget-stop", why)
    night.passed("budget-stop")

    _prove_the_fence(night, agenda)
    night.passed("fence-failed")
    if night.run.probe:
        raise Over(
            None, f"The gates are open for {plural(len(agenda.tasks), 'job')}; NIGHT_PROBE stops here."
        )


def out_of_money(logbook: Logbook, charter: Charter, date: str, agenda: Agenda) -> str | None:
    """Why the caps let no job start, if they do not."""
    cap, ready = money.tightest(logbook, charter, date), analysis.ready(agenda.tasks)
    wanted = (agenda.wanted_usd(task, charter, logbook) for task in agenda.tasks if task.id in ready)
    if any(money.grant(usd, cap.room_usd, others_running=False) for usd in wanted):
        return None
    return f"{cap}, which leaves less than half of any job's budget. Wait, or raise `{cap.dial}`."


def _write_down(night: Night, agenda: Agenda) -> None:
    for problem in agenda.problems:
        (night.remark if problem.severity == "error" else night.log)(
            f"{problem.file}:{problem.line}: {problem.message}"
        )
    for skip in agenda.skipped:
        if skip.reason not in _NOT_TONIGHTS:
            start.skip(night.logbook, start.blank(skip.task, night.date), skip.reason, skip.detail)
    for task in agenda.tasks:
        start.queue(night.logbook, task, night.date)


def _prove_the_fence(night: Night, agenda: Agenda) -> None:
    if fault := sandbox_fault():
        raise Over("fence-failed", fault)
    for agent in sorted({task.agent(night.charter) for task in agenda.tasks}):
        try:
            AGENTS[agent].version()
        except NightError as error:
            raise Over("auth-failed", str(error)) from None
        if fault := ensure_proved(night.workspace, night.charter, agent):
            raise Over("fence-failed", fault)
