"""A laptop's month on a fake clock, with the real tick and the real scripts. The night is a stand-in."""

import os
import subprocess
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest

from ops import stamps
from ops.capture import launch, poller, refresh
from ops.capture.outlook import Queue
from ops.machine import power
from pm import clock
from pm.alerts import alerts
from pm.errors import NightError
from tests.machine import bare_workspace

SCRIPTS = Path(poller.__file__).parent
TICK = timedelta(minutes=10)


@cache
def at(day_and_time):
    return datetime.fromisoformat(f"2026-03-{day_and_time}").astimezone()


# The clocks go forward on the 29th. New orders are written every day at 18:00.
CONDITIONS = {
    "asleep": [
        ("02T19:00", "03T08:00"),  # through the night
        ("04T22:35", "05T03:00"),  # in mid-run, with one wake that is too short for a heartbeat
        ("05T03:05", "05T06:00"),
        ("06T19:05", "13T12:00"),  # shut for a week, with work queued
        ("24T10:05", "24T11:00"),
    ],
    "unplugged": [("03T20:00", "04T09:00"), ("14T21:00", "15T01:00")],
    "logged out": [("15T12:00", "16T12:00")],
    "paused": [("16T12:00", "17T12:00")],
    "no orders": [("17T12:00", "18T12:00")],
    "poller unloaded": [("19T09:05", "20T10:00")],
    "poller broken": [("21T20:55", "22T09:00")],
    "environment deleted": [("23T14:15", "24T15:00")],
    "run crashes": [("25T12:00", "26T12:00")],
    "run hangs": [("27T22:25", "28T03:00")],
}
# cause, when the miss began, and when its cause was gone
MISSES = [
    ("watchdog-silent", "19T09:10", "20T10:00"),
    ("watchdog-failing", "21T21:00", "22T09:00"),
    ("watchdog-failing", "23T14:20", "24T15:00"),
    ("watchdog-missed", "25T22:00", "26T22:00"),
    ("watchdog-stalled", "27T22:30", "28T03:00"),
]
NIGHTS_WORKED = [1, 4, 5, 13, 14, 18, 20, 22, 24, 26, 27, 28, 29, 30]


class Laptop:
    def __init__(self, root, tools, monkeypatch):
        self.workspace = bare_workspace(root)
        self.tools, self.now = tools, at("01T12:00")
        self.spans = {name: [tuple(map(at, span)) for span in spans] for name, spans in CONDITIONS.items()}
        self.queued, self.paused, self.was_asleep = False, None, False
        self.worked, self.watched, self.slept = [], [], set()
        (tools.folder / "date").write_text('#!/bin/sh\n[ "${1-}" != -r ] || exec /bin/date "$@"\necho $NOW\n')
        (tools.folder / "date").chmod(0o755)
        # While the watchdog waits, the machine is awake, and a night that lives beats.
        tools.add("sleep", '[ "$HUNG" ] || TZ=UTC touch -t "$NOW_FOR_TOUCH" .night/heartbeat')
        monkeypatch.setattr(clock, "now", lambda: self.now)
        monkeypatch.setattr(refresh, "queue_of", self.waiting)
        monkeypatch.setattr(launch, "run_night", self.run_night)
        monkeypatch.setattr(power, "read_power", lambda: power.Power(not self.has("unplugged"), 90, True))
        monkeypatch.setattr(power, "stay_awake", lambda seconds: None)

    def has(self, condition):
        return any(start <= self.now < end for start, end in self.spans[condition])

    def waiting(self, current, lane, now):
        runnable = lane == "night" and self.queued and not self.paused
        return Queue(runnable=runnable, not_before=None, reason="nothing to do")

    def run_night(self, workspace, lane):
        if self.has("run crashes"):
            return launch.CRASHED, "Traceback"
        status = "auth-failed" if self.has("logged out") else "ok"
        if status == "ok":
            self.worked.append(clock.night_date(self.now).day)
            heartbeat, beats = workspace.private / "heartbeat", 0
            while beats < 15:
                if not (self.has("asleep") or self.has("run hangs") or self.now == at("05T03:00")):
                    self.touch(heartbeat)
                    beats += 1
                self.step()
            heartbeat.unlink()
            self.queued = False
        stamps.write_time(workspace, "concluded", self.now)
        self.touch(stamps.path(workspace, "concluded"))
        return status, ""

    def touch(self, file):
        file.touch()
        os.utime(file, (self.now.timestamp(),) * 2)

    def step(self):
        """Ten minutes pass. The watchdog goes before the poller, which is the order that could mislead it."""
        self.now = (self.now + TICK).astimezone()
        if self.has("asleep"):
            return
        if self.paused != self.has("paused"):
            self.paused = self.has("paused")
            self.workspace.charter.write_text(f"---\nhours: 22:00-07:00\npaused: {self.paused}\n---\n")
            self.touch(self.workspace.charter)
        if self.now.minute == 0:
            if self.now.hour == 18:
                self.queued = not self.has("no orders")
                self.touch(self.workspace.orders)
            assert self.script("watchdog.sh", "/deleted/python").returncode == 0
            self.watched.append((self.now, set(alerts(self.workspace))))
            assert (self.workspace.root / "ALERT.md").exists() == bool(self.watched[-1][1])

    def poll(self):
        if self.has("asleep") or self.has("poller unloaded"):
            return
        if self.has("environment deleted"):
            self.script("poller.sh", "/deleted/python")
            return
        failed = self.has("poller broken")
        try:
            failed or poller.tick(self.workspace)
        except NightError:
            failed = True
        if failed or stamps.path(self.workspace, "poll-failed").exists():  # else the script has nothing to do
            self.script("poller.sh", "false" if failed else "true")
        if (slept := stamps.path(self.workspace, "slept-through")).exists():
            self.slept.add(slept.read_text().strip())

    def script(self, name, python):
        seconds = int(self.now.timestamp())
        env = {
            "PATH": os.environ["PATH"],
            "NOW": str(seconds),
            "NOW_FOR_TOUCH": f"{self.now - self.now.utcoffset():%Y%m%d%H%M}",
            "HUNG": "yes" * self.has("run hangs"),
        }
        return subprocess.run(["/bin/sh", SCRIPTS / name, self.workspace.root, python], env=env)


@pytest.fixture
def laptop(tmp_path, tools, monkeypatch):
    return Laptop(tmp_path, tools, monkeypatch)


@pytest.mark.slow
def test_every_real_miss_alarms_by_the_second_tick_and_nothing_else_does(laptop, tools):
    while laptop.now < at("31T12:00"):
        laptop.step()
        laptop.poll()

    for moment, standing in laptop.watched:
        possible, certain = set(), set()
        for cause, began, ended in MISSES:
            earlier_ticks = sum(at(began) <= tick < moment for tick, _ in laptop.watched)
            # The watchdog may see the cure a tick late, and a cured night may still be running.
            if at(began) <= moment <= at(ended) + timedelta(hours=1):
                possible.add(cause)
            if earlier_ticks and moment < at(ended):
                certain.add(cause)
        assert certain <= standing <= possible, moment
    assert len(tools.calls("osascript")) == len(MISSES)
    assert laptop.worked == NIGHTS_WORKED
    assert laptop.slept == {"2026-03-02", "2026-03-12"}
