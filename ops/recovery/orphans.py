"""The processes and open charges that a killed run left. Only a command that acts deals with these."""

import contextlib

from ops.agents import AGENTS
from ops.branches import Branches
from ops.machine import supervising
from ops.recovery.killed import dead_runs
from ops.spending.paid_run import write_down
from ops.spending.purse import settle
from pm.errors import NightError
from pm.job import Job, Reason
from pm.logbook import Logbook
from pm.records import Charge
from pm.workspace import Workspace


def end_and_settle(workspace: Workspace, logbook: Logbook, branches: Branches, own_run: int) -> None:
    """End the processes that it left, and read from their files what they did and cost."""
    dead, charges = dead_runs(logbook, own_run), logbook.find(Charge, open=True)
    for date in {record.date for record in dead} | {charge.date for charge in charges}:
        for pid_file in workspace.attempts(date).rglob("*.pid"):
            supervising.end_orphan(pid_file)
    for branch in branches:  # even with no dead run, since a killed command leaves no record
        with contextlib.suppress(NightError, OSError):
            branch.repository.unlock_our_refs()
    for charge in charges:
        settle(logbook, charge, AGENTS[charge.agent].recover(workspace.root / charge.records))
    for job in logbook.find(Job, outcome="running"):
        if job.attempts and not (last := job.attempts[-1]).ending:
            write_down(workspace, job, AGENTS[last.agent].recover(workspace.root / last.records))
            if last.ending not in ("completed", "budget"):
                last.ending = Reason.CRASH  # which spends no attempt
            logbook.save(job)
