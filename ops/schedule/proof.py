"""Proving the login from inside the scheduler, where a terminal's login often fails.

The request is a stamp, and the poller's own job answers it. So the proof also covers that job's
PATH, its interpreter and its access to the workspace and to each repository.
"""

import os
import time

from ops import stamps
from ops.agents import CLIS
from ops.agents.environment import matching
from ops.capture.poller import PROOF, PROOF_WANTED
from ops.machine import host, process
from ops.schedule import SYSTEMS, System, cron, scheduler, turn_on
from pm.book.charter import read_charter
from pm.book.schema import Charter
from pm.errors import NightError
from pm.files import write_whole
from pm.workspace import Workspace

PATIENCE = 240.0  # seconds: a minute for cron, and the rest for the canary


def charter_for_this_machine(workspace: Workspace) -> Charter:
    charter, _ = read_charter(workspace)
    if elsewhere := host.refusal(charter):
        raise NightError(f"No night would start here: {elsewhere}.", "Schedule it there, or change `host`.")
    return charter


def turn_on_and_prove(workspace: Workspace, system: System, serve: list[str] | None = None) -> str | None:
    """Load the schedule. The answer is what keeps its nights from starting, if anything does."""
    stamps.remove(workspace, PROOF)
    write_whole(stamps.path(workspace, PROOF_WANTED), "")  # before loading, or a tick might start a night
    try:
        turn_on(workspace, system, serve)
        try:
            SYSTEMS[system].poll_soon(workspace)
            return _answer(workspace, system)
        finally:
            if system == "cron":  # the only one that had to change its timetable for this
                cron.load(workspace)
    finally:
        stamps.remove(workspace, PROOF_WANTED)


def left_behind(workspace: Workspace, charter: Charter) -> list[str]:
    """Variables of this terminal that a night would use, but that a scheduled one will not have."""
    logins = [name for cli in CLIS for name in cli.plan_variables]
    keys = [name for cli in CLIS for name in cli.api_variables if charter.billing == "api"]
    used = matching([*charter.pass_env, *scheduler.PROXIES, *logins, *keys])
    own = workspace.private / "env"
    given = os.fsdecode(own.read_bytes()) if own.exists() else ""
    return sorted(name for name in used.keys() - scheduler.environment().keys() if f"{name}=" not in given)


def _answer(workspace: Workspace, system: System) -> str | None:
    proof, deadline = stamps.path(workspace, PROOF), time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if proof.exists():
            return proof.read_text(encoding="utf-8") or None
        if stamps.read_time(workspace, "poll-failed"):
            return f"The poller failed:\n{process.tail(workspace.private / 'logs/poller.log', 1000).strip()}"
        time.sleep(0.1)
    if not stamps.path(workspace, PROOF_WANTED).exists():
        dialog = " Allow what macOS may be asking on the screen." if system == "launchd" else ""
        return f"The poller's test did not end in time.{dialog} Run `night doctor`."
    if system == "launchd":
        return (
            "The poller never ran. macOS hides Desktop, Documents, Downloads and cloud folders from "
            "background jobs: keep the workspace elsewhere, and allow the job under Login Items."
        )
    return f"The poller never ran. Check that {system} is running and can open {workspace.root}."
