"""Running one stage as a process of its own, which answers with its exit code."""

import contextlib
import importlib
import os
import signal
import sys
import threading

from ops.night.context import Night, Over
from pm.errors import NightError
from pm.logbook import Logbook
from pm.logbook.records import Run
from pm.workspace import Workspace

STAGES = ("gate", "canary", "snapshot", "work", "score")
GO_ON, OVER = 0, 3


def run_stage(workspace: Workspace, name: str, after: int) -> int:
    """`after` is how the stage before ended."""
    logbook = Logbook(workspace)
    run = logbook.newest(Run, "open = 1 AND id = ?", os.environ.get("NIGHT_RUN", 0))
    if not run:
        raise NightError("A stage is part of a night.", "Start one with `night run`.")
    night = Night(workspace, logbook, run)
    _listen(night)
    if after > 128:
        night.halt("interrupted", "A stage was killed. `night run` goes on from there.")
    elif after not in (GO_ON, OVER):
        night.halt("failed", "A stage crashed. What it printed is in .night/logs/run.log.")
    try:
        getattr(importlib.import_module(f"ops.night.{name}"), name)(night)
    except Over as over:
        if over.halt:
            night.halt(over.halt, over.why)
        else:
            night.log(over.why)
        return OVER
    except (NightError, OSError) as error:
        with contextlib.suppress(Exception):  # on a full disk, the first error is the one to show
            night.halt("failed", str(error))
        raise
    return GO_ON


def _listen(night: Night) -> None:
    """Wind down on a signal, and when `night run` closes our stdin: it has had one, or it has died."""

    def await_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        night.signalled.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: night.signalled.set())
    threading.Thread(target=await_the_end, daemon=True).start()
