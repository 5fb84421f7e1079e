"""Whether a workspace's book, logbook, schedule and plugin are sound. Nothing is mended or changed."""

from collections.abc import Iterator

from ops import schedule
from ops.day import install
from ops.doctor.line import Diagnosis
from ops.recovery.current import reading
from pm.alerts import clear_alert
from pm.book.schema import Book, Charter
from pm.job import UNDONE_OR_LOST
from pm.logbook import Logbook
from pm.logbook.backup import Backup, damage_in
from pm.tasks import tasks_of
from pm.text import one_line, plural
from pm.waiting import what_happened
from pm.workspace import Workspace


def book(workspace: Workspace, read: Book) -> Iterator[Diagnosis]:
    problems = [*read.problems, *([] if read.unreadable else tasks_of(workspace, read, None)[1])]
    for problem in problems:
        yield Diagnosis("book", "fail" if problem.severity == "error" else "warn", str(problem))
    if not problems:
        orders = sum(order.state == "open" for order in read.orders)
        yield Diagnosis("book", "ok", f"{plural(orders, 'open order')}, {plural(len(read.loops), 'loop')}")


def logbook(workspace: Workspace) -> Iterator[Diagnosis]:
    path = workspace.private / "logbook.sqlite"
    backed_up = Backup(path).exists()
    restore = "`night status` restores it from its backup."
    if not path.exists() or not path.stat().st_size:
        lost = Diagnosis("logbook", "fail", f"{path} is missing or empty. {restore}")
        yield lost if backed_up else Diagnosis("logbook", "ok", "no night has run yet")
        return
    if not (damage := damage_in(path)):
        Logbook(workspace, preview=True)  # refuses a later version's format
        clear_alert(workspace, "logbook-restored")  # the person has looked, as it asked
        yield Diagnosis("logbook", "ok", "intact")
    else:
        loss = "Without it the caps start from zero and unticked orders run again; your branches stay."
        fix = restore if backed_up else f"{loss} Restore it from a backup, or move it away."
        yield Diagnosis("logbook", "fail", f"{path} is damaged: {one_line(damage)}. {fix}")


def work(workspace: Workspace) -> Iterator[Diagnosis]:
    """Whether git still has all that the records name."""
    current = reading(workspace)
    for repo, trouble in current.branches.troubles.items():
        yield Diagnosis("work", "fail", f"The records of {repo} cannot be held against git: {trouble}")
    for job in current.logbook.open_jobs():
        if job.landing in UNDONE_OR_LOST or (job.gone and not job.landing):
            fix = "`night morning` asks what to do." if job.landing else "Its next run starts from the base."
            yield Diagnosis("work", "warn", f"{job.key}: {what_happened(job)} {fix}")


def scheduled(workspace: Workspace) -> Iterator[Diagnosis]:
    status = schedule.status(workspace)
    for problem in status.problems:
        yield Diagnosis("schedule", "fail", problem)
    if not status.system:
        yield Diagnosis(
            "schedule", "warn", "It is off, so no night starts by itself. Run `night schedule on`."
        )
    elif not status.problems:
        yield Diagnosis("schedule", "ok", f"loaded in {status.system}")


def plugin(charter: Charter) -> Iterator[Diagnosis]:
    """Nothing is said to those who never installed it."""
    if install.is_installed(charter):
        drift = [Diagnosis("day", "warn", each) for each in install.drift(charter)]
        yield from drift or [Diagnosis("day", "ok", "each account has the plugin")]
