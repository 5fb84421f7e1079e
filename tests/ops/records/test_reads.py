"""A read changes nothing and needs no lock, and still shows what git holds now."""

from ops.capture.refresh import fresh_outlook
from ops.recovery.current import Current
from ops.spending import sources
from pm import clock
from pm.workspace import Workspace
from tests.ops.records.scenes import (
    cut_the_power,
    edit,
    finish,
    read_everything,
    start_and_hold,
)
from tests.world import BRANCH, order


def test_reads_show_a_merge_by_hand_and_record_nothing(world):
    finish(world, "N-1", "N-2")
    world.git("merge", "-q", f"{BRANCH}~")

    said = read_everything(world)

    assert [job["landing"] for job in said["status"]["jobs"]] == ["merged", "pending"]
    assert [job["id"] for job in said["morning"]["jobs"]] == ["N-2"]


def test_reads_show_a_deleted_branch_and_a_tick_and_record_nothing(world):
    finish(world, "N-1", "N-2")
    world.git("branch", "-D", BRANCH)
    edit(world, "[ ] N-1", "[x] N-1")

    said = read_everything(world)

    assert [job["landing"] for job in said["status"]["jobs"]] == ["dropped", "dropped"]
    assert [(skip["id"], skip["reason"]) for skip in said["tonight"]["skipped"]] == [("N-2", "dropped")]


def test_the_job_of_a_dead_night_is_not_shown_as_running(world):
    world.orders(order("N-1"))
    cut_the_power(world, "run", "N-1")

    said = read_everything(world)

    assert [(job["id"], job["continues"]) for job in said["tonight"]["jobs"]] == [("N-1", True)]
    assert said["status"]["status"] == said["health"]["status"] == "interrupted"
    assert [job["outcome"] for job in said["status"]["jobs"]] == ["interrupted"]
    assert "running" not in [job["outcome"] for job in said["morning"]["jobs"]]
    assert "is not known yet" in world.night("status").stdout


def test_the_job_of_a_live_night_is_shown_as_running(world):
    finish(world, "N-1")
    world.orders(order("N-1"), order("N-2"))
    start_and_hold(world, "run", "N-2")

    world.night("morning", exits=75)
    assert world.json("status")["status"] == world.skipped()["N-2"]["reason"] == "running"


def test_a_heavy_tick_reconciles_once(world, monkeypatch):
    world.orders(order("N-1"))
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    reconciled, real = [], Current.reconcile
    monkeypatch.setattr(Current, "reconcile", lambda self: reconciled.append(real(self)))
    monkeypatch.setattr(sources, "ask", lambda *_: True)  # new figures, so both lanes are weighed again

    outlook = fresh_outlook(Workspace(world.home), clock.now())

    assert outlook.queues["night"].runnable and len(reconciled) == 1
