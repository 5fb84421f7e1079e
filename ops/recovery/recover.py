"""Tidying up after a run that died. Whoever takes the lock does this before anything else."""

import contextlib

from ops.agents import AGENTS
from ops.branches.night_branch import Branches
from ops.job.attempt import write_down
from ops.job.landing import find_landed
from ops.machine import process
from ops.spending.purse import settle
from pm import clock
from pm.agenda import start
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Charge, Run
from pm.workspace import Workspace

_KILLED = "The run was killed. `night run` goes on from there."


def recover(workspace: Workspace, logbook: Logbook, branches: Branches, *, own_run: int = 0) -> None:
    """End orphans, settle open reservations, and bring the logbook into line with git."""
    logbook.safeguard()
    dead = logbook.select(Run, "open = 1 AND id != ?", own_run)
    charges = logbook.select(Charge, "open = 1")
    for date in {record.date for record in dead} | {charge.date for charge in charges}:
        for pid_file in (workspace.private / "attempts" / date).rglob("*.pid"):
            process.end_orphan(pid_file)
    for branch in branches if dead else ():
        with contextlib.suppress(NightError):
            branch.repository.unlock_our_refs()
    for charge in charges:
        settle(logbook, charge, AGENTS[charge.agent].recover(workspace.root / charge.records))
    for job in logbook.select(Job, "outcome = 'running'"):
        _close(workspace, branches, job)
        logbook.save(job)
    for run in dead:
        for job in logbook.select(Job, "outcome = 'queued' AND date = ?", run.date):
            start.skip(logbook, job, "interrupted", _KILLED)
        run.ended = clock.now().isoformat(timespec="seconds")
        run.halt, run.why = run.halt or "interrupted", run.why or _KILLED
        logbook.save(run)
    branches.reconcile()


def _close(workspace: Workspace, branches: Branches, job: Job) -> None:
    job.outcome, job.reason, job.detail, job.doing = "interrupted", "crash", _KILLED, ""
    if job.attempts and not (last := job.attempts[-1]).ending:
        write_down(workspace, job, AGENTS[last.agent].recover(workspace.root / last.records))
        if last.ending not in ("completed", "budget"):
            last.ending = "crash"  # which spends no attempt
    with contextlib.suppress(NightError):  # a repository that is away: the job looks again when it goes on
        find_landed(branches(job.repo), job)
