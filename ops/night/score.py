"""The score stage: close the run, write the night's report, and tell the person what they must know."""

from ops.job import start
from ops.night.context import Night
from ops.night.recover import recover
from ops.night.tell import tell
from pm import clock
from pm.files import write_whole
from pm.logbook.records import Job


def score(night: Night) -> None:
    workspace, run = night.workspace, night.run
    recover(workspace, night.logbook, night.branch, own_run=run.id)  # a stage may have died
    for job in night.logbook.select(Job, "outcome = 'queued'"):
        start.skip(night.logbook, job, run.halt or "deferred", run.why or "The night ended before its turn.")
    run.ended = clock.now().isoformat(timespec="seconds")
    night.logbook.save(run)
    tell(night)
    write_whole(workspace.private / "stamps/concluded", f"{int(clock.now().timestamp())}\n")
