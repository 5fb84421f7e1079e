"""What a night leaves for the person: its report, its alert and its notification."""

from health.night_report import night_report
from ops.night.context import Night
from ops.notify import notify, ping
from pm import money
from pm.alerts import alerts, clear_alert, raise_alert
from pm.files import write_whole
from pm.status import EXIT_CODES, NightRecord, read_night


def tell(night: Night) -> None:
    record = read_night(night.logbook, night.date)
    write_whole(night.workspace.nights / f"{night.date}.md", night_report(record))
    night.log(f"the night is {record.status}")
    _alert(night, record)


def _alert(night: Night, record: NightRecord) -> None:
    """One alert for as long as its cause stands, and one notification for each piece of news."""
    workspace, charter = night.workspace, night.charter
    troubles = {}
    if EXIT_CODES[record.status]:
        troubles[f"night-{record.status}"] = f"{record.summary()}\nSee pm/nights/{record.date}.md."
    if not night.book.unreadable and (why := money.overspending(night.logbook, charter)):
        troubles["night-overspent"] = why
    for cause in alerts(workspace):
        if cause.startswith("night-") and cause not in troubles:
            clear_alert(workspace, cause)
    news = [raise_alert(workspace, cause, text) for cause, text in troubles.items()]
    worked = any(
        job.outcome not in ("skipped", "interrupted") and (job.started or "") >= night.run.started
        for job in record.jobs
    )
    if not night.run.probe:
        if worked or any(news):
            notify(workspace, charter, f"Night Orders: {record.status}", record.summary())
        ping(charter, "fail" if troubles else "success")
