"""Closing the records of a run that was killed."""

import contextlib

from ops.branches import Branches
from pm import clock
from pm.errors import NightError
from pm.job import Job, Reason
from pm.logbook import Logbook
from pm.records import Run
from pm.status import KILLED


def close_killed(logbook: Logbook, branches: Branches, own_run: int) -> None:
    for job in logbook.find(Job, outcome="running"):
        job.break_off(Reason.CRASH, KILLED)
        # A repository that is away: the job looks again when it goes on.
        with contextlib.suppress(NightError):
            if commit := branches(job.repo).landed_commit(job):
                branches(job.repo).accept(job, commit)
        logbook.save(job)
    for run in dead_runs(logbook, own_run):
        from pm.agenda import start  # which loads the readers of orders and plans

        for job in logbook.find(Job, outcome="queued", date=run.date):
            start.skip(logbook, job, Reason.INTERRUPTED, KILLED)
        run.ended, run.killed = clock.timestamp(), True
        run.halt, run.why = run.halt or "interrupted", run.why or KILLED
        logbook.save(run)


def dead_runs(logbook: Logbook, own_run: int) -> list[Run]:
    return [run for run in logbook.find(Run, open=True) if run.id != own_run]
