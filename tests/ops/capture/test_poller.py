"""`night poll` on a held clock. The night is a stand-in here; test_polled_night.py has a real one."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from ops import stamps
from ops.capture import launch, refresh
from ops.capture.outlook import Queue
from ops.cli import night
from pm import clock
from pm.alerts import alerts
from pm.logbook import Logbook
from tests.machine import bare_workspace
from tests.world import wait_for


def at(day_and_time):
    return datetime.fromisoformat(f"2026-06-{day_and_time}").astimezone()


class Desk:
    def __init__(self, root, monkeypatch):
        self.workspace, self.monkeypatch = bare_workspace(root), monkeypatch
        self.queued, self.status, self.not_before, self.surveys = {"night"}, "ok", None, 0
        monkeypatch.setenv("NIGHT_HOME", str(root))
        monkeypatch.setattr(refresh, "queue_of", self.waiting)
        monkeypatch.setattr(launch, "run_night", self.run_night)

    def dials(self, text, saved="01T00:00"):
        bare_workspace(self.workspace.root, text)
        os.utime(self.workspace.charter, (at(saved).timestamp(),) * 2)

    def waiting(self, current, lane, now):
        self.surveys += lane == "night"
        return Queue(runnable=lane in self.queued, not_before=self.not_before, reason="nothing to do")

    def run_night(self, workspace, lane):
        if self.status == "ok":
            self.queued.remove(lane)
        stamps.write_time(workspace, "concluded", clock.now())
        os.utime(stamps.path(workspace, "concluded"), (clock.now().timestamp(),) * 2)
        return self.status, ""

    def poll(self, moment):
        self.monkeypatch.setenv("NIGHT_NOW", (at(moment) if isinstance(moment, str) else moment).isoformat())
        return json.loads(CliRunner().invoke(night, ["poll", "--json"], catch_exceptions=False).stdout)

    def starts(self, *moments):
        return [self.poll(moment)["started"] for moment in moments]


@pytest.fixture
def desk(tmp_path, monkeypatch, tools):
    tools.power()
    return Desk(tmp_path, monkeypatch)


def test_the_night_lane_keeps_to_its_hours_and_the_day_lane_does_not(desk):
    desk.dials("hours: 22:00-07:00")
    desk.queued.add("day")
    assert desk.starts("01T15:00", "01T21:50", "01T22:00", "01T22:10") == ["day", None, "night", None]


def test_on_battery_only_the_day_lane_starts(desk, tools):
    desk.queued.add("day")
    tools.power("Battery Power", 80)
    assert desk.starts("01T23:00") == ["day"]
    assert "mains" in desk.poll("01T23:10")["waiting"]["night"]
    assert tools.calls("caffeinate") == []
    tools.power()
    assert desk.starts("01T23:20") == ["night"]


def test_queued_work_holds_the_machine_awake_unless_the_charter_says_no(desk, tools):
    desk.dials("hours: 22:00-07:00\nkeep_awake: off")
    desk.poll("01T20:00")
    desk.dials("hours: 22:00-07:00", saved="01T20:05")
    desk.poll("01T20:10")
    assert wait_for(lambda: tools.calls("caffeinate")) == [["-s", "-t", "900"]]


def test_a_book_just_saved_waits_a_tick(desk):
    desk.dials("", saved="01T22:58:30")
    assert desk.starts("01T23:00", "01T23:10") == [None, "night"]


def test_a_passing_failure_is_retried_ever_less_often_and_at_once_after_an_edit(desk):
    desk.status = "auth-failed"
    minutes = [m for m in range(0, 400, 10) if desk.poll(at("01T22:00") + timedelta(minutes=m))["started"]]
    assert minutes == [0, 10, 30, 70, 150, 270, 390]
    desk.dials("model: opus", saved="02T04:35")
    assert desk.starts("02T04:40") == ["night"]


def test_a_plans_limit_is_waited_out(desk):
    desk.not_before = at("01T23:25")
    assert desk.starts("01T23:00", "01T23:20", "01T23:30") == [None, None, "night"]


@pytest.mark.parametrize(("catch_up", "started"), [("off", None), ("on", "night")])
def test_a_week_slept_through_is_noted_and_caught_up_at_most_once(desk, catch_up, started):
    desk.dials(f"hours: 22:00-07:00\ncatch_up: {catch_up}")
    assert desk.starts("01T18:00", "08T09:00") == [None, started]
    assert stamps.path(desk.workspace, "slept-through").read_text() == "2026-06-07\n"
    desk.queued.add("night")
    assert desk.starts("08T10:10") == [None]


def test_orders_written_after_a_sleep_did_not_miss_it(desk):
    desk.dials("hours: 22:00-07:00\ncatch_up: on")
    desk.poll("01T18:00")
    desk.dials("hours: 22:00-07:00\ncatch_up: on", saved="02T08:00")
    assert desk.starts("02T09:00") == [None]
    assert not stamps.path(desk.workspace, "slept-through").exists()


def test_another_machines_book_does_not_run(desk):
    desk.dials("host: some-other-server")
    assert "some-other-server" in desk.poll("01T23:00")["waiting"]["night"]


def test_a_broken_charter_alerts_once_and_until_it_is_mended(desk, tools):
    desk.dials("hours: whenever")
    assert desk.starts("01T20:00", "01T23:00") == [None, None]
    assert "CHARTER.md:2" in alerts(desk.workspace)["poller-charter"]
    assert len(tools.calls("osascript")) == 1
    desk.dials("", saved="01T23:05")
    assert desk.starts("01T23:10") == ["night"]
    assert not alerts(desk.workspace)


def test_the_book_is_read_again_only_after_a_change_or_an_hour(desk):
    Logbook(desk.workspace)  # or the first tick would make it, which is a change
    desk.queued.clear()
    desk.starts("01T10:00", "01T10:10", "01T10:50")
    assert desk.surveys == 1
    desk.poll("01T11:00")
    desk.workspace.stop_file.touch()
    desk.starts("01T11:10", "01T11:20", "01T12:00")  # noon turns the date
    assert desk.surveys == 4


@pytest.mark.parametrize("damage", [b"", b"\xff\xfe{", b'{"backoffs": 3}', b"9" * 40])
def test_damaged_stamps_cost_no_night(desk, damage):
    stamps.path(desk.workspace, "polled").parent.mkdir()
    for name in ("polled", "poll-failed", "window", "concluded", "outlook.json", "poller.json"):
        stamps.path(desk.workspace, name).write_bytes(damage)
    assert desk.starts("01T23:00") == ["night"]


def test_an_idle_tick_loads_nothing_heavy_and_nothing_that_starts_processes(tmp_path):
    bare_workspace(tmp_path)
    argv = [sys.executable, "-I", "-X", "importtime", "-m", "ops", "poll", "--home", tmp_path]
    env = {**os.environ, "NIGHT_NOW": "2026-06-01T23:00:00+02:00"}
    # The first tick makes the logbook, which the second takes for a change.
    first, _, idle = (
        subprocess.run(argv, capture_output=True, text=True, check=True, env=env) for _ in "123"
    )
    for module in ("markdown_it", "yaml", "psutil", "subprocess"):
        assert f" {module}\n" in first.stderr
        assert f" {module}\n" not in idle.stderr
