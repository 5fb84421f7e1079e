"""Everything is killed at once, and nobody comes to type a command."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.ops.records.scenes import NEXT, THIRD, add, cut_the_power, health
from tests.world import git, order

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("command", ["poll", "run"])
def test_the_next_tick_goes_on_with_a_killed_night(world, command):
    world.orders(order("N-1"))
    cut_the_power(world, command, "N-1")
    world.on(THIRD)
    world.does("N-1", "touch N-1.txt")

    assert world.json("poll")["status"] == "ok"

    assert {"N-1.half", "N-1.txt"} <= set(world.files(f"night/{THIRD}"))
    assert world.json("poll")["started"] is None


def test_outside_its_hours_a_killed_night_waits_for_them(world):
    world.charter(hours="22:00-07:00")
    world.orders(order("N-1"))
    cut_the_power(world, "poll", "N-1")

    world.on(NEXT, "09:00")
    assert "22:00" in world.json("poll")["waiting"]["night"]
    assert health(world)["verdict"] != "ok"

    world.on(NEXT, "22:05")
    world.does("N-1", "touch N-1.txt")
    assert world.json("poll")["status"] == "ok"


def test_a_killed_night_and_a_run_that_can_do_nothing_is_not_ok(world):
    world.charter(cost_cap_per_night_usd=12)
    world.orders(order("N-1"), order("N-2"))
    cut_the_power(world, "run", "N-1", "N-2")
    assert "$10.00 that a killed run had reserved" in world.night("tonight").stderr
    world.charter(cost_cap_per_night_usd=0.0001)

    assert world.run(exits=1)["status"] in ("budget-stop", "interrupted")
    assert world.read("ALERT.md") and health(world)["verdict"] != "ok"


def test_a_night_killed_before_any_response_is_not_ok_while_its_reservations_fill_the_cap(world):
    world.charter(cost_cap_per_night_usd=12)
    world.orders(order("N-1"), order("N-2"))
    cut_the_power(world, "run", "N-1", "N-2", at_once=True)

    assert world.run(exits=1)["status"] in ("budget-stop", "interrupted")
    assert world.read("ALERT.md")


@pytest.mark.slow
@pytest.mark.unforked
def test_an_installed_schedule_runs_a_night_in_a_workspace_of_the_first_format(world):
    stored = ROOT / "tests/releases/format-1"
    shutil.rmtree(world.home)
    shutil.copytree(stored / "workspace", world.home)
    (world.home / "dot-night").rename(world.home / ".night")
    world.repo = world.home / "app"
    git(world.home, "init", "-qb", "main", "app")
    world.git("fetch", "-qu", stored / "app.bundle", "refs/*:refs/*")
    world.git("reset", "-q", "--hard")
    (world.home / "pm/LOOPS.md").unlink()
    world.charter(app={"path": "app"})
    add(world, order("N-9", needs="N-1"))
    world.does("N-9", "touch ninth")
    world.on(NEXT)

    world.night(ROOT / "ops/capture/poller.sh", world.home, sys.executable, program="sh")

    assert "night lane ran: ok" in world.read(".night/logs/poller.log")
    assert world.landed(f"night/{NEXT}") == ["P-1.1", "N-1", "P-1.2", "L-01", "N-9"]
