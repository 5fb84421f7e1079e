"""A night that is stopped, timed out or killed keeps its work and leaves nothing spending."""

import signal
import threading
import time

import pytest
import time_machine

from ops.night.context import Night
from ops.night.work import work
from ops.rehearsal.model import Turn, closing
from pm import clock
from pm.job import Job
from pm.records import Run
from pm.workspace import Workspace
from tests.world import BRANCH, alive, kill, order, wait_for


def night_in_mid_job(world, *flags):
    """A run whose agent has written a file and now waits for the model."""
    waiting = threading.Event()
    world.orders(order("N-1", check="test -f first -a -f second", attempts=1))
    world.script("N-1", Turn(run="touch first", usd=0.25), Turn(when=waiting.set, delay=300))
    run = world.start("run", *flags)
    wait_for(waiting.is_set)
    return run


def finishes_later(world):
    world.does("N-1", "touch second")
    job = world.run()["jobs"]["N-1"]
    assert (job["outcome"], job["attempts"]) == ("done", 1)
    assert world.landed(job["branch"]) == ["N-1"] and "first" in world.files(job["branch"])
    assert "You were interrupted" in world.prompts("N-1")[-1]
    assert not world.git("branch", "--list", "night/*-N-1")
    return job


def test_stop_winds_a_job_down_and_it_goes_on_the_next_night(world):
    run = night_in_mid_job(world)
    assert world.json("run", exits=75)["status"] == "running"
    assert world.json("status")["jobs"][0]["outcome"] == "running"
    world.night("retry", "N-1", exits=75)
    follower = world.start("log", "--follow")

    world.night("stop")

    assert run.wait(60) == 0 and "N-1: interrupted" in follower.communicate(timeout=60)[0]
    night = world.json("status")
    assert (night["status"], night["jobs"][0]["outcome"]) == ("paused", "interrupted")
    assert "first" in world.files(f"{BRANCH}-N-1")
    world.night("resume")
    world.on("2027-03-11")
    assert world.json("tonight")["jobs"][0]["budget_usd"] == pytest.approx(4.75, abs=0.01)
    assert finishes_later(world)["branch"] == "night/2027-03-11"


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.unforked
def test_a_signal_leaves_no_descendant_and_loses_nothing(world, how):
    run = night_in_mid_job(world)
    family = run.children(recursive=True)

    run.send_signal(how)

    assert run.wait(60) == (1 if how == signal.SIGTERM else -signal.SIGKILL)
    wait_for(lambda: not alive(family))
    assert world.json("status")["status"] == "interrupted"
    assert finishes_later(world)["cost_usd"] == pytest.approx(0.25, abs=0.02)


def test_the_work_of_a_crashed_job_is_kept_although_it_cannot_go_on(world):
    run = night_in_mid_job(world)
    kill(family := [run, *run.children(recursive=True)])
    wait_for(lambda: not alive(family))
    world.charter(job_budget_usd=0.2)
    job = world.run(exits=1)["jobs"]["N-1"]
    assert job["outcome"] == "failed" and job["branch"] and "first" in world.files(job["branch"])


def test_a_timeout_earns_no_second_attempt_and_waits_for_a_retry(world):
    world.charter(timeout_minutes=0.05)
    world.orders(order("N-1", check="test -f made"))
    world.script("N-1", Turn(delay=300))
    night = world.run(exits=1)
    assert night["status"] == "failed"
    assert (night["jobs"]["N-1"]["reason"], night["jobs"]["N-1"]["attempts"]) == ("timeout", 1)

    assert "Did you mean N-1" in world.night("retry", "N-11", exits=2).stderr
    world.night("retry", "N-1", "--note", "Be quick about it.")
    world.charter(timeout_minutes=5)
    world.script("N-1", Turn(closing(blocked=True, need="Which file?")))
    assert world.run(exits=1)["status"] == "blocked"
    assert "Be quick about it." in world.prompts("N-1")[-1]

    assert world.skipped()["N-1"]["reason"] == "blocked"
    world.orders(order("N-1", check="test -f made", definition_of_done="The file `made` exists."))
    assert not world.skipped()  # an edit frees it too


@pytest.mark.slow
@pytest.mark.in_process
def test_a_polled_night_winds_down_when_its_hours_end(world):
    world.orders(order("N-1"))
    world.charter(hours="22:00-07:00")
    world.script("N-1", Turn(delay=300))
    ahead = (7 * 3600 - 12 - int(time.time())) % 86400  # a zone in which it is 12 seconds to seven
    zone = f"ZZZ-{time.strftime('%H:%M:%S', time.gmtime(ahead))}"

    night = world.json("run", "--lane", "night", "--polled", NIGHT_NOW="", TZ=zone)

    assert night["status"] == "ok"  # work that is put off is no failure
    assert [(job["outcome"], job["reason"], job["attempts"]) for job in night["jobs"]] == [
        ("interrupted", "hours", 0)
    ]


def test_a_sleep_is_reported_as_sleep_and_not_as_the_agents_timeout(world, monkeypatch):
    """In this process, since only here can the wall clock leap while the monotonic one does not."""
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    world.charter(timeout_minutes=0.02)
    world.orders(order("N-1"))
    logbook = world.logbook
    with time_machine.travel(time.time()) as wall:
        world.script("N-1", Turn(when=lambda: wall.shift(3 * 3600), delay=300))
        run = logbook.save(Run(date=clock.tonight(), started=clock.timestamp(), lanes=("night",)))
        work(Night(Workspace(world.home), logbook, run))
    job = logbook.newest(Job)
    assert (job.outcome, job.reason, job.attempts_spent) == ("interrupted", "sleep", 0)
    assert "The machine slept for 3h 00m" in job.remarks[0]
