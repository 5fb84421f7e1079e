"""Tidying up after a run that was killed."""

import contextlib

from ops.agents import AGENTS
from ops.branches import Branches
from ops.machine import process
from ops.spending.paid_run import write_down
from ops.spending.purse import settle
from pm import clock
from pm.agenda import start
from pm.errors import NightError
from pm.job import Job, Reason
from pm.logbook import Logbook
from pm.records import Charge, Run
from pm.status import KILLED
from pm.workspace import Workspace


def end_and_settle(workspace: Workspace, logbook: Logbook, branches: Branches, own_run: int) -> None:
    """End the processes that it left, and read from their files what they did and cost."""
    dead, charges = _dead(logbook, own_run), logbook.find(Charge, open=True)
    for date in {record.date for record in dead} | {charge.date for charge in charges}:
        for pid_file in workspace.attempts(date).rglob("*.pid"):
            process.end_orphan(pid_file)
    for branch in branches if dead else ():
        with contextlib.suppress(NightError):
            branch.repository.unlock_our_refs()
    for charge in charges:
        settle(logbook, charge, AGENTS[charge.agent].recover(workspace.root / charge.records))
    for job in logbook.find(Job, outcome="running"):
        if job.attempts and not (last := job.attempts[-1]).ending:
            write_down(workspace, job, AGENTS[last.agent].recover(workspace.root / last.records))
            if last.ending not in ("completed", "budget"):
                last.ending = Reason.CRASH  # which spends no attempt
            logbook.save(job)


def close_killed(logbook: Logbook, branches: Branches, own_run: int) -> None:
    for job in logbook.find(Job, outcome="running"):
        job.break_off(Reason.CRASH, KILLED)
        # A repository that is away: the job looks again when it goes on.
        with contextlib.suppress(NightError):
            if commit := branches(job.repo).landed_commit(job):
                branches(job.repo).accept(job, commit)
        logbook.save(job)
    for run in _dead(logbook, own_run):
        for job in logbook.find(Job, outcome="queued", date=run.date):
            start.skip(logbook, job, Reason.INTERRUPTED, KILLED)
        run.ended, run.killed = clock.timestamp(), True
        run.halt, run.why = run.halt or "interrupted", run.why or KILLED
        logbook.save(run)


def _dead(logbook: Logbook, own_run: int) -> list[Run]:
    return [run for run in logbook.find(Run, open=True) if run.id != own_run]
