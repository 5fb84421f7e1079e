"""Makes a release's fixture: `pytest tests/releases/make_mid_night.py` writes `mid-night-new.tar.xz`.

The machine dies in the second of two nights. `mid-night-1.tar.xz` is this story as commit f1bdf48 lived it,
without what `since_the_first_release` adds.
"""

import contextlib
import os
import re
import threading
from pathlib import Path

import psutil
import pytest

from ops import schedule
from ops.rehearsal.model import Turn, closing
from pm.workspace import Workspace
from tests.machine import Tools
from tests.releases.archive import pack
from tests.world import DATE, alive, commit, order, wait_for

CRONTAB = 'if [ "$1" = - ]; then cat >"$0.table"; else cat "$0.table"; fi'
PLAN = "- [ ] 1 First\n- [ ] 2 (needs: 1) Second\n- [ ] 3 (needs: 2) Third\n"


def begins(world, key, command):
    """Its agent runs `command`, and then waits for the model. Returns a test of whether it is that far."""
    waiting = threading.Event()
    world.script(key, Turn(run=command, usd=0.25), Turn(when=waiting.set, delay=300))

    def is_written_down():
        files = (world.home.parent / "logins/claude/projects").glob("*/*.jsonl")
        return any("tool_result" in file.read_text().partition(command)[2] for file in files)

    return lambda: waiting.is_set() and is_written_down()


def since_the_first_release(world):
    """A revision that has landed, one that will be under way, and the inbox. Returns as `begins`."""
    world.night("revise", "N-1", "-m", "Say so twice.")
    world.does("N-1", "echo one >> one")
    world.night("run", exits=None)
    world.night("revise", "N-2", "-m", "Give it a second file.")
    world.night("inbox", "add", "Slow start", "--remedy", "It starts in a second.", "--evidence", "9 s")
    world.night("inbox", "add", "A typo")
    world.night("inbox", "close", "I-2", "-m", "Not ours.")
    return begins(world, "N-2", "touch revised")


@pytest.mark.slow
def test_make(world, home, tmp_path, monkeypatch):
    (home / ".gitconfig").write_text("[user]\nname = person\nemail = person\n")  # or reflogs name the host
    Tools(tmp_path / "tools", monkeypatch).add("crontab", CRONTAB)
    commit(world.repo, {"PLAN.md": PLAN})
    world.charter(
        model="claude-sonnet-5-5",
        parallel=3,
        job_budget_usd=2,
        night_orders_per_night=9,
        keep_awake="off",
        min_battery_percent=0,
        app={"setup": "mkdir -p ignored; touch ignored/ready", "check": "test -f ignored/ready"},
    )
    world.on("2027-03-09")
    world.orders(order("N-1", check="test -f one"), order("N-2", check="test -f two"), order("N-3"))
    world.does("N-1", "echo one > one")
    world.does("N-2", "echo two > two")
    world.does("N-3", "touch schema", blocked=True, need="Which database?")
    world.night("run", exits=None)
    waiting = []
    waiting += [since_the_first_release(world)]

    world.on(DATE)
    later = order("N-4", check="test -f begun -a -f ended"), order("P-1", plan="PLAN.md")
    world.orders(world.read("pm/ORDERS.md").removeprefix("## Tonight\n\n"), *later)
    with monkeypatch.context() as patch:
        for name in [name for name in os.environ if re.search("(?i)cert|bundle|proxy", name)]:
            patch.delenv(name)
        schedule.turn_on(Workspace(world.home), "cron")
    world.script("P-1.1", Turn(run="touch first"), Turn(closing()))
    waiting += [begins(world, "N-4", "touch begun"), begins(world, "P-1.2", "touch second")]
    run = world.start("run")
    wait_for(lambda: all(each() for each in waiting), 30)
    family = [run, *run.children(recursive=True)]
    for strike in (psutil.Process.suspend, psutil.Process.kill):
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                strike(process)
    wait_for(lambda: not alive(family))

    stage = pack(world, Path(__file__).with_name("mid-night-new.tar.xz"))

    ours = tmp_path.parent.name.encode()
    assert not [file for file in stage.rglob("*") if file.is_file() and ours in file.read_bytes()]
