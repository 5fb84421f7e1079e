"""Running stages for `run-night.sh`, which they answer with an exit code."""

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Sequence
from functools import cache

from ops.branches import Branches
from ops.git.repository import Repository
from ops.machine import signals
from ops.night.context import Night, NightEnds
from pm.errors import NightError
from pm.logbook import Logbook
from pm.records import Run
from pm.workers import NoWorker
from pm.workspace import Workspace

STAGES = ("gate", "canary", "snapshot", "work", "offer", "learn", "score")
GO_ON, OVER = 0, 3


def run_stages(workspace: Workspace, names: Sequence[str], after: int) -> int:
    """Up to the first that ends the night. `after` is how the stage before them ended."""
    logbook, signalled, repositories = Logbook(workspace), _listen(), cache(Repository)
    for name in names:
        # A stage takes nothing from the one before but what the book, the logbook and git now hold.
        run = logbook.latest(Run, id=int(os.environ.get("NIGHT_RUN", 0)), open=True)
        if not run:
            raise NightError("A stage is part of a night.", "Start one with `night run`.")
        night = Night(workspace, logbook, run, signalled)
        night.branches = Branches(logbook, night.charter, repositories)  # so that git is asked nothing again
        if not _run(night, name, after):
            return OVER
    return GO_ON


def _run(night: Night, name: str, after: int) -> bool:
    if after > 128:
        night.halt("interrupted", "A stage was killed. `night run` goes on from there.")
    elif after not in (GO_ON, OVER):
        night.halt("failed", "A stage crashed. What it printed is in .night/logs/run.log.")
    try:
        getattr(importlib.import_module(f"ops.night.{name}"), name)(night)
    except NoWorker as nobody:
        night.log(str(nobody)) if night.reason_to_stop() else night.halt("no-workers", str(nobody))
        return False
    except NightEnds as over:
        if over.halt:
            night.halt(over.halt, str(over))
        else:
            night.log(str(over))
        return False
    except (NightError, OSError) as error:
        with contextlib.suppress(Exception):  # on a full disk, the first error is the one to show
            night.halt("failed", str(error))
        raise
    return True


def _listen() -> threading.Event:
    """Set on a signal, and when `night run` closes our stdin: it has had one, or it has died."""
    signalled = threading.Event()

    def await_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        signalled.set()

    signals.catch(signalled.set)
    threading.Thread(target=await_the_end, daemon=True).start()
    return signalled
