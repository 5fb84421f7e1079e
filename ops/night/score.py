"""The score stage: close the run, write the night's report, and tell the person what they must know."""

import contextlib
import traceback
from collections.abc import Iterator

from ops.night.context import Night
from ops.night.tell import tell
from pm import clock, search
from pm.aftermath import Aftermath
from pm.agenda import start
from pm.errors import NightError
from pm.files import write_whole
from pm.job import Job, Reason
from pm.text import one_line


def score(night: Night) -> None:
    workspace, run = night.workspace, night.run
    night.reconcile(own_run=run.id)  # a stage may have died
    for job in night.logbook.find(Job, outcome="queued"):
        start.skip(
            night.logbook, job, Reason(run.halt or "deferred"), run.why or "The night ended before its turn."
        )
    with _sparing_the_report(night, "what the jobs left"):
        _write_aftermath(night)
    run.ended = clock.now().isoformat(timespec="seconds")
    night.logbook.save(run)
    tell(night)
    write_whole(workspace.private / "stamps/concluded", f"{int(clock.now().timestamp())}\n")
    with _sparing_the_report(night, "the search index"):  # last, since it takes in the report
        search.refresh(workspace, night.logbook)


def _write_aftermath(night: Night) -> None:
    aftermath = Aftermath(night.workspace, night.book, night.logbook, night.date)
    for what, step in aftermath.steps():
        with _sparing_the_report(night, what):
            step()
    for remark in aftermath.remarks:
        night.remark(remark)


@contextlib.contextmanager
def _sparing_the_report(night: Night, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, NightError | OSError):
            traceback.print_exc()
        night.remark(f"Could not write {what}; the next night tries again. {one_line(str(error), 600)}")
