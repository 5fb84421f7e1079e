"""A night that an earlier release left half done is finished by this one. make_mid_night.py has its story."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from pm.job import Job
from pm.records import Charge
from tests.machine import Tools
from tests.releases.archive import unpack
from tests.releases.test_releases import keys
from tests.world import BRANCH, DATE, fingerprint

HERE = Path(__file__).parent


@pytest.fixture
def left_by(world, tmp_path, monkeypatch):
    def open_(release):
        Tools(tmp_path / "tools", monkeypatch)  # for the stand-in crontab, which the fixture holds
        unpack(HERE / f"mid-night-{release}.tar.xz", world)
        world.on(DATE, "23:30")
        world.does("N-4", "touch ended")
        world.does("P-1.2", "test -f second")
        world.does("P-1.3", "cp second third")

    return open_


def poll_as_cron_would(world):
    """The line that the earlier release installed, with its own scripts. `.night/env` has the login."""
    env = world.env | {"PATH": os.environ["PATH"]}
    (world.home / ".night/env").write_text("".join(f"{k}={shlex.quote(v)}\n" for k, v in env.items()))
    table = (world.home.parent / "tools/crontab.table").read_text()
    [line] = (line for line in table.splitlines() if "cron-poller" in line)
    done = subprocess.run(["/bin/sh", "-c", line.split(maxsplit=5)[5]], env={}, timeout=400)
    assert done.returncode == 0, world.read(".night/logs/poller.log")


def assert_finished(world, *more_files):
    night = world.json("status")
    outcomes = {job["id"]: job["outcome"] for job in night["jobs"]}
    assert [outcomes[key] for key in ("N-4", "P-1.1", "P-1.2", "P-1.3")] == ["done"] * 4, night
    assert sorted(world.landed()) == ["N-1", "N-2", "N-4", "P-1.1", "P-1.2", "P-1.3"]
    # `begun` and `second` were nowhere but in the copies of the agents that died.
    work = {"one", "two", "begun", "ended", "first", "second", "third", *more_files}
    assert set(world.files(BRANCH)) - set(world.files("main")) == work
    assert not any(map(world.prompts, ("N-1", "N-3", "P-1.1")))
    [going_on] = world.prompts("N-4")
    assert "You were interrupted" in going_on

    killed, _ = (charge for charge in world.logbook.select(Charge) if charge.key == "N-4")
    assert killed.cost_usd == pytest.approx(0.25, abs=0.02)
    assert "Which database?" in world.night("decide").stdout
    assert "schema" in world.files(world.logbook.latest(Job, key="N-3", outcome="blocked").branch)
    schedule = world.json("schedule")
    assert (schedule["system"], schedule["loaded"], schedule["problems"]) == ("cron", True, [])

    world.night("merge")
    assert work <= set(world.files("main")) and world.read("pm/ORDERS.md").count("[x]") == 4
    world.night("schedule", "off")
    assert not (world.home.parent / "tools/crontab.table").read_text()


@pytest.mark.slow
def test_the_first_releases_own_schedule_finishes_its_night(world, left_by):
    left_by(1)
    checkout = fingerprint(world.repo)

    poll_as_cron_would(world)

    assert fingerprint(world.repo) == checkout
    assert_finished(world)


def test_the_second_releases_night_is_finished_with_its_revisions_and_inbox(world, left_by):
    left_by(2)
    world.does("N-2", "test -f revised")

    assert world.json("poll")["started"] == "night"

    assert world.git("show", f"{BRANCH}:one").split() == ["one", "one"]
    assert [each["title"] for each in world.json("inbox")["items"]] == ["Slow start"]
    assert "Not ours." in world.night("inbox", "--all").stdout
    assert_finished(world, "revised")


def test_no_json_key_of_the_second_release_is_gone(world, left_by):
    left_by(2)
    world.does("N-2", "true")
    for line, pinned in json.loads((HERE / "interface-2.json").read_text())["json"].items():
        printed = world.json(*line.split()[1:], exits=pinned["exit"])
        assert set(pinned["keys"]) - keys(printed) == set(), line
