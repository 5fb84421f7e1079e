"""The world changes under a night: its disk, its logbook, its repository, its book and its clock."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import threading

import psutil
import pytest

from ops.rehearsal.model import Turn, closing
from pm.logbook import Logbook
from pm.records import Charge
from pm.workspace import Workspace
from tests.world import BRANCH, DATE, alive, commit, order


def during(world, key, happens, command="touch made"):
    world.script(key, Turn(run=command, when=happens, usd=1), Turn(closing()))


def test_a_damaged_logbook_is_restored_and_never_read_as_zero_spend(world):
    world.orders(order("N-1"))
    during(world, "N-1", None)
    spent = world.run()["cost_usd"]
    world.logbook.save(
        Charge(date=DATE, at="", kind="attempt", reserved_usd=2, cost_usd=2)
    )  # since the backup
    file = world.logbook.path
    size = file.stat().st_size
    damages = (
        lambda: file.write_bytes(file.read_bytes()[:4096] + b"\xff" * (size - 4096)),
        lambda: file.write_bytes(b"not a database" * 99),
        lambda: file.write_bytes(b""),
        file.unlink,
    )
    for damage in damages:
        damage()
        night = world.json("status")
        assert (night["cost_usd"], night["jobs"][0]["outcome"]) == (pytest.approx(spent + 2), "unchecked")
    assert "restored" in world.read("ALERT.md")
    world.on("2027-03-11")
    assert world.run()["status"] == "no-orders" and not (world.home / "ALERT.md").exists()

    for each in (file, file.with_suffix(".backup")):
        each.write_bytes(b"not a database" * 99)
    assert "what was spent is unknown" in world.night("run", exits=1).stderr


def test_a_logbook_from_a_later_version_is_refused_untouched(world):
    file = Logbook(Workspace(world.home)).path
    with contextlib.closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 999")
    before = file.read_bytes()
    for command in ("run", "status", "tonight"):
        assert "later version" in world.night(command, exits=2).stderr
    assert file.read_bytes() == before


def mounted(world, *mount, script):
    """Run `script` where a folder has been mounted over, which needs no privileges and ends with it."""
    view = ["bwrap", "--dev-bind", "/", "/", *map(str, mount), "sh", "-c", script]
    done = subprocess.run(view, env=os.environ | world.env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.linux("bubblewrap mounts over the folder")
def test_a_read_only_workspace_starts_nothing(world):
    world.orders(order("N-1"))
    world.night("tonight")
    done = mounted(world, "--ro-bind", world.home, world.home, script="night run")
    assert done.returncode == 1 and "writable" in done.stderr and not world.model.requests


@pytest.mark.slow
@pytest.mark.linux("bubblewrap mounts over the folder")
def test_a_disk_that_fills_in_mid_night_loses_nothing(world, home):
    world.orders(order("N-1", check="test -f made"))
    world.does("N-1", "touch made")
    private = world.home / ".night"
    private.mkdir()
    (home / "git").write_text(  # the disk fills as the runner takes the agent's files
        f"""#!/bin/sh
        case "$*" in *--exclude-standard*) cat /dev/zero > {private}/ballast 2>/dev/null; esac
        exec {shutil.which("git")} "$@"
        """
    )
    (home / "git").chmod(0o755)
    script = f"PATH=$HOME:$PATH night run; echo first: $?; rm {private}/ballast; night run; echo second: $?"
    done = mounted(world, "--size", 8 * 2**20, "--tmpfs", private, script=script)
    assert "first: 1" in done.stdout and "second: 0" in done.stdout, done
    assert "disk" in done.stderr
    assert world.landed() == ["N-1"] and len(world.prompts("N-1")) == 1


def test_a_repository_that_is_moved_in_mid_night_keeps_the_work_until_it_is_found(world):
    moved = world.repo.with_name("moved")
    world.orders(order("N-1", check="test -f made"))
    during(world, "N-1", lambda: world.repo.rename(moved))
    night = world.run(exits=1)
    assert (night["status"], night["jobs"]["N-1"]["outcome"]) == ("failed", "interrupted")

    world.repo = moved
    world.charter(app={"path": str(moved)})
    assert world.run()["status"] == "ok"
    assert world.landed() == ["N-1"] and len(world.prompts("N-1")) == 1


def test_a_job_that_cannot_go_on_stops_one_run_and_not_every_run(world):
    world.charter(parallel=1)
    world.orders(order("N-1"), order("N-2"))
    world.does("N-1", "echo 'made working-tree-encoding=nonsense' > .gitattributes; echo x > made")
    world.does("N-2", "touch two")
    assert world.run(exits=1)["status"] == "failed"
    assert world.run(exits=1)["status"] == "partial" and world.landed() == ["N-2"]
    world.night("retry", "N-1")
    assert [job["continues"] for job in world.json("tonight")["jobs"]] == [False]


def test_a_rebase_an_edit_and_a_clock_step_in_mid_night(world):
    commit(world.repo, {"draft": "to be rewritten\n"})
    world.charter(cost_cap_rolling_7day_usd=2.5, job_budget_usd=2)
    world.orders(order("N-1"))

    def upheaval():
        world.git("reset", "-q", "--hard", "main~")
        commit(world.repo, {"final": "rewritten\n"})
        world.orders(order("N-1", "Reworded"), order("N-2"))
        (world.home / "pm/CHARTER.md").write_text("---\ncost_cap_per_night_usd: [half typed\n")

    during(world, "N-1", upheaval)
    assert world.run()["jobs"]["N-1"]["outcome"] == "unchecked"  # it ran by the book as the stage had read it

    world.charter()
    world.on("2027-02-20")  # the clock has stepped back, which frees no money
    assert world.json("tonight")["max_cost_usd"] == pytest.approx(1.5, abs=0.05)
    world.on("2027-03-11")
    world.does("N-2", "touch more")
    assert list(world.run()["jobs"]) == ["N-2"]
    assert world.landed("night/2027-03-11") == ["N-1", "N-2"]
    assert {"final", "made"} <= set(world.files("night/2027-03-11")) and "draft" not in world.files(
        "night/2027-03-11"
    )


@pytest.mark.slow
@pytest.mark.unforked
def test_floods_are_bounded_and_the_runner_stays_small(world):
    world.charter(attempts=1, parallel=1)
    spawn = "for n in $(seq 1100); do sleep 600 & done; wait"
    world.orders(
        order("N-1", check="test ! -f loud || yes"),
        order("N-2", check=f"test ! -f many || {{ {spawn}; }}"),
        order("N-3"),
    )
    world.does("N-1", "touch loud")
    world.does("N-2", "touch many")
    world.script(
        "N-3",
        Turn(run=["dd if=/dev/null of=huge bs=1024 seek=1048576; touch small", "yes | head -c 314572800"]),
        Turn(closing()),
    )
    run, seen, peak = world.start("run"), set(), 0
    finished = threading.Thread(target=run.communicate)
    finished.start()
    while finished.is_alive():
        with contextlib.suppress(psutil.Error):
            seen.update(run.children(recursive=True))
            stages = [stage for script in run.children() for stage in script.children()]
            peak = max(peak, sum(each.memory_info().rss for each in (run, *stages)))
        finished.join(0.3)

    jobs = {job["id"]: job["reason"] for job in world.json("status")["jobs"]}
    assert jobs == {"N-1": "check", "N-2": "check", "N-3": "size"}
    assert world.read(f"pm/nights/{DATE}.md").count("flooded the machine") == 2
    assert 0 < peak < 150 * 2**20 and not alive(seen)
    assert "small" in world.files(f"{BRANCH}-N-3") and "huge" not in world.files(f"{BRANCH}-N-3")
    assert sum(file.stat().st_size for file in (world.home / ".night").rglob("*")) < 100 * 2**20
