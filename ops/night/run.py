"""`night run`: take the lock, open the night's record, stay awake, run `run-night.sh`, and tidy up."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ops import housekeeping
from ops.machine import power, process, signals, supervising
from ops.notify import ping
from ops.recovery import lock
from pm import clock
from pm.book.charter import read_charter
from pm.book.schema import Lane
from pm.errors import CannotDo
from pm.logbook import Logbook
from pm.records import Run
from pm.status import NightRecord, read_night
from pm.workspace import Workspace

_SCRIPT = Path(__file__).parent.parent / "run-night.sh"
_HEARTBEAT_SECONDS = 30


def run_night(
    workspace: Workspace, lanes: tuple[Lane, ...], *, polled: bool, show: Callable[[Logbook, Run], None]
) -> NightRecord:
    """`show` is called a few times a second, and once more at the end."""
    with lock.holding(workspace) as held, power.awake():
        logbook, now = Logbook(workspace), clock.now()
        date, started = clock.night_date(now).isoformat(), now.isoformat(timespec="seconds")
        probe = os.environ.get("NIGHT_PROBE", "0") not in ("", "0")
        run = logbook.save(Run(date=date, started=started, lanes=lanes, polled=polled, probe=probe))
        if not run.probe:
            ping(read_charter(workspace)[0], "start")
        env = {
            **os.environ,
            "NIGHT_HOME": str(workspace.root),
            "NIGHT_RUN": str(run.id),
            "NIGHT_PYTHON": sys.executable,
        }
        heartbeat, log = workspace.private / "heartbeat", workspace.private / "logs/run.log"
        housekeeping.rotate(log)
        with supervising.sharing_lock(["/bin/sh", _SCRIPT], env=env, output=log, lock=held) as script:
            signals.catch(script.stdin.close)
            beaten = -_HEARTBEAT_SECONDS
            while not supervising.has_ended(script, 0.2):
                if time.time() - beaten >= _HEARTBEAT_SECONDS:
                    heartbeat.touch()
                    beaten = int(time.time())
                show(logbook, run)
        heartbeat.unlink(missing_ok=True)
        if not (run.probe or script.wait()):
            housekeeping.clean_up(workspace, logbook, run.date)
        show(logbook, run)
        if script.wait():
            said = process.tail(log, 2000) or "Check that the disk has room."  # or it could have said why
            raise CannotDo("The night could not be scored.", said)
        return read_night(logbook, run.date)
