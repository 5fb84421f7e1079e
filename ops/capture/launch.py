"""Starting `night` from a tick: a polled run, or the canary that proves the scheduler's login."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import msgspec

from ops.machine import process, signals, supervising
from pm.book.schema import Lane
from pm.workspace import Workspace

CRASHED = "crashed"
_LOCK_HELD = 75
_STOPS = (signal.SIGINT, signal.SIGTERM)


class _Result(msgspec.Struct):
    status: str


def run_night(workspace: Workspace, lane: Lane) -> tuple[str, str]:
    """The run's status, or `CRASHED` if it gave none; and the end of what it said on stderr."""
    exit_code, printed, said = _night(workspace, "run", "--lane", lane, "--polled", "--json")
    if exit_code == _LOCK_HELD:
        return "running", said
    try:
        return msgspec.json.decode(printed, type=_Result).status, said
    except msgspec.DecodeError:
        return CRASHED, said


def run_canary(workspace: Workspace) -> str | None:
    """What is wrong with the login, if anything."""
    exit_code, _, said = _night(workspace, "stage", "canary", "--standalone")
    return (said or f"The canary exited with {exit_code}.") if exit_code else None


def _night(workspace: Workspace, *arguments: str) -> tuple[int, bytes, str]:
    argv = [sys.executable, "-I", "-m", "ops", *arguments]
    env = {**os.environ, "NIGHT_HOME": str(workspace.root)}
    with tempfile.TemporaryDirectory() as scratch:
        output, errors = Path(scratch, "output"), Path(scratch, "errors")
        with (
            # Caught first: a shell's background job ignores SIGINT, and the night must not inherit that.
            signals.catch(lambda: None, _STOPS),
            supervising.running(argv, cwd=workspace.root, env=env, output=output, errors=errors) as night,
            # When the scheduler stops a tick, its night winds down and writes its report.
            signals.catch(night.terminate, _STOPS),
        ):
            exit_code = int(night.wait() or 0)
        return exit_code, output.read_bytes(), process.tail(errors).strip()
