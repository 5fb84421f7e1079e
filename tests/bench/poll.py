"""An idle tick, as the scheduler runs it, against starting Python at all."""

import os
import sys
from pathlib import Path

from ops import capture
from tests.bench.measure import Figure, command, medians
from tests.machine import bare_workspace


def figures(scratch: Path) -> list[Figure]:
    workspace = bare_workspace(scratch / "night", "hours: 22:00-07:00")
    env = {"PATH": os.defpath, "HOME": str(scratch)}
    script = Path(capture.__file__).with_name("poller.sh")
    tick = command("/bin/sh", script, workspace.root, sys.executable, env=env)
    for _ in range(2):  # these make the logbook and read the book, as one tick an hour does
        tick()
    idle, bare = medians(tick, command(sys.executable, "-I", "-c", "pass", env=env), rounds=15)
    return [Figure("an idle poll, against python -I -c pass", idle, bare, limit=12)]
