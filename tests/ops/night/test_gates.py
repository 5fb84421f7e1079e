"""Every way that a night does not start, and the caps."""

import os

import pytest

from ops.rehearsal.model import Turn, closing
from pm.records import Charge
from tests.world import BRANCH, DATE, order


def spend(world, date, usd):
    world.logbook.save(
        Charge(date=date, at=f"{date}T23:00:00+00:00", kind="attempt", reserved_usd=usd, cost_usd=usd)
    )


def test_a_night_that_may_not_start_asks_no_model(world):
    world.orders()
    assert world.run()["status"] == "no-orders"

    world.orders(order("N-1"))
    world.night("stop")
    assert world.run()["status"] == "paused"
    world.night("resume")
    world.charter(paused="yes")
    assert world.run()["status"] == "paused"

    world.charter(paused="no", cost_cap_per_nigth_usd=1)
    assert "cost_cap_per_night_usd" in world.night("tonight", exits=2).stderr
    assert world.run(exits=2)["status"] == "bad-book"
    assert "CHARTER.md" in world.read("ALERT.md")

    del world.dials["cost_cap_per_nigth_usd"]
    world.charter()
    assert "NIGHT_PROBE" in world.night("run", NIGHT_PROBE="1").stderr
    assert not (world.home / "ALERT.md").exists()
    assert not world.model.requests and not world.git("branch", "--list", "night/*")


@pytest.mark.parametrize(
    ("date", "usd", "dial"),
    [(DATE, 13, "cost_cap_per_night"), ("2027-03-04", 43, "rolling_7day"), ("2027-03-01", 118, "monthly")],
)
def test_each_cap_holds(world, date, usd, dial):
    world.orders(order("N-1"))
    spend(world, "2027-02-28", 500)  # outside all three
    assert world.json("tonight")["jobs"]
    spend(world, date, usd)
    night = world.run(exits=1)
    assert night["status"] == "budget-stop" and dial in night["detail"]
    assert not world.model.requests


@pytest.mark.slow
def test_parallel_jobs_together_stay_under_the_cap(world):
    world.charter(cost_cap_per_night_usd=3, parallel=3)
    world.orders(order("N-1", budget="$2"), order("N-2", budget="$2"), order("N-3", budget="$2"))
    world.script("N-1", Turn(run="echo 1 > one", usd=1.5), Turn(closing()))
    world.script("N-2", Turn(run="echo 2 >> two", usd=0.4, repeat=True))

    night = world.run(exits=1)

    jobs = night["jobs"]
    assert [(job["outcome"], job["reason"]) for job in jobs.values()] == [
        ("unchecked", None),
        ("failed", "budget"),
        ("skipped", "budget"),
    ]
    assert 3 <= night["cost_usd"] <= 3.4
    second = world.logbook.newest(Charge, "job != ''")
    assert second.reserved_usd == pytest.approx(1.5, abs=0.02)  # it waited, then started on what was left
    assert "two" in world.files(f"{BRANCH}-N-2")


def test_two_nights_far_over_the_cap_pause_until_resumed(world):
    world.charter(cost_cap_per_night_usd=1)
    for number, date in enumerate(("2027-03-08", "2027-03-09")):
        world.on(date)
        world.orders(order(f"N-{number}"))
        world.script(f"N-{number}", Turn(closing(), usd=9))
        world.run(exits=1)
    world.on(DATE)
    world.orders(order("N-3"))
    assert world.run()["status"] == "paused" and "night resume" in world.read("ALERT.md")
    world.charter(cost_cap_per_night_usd=2)
    assert world.json("tonight")["jobs"]
    world.charter(cost_cap_per_night_usd=1)
    assert not world.json("tonight")["jobs"]
    world.night("resume")
    assert world.json("tonight")["jobs"]


@pytest.mark.slow
def test_an_inherited_key_never_pays_for_a_plan_night(world):
    world.charter(billing="plan")  # the environment holds an API key, and no login
    world.orders(order("N-1"))

    night = world.run(exits=1)

    assert night["status"] == "auth-failed" and "claude" in night["detail"] and "login" in night["detail"]
    assert night["jobs"]["N-1"]["outcome"] == "skipped" and not world.model.requests
    world.orders()
    assert world.run(exits=1)["status"] == "auth-failed"  # until a run gets through that gate


def test_an_outage_is_told_from_a_bad_login_and_clears_itself(world):
    world.orders(order("N-1"))
    world.model.script("one word", Turn(status=500), Turn(status=500))
    assert world.run(exits=1)["status"] == "outage"
    world.does("N-1", "touch made")
    assert world.run()["status"] == "ok" and not (world.home / "ALERT.md").exists()


@pytest.mark.linux("macOS's sandbox is not looked for on PATH")
def test_no_sandbox_no_night(world, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no permission to make a namespace' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    world.orders(order("N-1"))
    night = world.run(exits=1, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert night["status"] == "fence-failed" and not world.model.requests
