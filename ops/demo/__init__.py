"""The demo: a whole night on a sample repository, in which only the model is scripted.

The night gets a home, a config directory and a key of its own, so it can reach none of the person's logins.
"""

import os
from collections.abc import Callable

from ops.agents import CLIS
from ops.demo.folder import DemoFolder
from ops.demo.script import departures, queue_turns, read_script
from ops.machine import process
from ops.night.run import run_night
from ops.rehearsal.model import ScriptedModel
from pm.logbook import Logbook
from pm.records import Run
from pm.status import NightRecord

__all__ = ["DemoFolder", "run_demo"]


def run_demo(demo: DemoFolder, show: Callable[[Logbook, Run], None]) -> tuple[NightRecord, list[str]]:
    """The night, and each way in which it left the script."""
    script = read_script()
    with process.only(demo.environment()), ScriptedModel() as model:
        demo.build()
        queue_turns(model, script)
        os.environ.update(model.environment(demo.home / "logins"))
        for cli in CLIS:
            os.environ.update(cli.only_scripted)
        try:
            night = run_night(demo.workspace, ("night",), polled=False, show=show)
        finally:
            demo.pause()
    return night, departures(script, Logbook(demo.workspace), night)
