"""The demo: a whole night on a sample repository, in which only the model is scripted.

The night gets a home, a config directory and a key of its own, so it can reach none of the person's logins.
"""

import os
from collections.abc import Callable

from ops.demo.scene import Scene
from ops.demo.script import departures, read_script, teach
from ops.machine import process
from ops.night.run import run_night
from ops.rehearsal.model import ScriptedModel
from pm.logbook import Logbook
from pm.records import Run
from pm.status import NightRecord

__all__ = ["Scene", "perform"]


def perform(scene: Scene, show: Callable[[Logbook, Run], None]) -> tuple[NightRecord, list[str]]:
    """The night, and each way in which it left the script."""
    script = read_script()
    with process.only(scene.environment()), ScriptedModel() as model:
        scene.build()
        teach(model, script)
        os.environ.update(model.environment(scene.home / "logins"))
        try:
            night = run_night(scene.workspace, ("night",), polled=False, show=show)
        finally:
            scene.pause()
    return night, departures(script, Logbook(scene.workspace), night)
