"""The demo: a whole night on a sample repository, in which only the model is scripted.

The night gets a home, a config directory and a key of its own, so it can reach none of the person's logins.
"""

import os
from collections.abc import Callable

from ops.agents import CLIS
from ops.demo.folder import DemoFolder
from ops.demo.script import ScriptedJob, departures, queue_turns, read_script, revisions_in
from ops.machine import process
from ops.morning.revise import revise
from ops.night.run import run_night
from ops.recovery.current import locked
from ops.rehearsal.model import ScriptedModel
from pm.logbook import Logbook
from pm.records import Run
from pm.status import NightRecord

__all__ = ["DemoFolder", "run_demo"]


def run_demo(
    demo: DemoFolder, show: Callable[[Logbook, Run], None], on_revise: Callable[[str, str], None]
) -> tuple[NightRecord, list[str]]:
    """The night, and each way in which it left the script. `on_revise` gets a job's key and the note."""

    def play(script: dict[str, ScriptedJob]) -> tuple[NightRecord, list[str]]:
        queue_turns(model, script)
        night = run_night(demo.workspace, ("night",), polled=False, show=show)
        return night, departures(script, Logbook(demo.workspace), night)

    script = read_script()
    with process.only(demo.environment()), ScriptedModel() as model:
        demo.build()
        os.environ.update(model.environment(demo.home / "logins"))
        for cli in CLIS:
            os.environ.update(cli.only_scripted)
        try:
            night, departed = play(script)
            if departed:
                return night, departed
            with locked(demo.workspace) as current:
                for key, revision in revisions_in(script).items():
                    on_revise(key, revision.note)
                    revise(current, key, revision.note)
            return play(revisions_in(script))
        finally:
            demo.pause()
