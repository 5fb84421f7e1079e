"""The score stage: close the run, write the night's report, and tell the person what they must know."""

import contextlib
from collections.abc import Iterator

from health import summary
from health.assessment import assessment_of
from health.night_report import night_report
from health.skips import by_detail, faults_of_an_idle_night
from ops import desk, knowledge, stamps
from ops.night.context import Night
from ops.night.issues import ask_on_issues
from ops.notify import notify, ping
from pm import clock, search
from pm.aftermath import Aftermath
from pm.agenda import start
from pm.alerts import alerts, clear_alert, raise_alert
from pm.errors import print_if_bug
from pm.files import write_whole
from pm.job import Job, Reason, Trait
from pm.status import EXIT_CODES, NightRecord, read_night
from pm.text import fenced, first_few, markdown_line, one_line

_MOST_FAULTS = 5


def score(night: Night) -> None:
    workspace, run = night.workspace, night.run
    night.reconcile()  # a stage may have died
    for job in night.logbook.find(Job, outcome="queued"):
        start.skip(
            night.logbook, job, Reason(run.halt or "deferred"), run.why or "The night ended before its turn."
        )
    with remarking_on_failure(night, "what the jobs left"):
        _write_aftermath(night)
    with remarking_on_failure(night, "the questions to their issues"):
        ask_on_issues(night)
    run.ended = clock.timestamp()
    night.logbook.save(run)
    if night.charter.qmd and not night.elsewhere:
        with remarking_on_failure(night, "the records to QMD"):
            _write_report(night)  # for QMD to take in. `tell` writes it again, with what is remarked here
            for remark in knowledge.conclude(workspace, night.logbook, night.charter, night.date):
                night.remark(remark)
    tell(night)
    stamps.write_time(workspace, "concluded", clock.now())
    with remarking_on_failure(night, "the search index"):  # last, since it takes in the report
        search.refresh(workspace, night.logbook)


def _write_aftermath(night: Night) -> None:
    aftermath = Aftermath(night.workspace, night.book, night.logbook, night.date)
    for what, step in aftermath.steps():
        with remarking_on_failure(night, what):
            step()
    for remark in aftermath.remarks:
        night.remark(remark)


def _write_report(night: Night) -> NightRecord:
    record = read_night(night.logbook, night.date)
    assessments = {job.key: assessment_of(night.logbook, job) for job in record.jobs}
    write_whole(night.workspace.nights / f"{night.date}.md", night_report(record, assessments))
    return record


@contextlib.contextmanager
def remarking_on_failure(night: Night, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        print_if_bug(error)
        night.remark(f"Could not write {what}; the next night tries again. {one_line(str(error), 600)}")


def tell(night: Night) -> None:
    """One alert for as long as its cause stands, and one notification for each piece of news."""
    if night.elsewhere:
        return  # the reports and alerts here are another machine's, synced
    workspace, record = night.workspace, _write_report(night)
    night.log(f"the night is {record.status}")
    raised = _alert(night, record)
    headline = _refresh_the_report(night)
    standing = {cause for cause in alerts(workspace) if cause.startswith("night-")}
    worked = any(
        job.outcome not in ("skipped", "interrupted") and (job.started or "") >= night.run.started
        for job in record.jobs
    )
    if not night.run.probe:
        if _newly_stuck(night, record) or worked or raised & standing:
            notify(
                workspace, night.charter, f"Night Orders: {record.status}", f"{headline}. {record.summary()}"
            )
        ping(night.charter, "fail" if standing else "success")


def _newly_stuck(night: Night, record: NightRecord) -> bool:
    """Whether an order now waits for the person that did not when they were last told."""
    skipped = (job for job in record.jobs if job.outcome == "skipped")
    stuck = [f"{job.key} {job.reason}" for job in skipped if job.has(Trait.NEEDS_MENDING)]
    told = night.logbook.recall("stuck", list[str]) or []
    night.logbook.remember("stuck", stuck)
    return not set(stuck) <= set(told)


def _alert(night: Night, record: NightRecord) -> set[str]:
    """Returns the causes that are new."""
    workspace, troubles = night.workspace, {}
    faults, see = _faults(night, record), f"See REPORT.md and pm/nights/{record.date}.md."
    if EXIT_CODES[record.status]:
        troubles[f"night-{record.status}"] = f"{record.summary()}\n{faults}{see}"
    elif faults:
        troubles["night-skipped"] = (
            f"Nothing ran in the night of {record.date}: every order was skipped.\n{faults}{see}"
        )
    if overspent := next((each for each in night.blockers() if each.rule == "overspent"), None):
        troubles["night-overspent"] = str(overspent)
    for cause in alerts(workspace):
        if cause.startswith("night-") and cause not in troubles:
            clear_alert(workspace, cause)
    return {cause for cause, text in troubles.items() if raise_alert(workspace, cause, text)}


def _faults(night: Night, record: NightRecord) -> str:
    """Each fault that kept the whole night from working, with its check's own error."""
    text = ""
    for jobs in by_detail(faults_of_an_idle_night(record.jobs))[:_MOST_FAULTS]:
        keys = first_few([job.key for job in jobs])
        output = summary.check_output(night.workspace, jobs[0].before)
        text += f"\n{markdown_line(f'{keys}: {jobs[0].detail}')}\n\n"
        text += f"{fenced(output)}\n\n" if output else ""
    return text


def _refresh_the_report(night: Night) -> str:
    """The verdict's headline. If the desk fails, the night goes on, and no old report passes for new."""
    try:
        return desk.refresh(night.workspace, concluding=True).headline
    except Exception as error:
        print_if_bug(error)
        headline, root = "UNKNOWN: the health desk failed", night.workspace.root
        night.log(f"The health desk failed: {error}")
        advice = f"The night's own record is pm/nights/{night.date}.md. Try again with `night health`."
        with contextlib.suppress(OSError):
            write_whole(root / desk.MARKDOWN, f"# {headline}\n\n{markdown_line(str(error))}\n\n{advice}\n")
            (root / desk.PAGE).unlink(missing_ok=True)
        return headline
