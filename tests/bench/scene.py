"""What the night benchmarks share: a world outside pytest, and a model that takes its time."""

import contextlib
import os
import re
import sys
from pathlib import Path
from unittest import mock

from ops.agents.claude import CLI
from ops.rehearsal.model import Turn, closing
from tests.models import ScriptedModel
from tests.world import World


class TimedModel(ScriptedModel):
    """Each job writes one file, after the seconds that `delays` has for it."""

    def __init__(self, delays):
        super().__init__()
        self.delays = delays

    def next_turn(self, heard):
        if not (job := re.search(r"# Job (\S+):", heard.opening)):
            return Turn("Ready.")
        if heard.prompt:
            return Turn(run=f"echo made > {job[1]}.txt", delay=self.delays.get(job[1], 0))
        return Turn(closing())


@contextlib.contextmanager
def scene(folder: Path, delays=None):
    """A world with a scratch home, whose fence has been proved, as on any night but the first."""
    (folder / "home").mkdir(parents=True)
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}:/usr/local/bin:/opt/homebrew/bin",
        "HOME": str(folder / "home"),
        "USER": "sleeper",
        "LANG": "C.UTF-8",
        "CLAUDE_BIN": str(CLI.pinned()),
    }
    with mock.patch.dict(os.environ, env, clear=True), TimedModel(delays or {}) as model:
        world = World(folder, model)
        caps = ("cost_cap_per_night_usd", "cost_cap_rolling_7day_usd", "monthly_cost_cap_usd")
        world.charter(
            night_orders_per_night=500,
            max_unmerged_jobs=500,
            app={"check": "true"},
            **dict.fromkeys(caps, 10_000),
        )
        world.night("fence", "probe")
        yield world
