"""What `night run` clears away when it ends, and what it never does."""

import os
import time

from pm.job import Job
from pm.records import Charge, Event
from pm.workspace import Workspace
from tests.world import BRANCH, DATE, commit, order


def refs(world):
    return set(world.git("for-each-ref", "--format=%(refname)").split())


def folder(parent, name, days_old=0):
    (parent / name).mkdir(parents=True)
    os.utime(parent / name, (time.time() - days_old * 86400,) * 2)


def test_only_what_is_old_and_merged_goes(world):
    world.charter(retention_days=5)
    world.orders(order("N-1"), order("N-2", check="false", attempts=1))
    world.does("N-1", "echo 1 > one")
    world.does("N-2", "echo 2 > two")
    world.run(exits=1)
    world.orders()
    charges, records = world.logbook.select(Charge), world.home / ".night/attempts" / DATE

    def left():
        keys = {event.key for event in world.logbook.select(Event, "date = ?", DATE)}
        return {path.name for path in records.glob("N-*")}, keys - {""}

    world.on("2027-04-01")
    world.run()
    assert left() == ({"N-1", "N-2"},) * 2 and f"refs/heads/{BRANCH}" in refs(world)

    world.git("merge", "--squash", BRANCH)
    world.git("commit", "-m", "Squashed")
    world.charter(retention_days=22)
    world.run()
    assert left() == ({"N-1", "N-2"},) * 2 and f"refs/heads/{BRANCH}" in refs(world)

    world.charter(retention_days=21)
    world.run()
    assert left() == ({"N-2"},) * 2
    assert f"refs/heads/{BRANCH}" not in refs(world) and "two" in world.files(f"{BRANCH}-N-2")

    world.git("branch", "-D", f"{BRANCH}-N-2")
    world.run()
    assert not records.exists() and not world.logbook.select(Event, "date = ?", DATE)
    assert world.logbook.select(Charge) == charges and len(world.json("status", "--date", DATE)["jobs"]) == 2
    logs = {path.name for path in (world.home / ".night/logs").glob("run.log*")}
    assert logs == {"run.log", "run.log.1", "run.log.2", "run.log.3", "run.log.4"}


def test_copies_and_refs_that_hold_work_stay(world):
    copies = Workspace(world.home).copies
    world.orders(order("N-1", needs="N-2"), order("N-2", out_of_scope=None))
    for key, name, live, reason in (("N-1", "app-1", True, "stop"), ("N-8", "app-2", False, "crash")):
        job = {"date": "2027-01-01", "key": key, "uid": key, "parent": key, "title": key, "repo": "app"}
        world.logbook.save(
            Job(**job, outcome="interrupted", reason=reason, live=live, copy=str(copies / name))
        )
    staying = ["app-1", "app-1.aside", "app-1.lent", "app-2", "app-3.ready", "trial-young123"]
    for name in (*staying, "app-3", "app-3.lent"):
        folder(copies, name)
    for name in ("app-1.ready", "trial-stale123", "night-probe-stale123"):
        folder(copies, name, days_old=2)
    folder(world.home, ".night/attempts/2027-01-01/N-1")
    folder(world.home, ".night/logs/morning")
    (old_log := world.home / ".night/logs/morning/check-1.log").touch()
    os.utime(old_log, (86400, 86400))

    merged = world.git("rev-parse", "main")
    world.git("switch", "-qc", "night/2027-01-02")
    picked = commit(world.repo, {"picked": "1"})
    unmerged = commit(world.repo, {"unmerged": "1"})
    world.git("switch", "-q", "main")
    commit(world.repo, {"other": "1"})
    world.git("cherry-pick", picked)
    commit(world.repo, {"picked": "changed since"})
    world.git("worktree", "add", "-qb", "night/2027-01-03", world.home.parent / "looking", merged)
    world.git("branch", "night/mine", merged)
    world.git("update-ref", "refs/night/archive/2027-01-04-unmerged", unmerged)
    before = refs(world)
    world.git("update-ref", "refs/night/archive/2027-01-05-picked", picked)
    world.git("branch", "night/2027-01-06", merged)

    world.run(exits=None)

    assert sorted(path.name for path in copies.iterdir()) == staying
    assert refs(world) == before and not old_log.exists()
    assert (world.home / ".night/attempts/2027-01-01/N-1").exists()


def test_a_failure_only_warns(world):
    world.git("branch", "night/2027-01-01")
    (world.repo / ".git/refs/heads/night/2027-01-01.lock").mkdir()
    done = world.night("run")
    assert "warning: housekeeping" in done.stderr and "no-orders" in done.stdout
