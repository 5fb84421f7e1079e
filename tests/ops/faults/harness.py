"""SIGKILLs a parallel night again and again, then its merge, and holds the result to the promises.

`NIGHT_KILLS=200 tests/run tests/ops/faults -k random` is the long run; `NIGHT_SEED` picks its moments.
"""

import contextlib
import os
import re
import shutil
import sqlite3
import time

import psutil

from ops.rehearsal.model import ScriptedModel, Turn, closing
from pm.job import Job
from pm.records import Charge, Event
from tests.world import alive, fingerprint, order, wait_for

RESPONSE_USD = 0.01
KEYS = ("N-1", "N-2", "N-3", "N-4")


class SteadyModel(ScriptedModel):
    """Answers from the conversation alone, so that a kill cannot use up a turn."""

    def next_turn(self, heard):
        self.requests.append(heard)
        if not (job := re.search(r"# Job (\S+):", heard.opening)):
            return Turn("Ready.")
        if heard.prompt:
            return Turn(run=f"echo {job[1]} > {job[1]}.txt", usd=RESPONSE_USD)
        return Turn(closing(), usd=RESPONSE_USD)


def write_diamond(world, keys=KEYS):
    needs = {"N-2": "N-1", "N-3": "N-1", "N-4": "N-2, N-3"}
    caps = dict.fromkeys(("cost_cap_per_night_usd", "cost_cap_rolling_7day_usd", "monthly_cost_cap_usd"), 900)
    # A model with a listed price, so that a run which dies with its machine is charged from its transcript.
    world.charter(
        model="claude-sonnet-5-5",
        job_budget_usd=100,
        app={"setup": "mkdir ignored; touch ignored/ready"},
        **caps,
    )
    world.orders(
        *(order(key, needs=needs.get(key), check=f"test -f {key}.txt -a -f ignored/ready") for key in keys)
    )
    (world.repo / "README.md").write_text("The person is in the middle of something.\n")
    return fingerprint(world.repo)


def kill(run, reach):
    """SIGKILL `night run` alone, the runner with its stages, or everything, as when the machine dies."""
    with contextlib.suppress(psutil.NoSuchProcess):
        family = run.children(recursive=True)
        scripts = [child for child in run.children() if _is_the_script(child, run)]
        stages = [stage for script in scripts for stage in script.children()]
        victims = [run, *{"command": [], "runner": scripts + stages, "machine": family}[reach]]
        for strike in (psutil.Process.suspend, psutil.Process.kill):  # so that none sees another go
            for victim in victims:
                with contextlib.suppress(psutil.NoSuchProcess):
                    strike(victim)
        wait_for(lambda: not alive(family))  # no orphan goes on spending
    run.communicate()


def _is_the_script(child, run):
    """Where run-night.sh is played by a fork, that has its parent's command line."""
    return "run-night.sh" in " ".join(child.cmdline()) or child.cmdline() == run.cmdline()


def kill_after(world, seconds, reach, *, of_work):
    """Whether the night was still running to be killed. `of_work` counts from when a job next stirs."""
    logbook = world.logbook
    [(seen,)] = logbook.query("SELECT coalesce(max(id), 0) FROM events")
    run = world.start("run")
    if of_work:
        wait_for(lambda: run.poll() is not None or any(e.key for e in logbook.select(Event, "id > ?", seen)))
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and run.poll() is None:
        time.sleep(0.01)
    if run.poll() is not None:
        assert run.returncode == 0, run.communicate()
        return False
    kill(run, reach)
    return True


def kill_at_git(world, folder, command, pattern, skip=0):
    """Run `night command`, and SIGKILL whoever has just made a git call that matches. False if none did."""
    folder.mkdir(exist_ok=True)
    (folder / "calls").write_text("")
    (folder / "git").write_text(
        f"""#!/bin/sh
'{shutil.which("git")}' "$@"; status=$?
case "$*" in {pattern})
    echo >> '{folder}/calls'
    [ "$(wc -l < '{folder}/calls')" -ne {skip + 1} ] || kill -KILL $PPID
esac
exit $status
"""
    )
    (folder / "git").chmod(0o755)
    world.start(*command.split(), PATH=f"{folder}:{os.environ['PATH']}").communicate(timeout=300)
    return len((folder / "calls").read_text()) > skip


def assert_whole(world, checkout, keys=KEYS):
    night = world.run()
    assert night["status"] == "ok" and {job["outcome"] for job in night["jobs"].values()} == {"done"}, night
    [branch] = world.git("branch", "--list", "--format=%(refname:short)", "night/*").split()
    assert sorted(world.landed(branch)) == list(keys)
    assert {f"{key}.txt" for key in keys} == set(world.files(branch)) - {"README.md", ".gitignore"}
    assert {job.landing for job in world.logbook.select(Job, "live = 1")} == {"pending"}

    charges = world.logbook.select(Charge)
    # A response that was acted on was surely received: each that a command answered, and each last word.
    answered = {(h.session, len(h.body["messages"])) for h in world.model.requests if not h.prompt}
    assert all(charge.cost_usd is not None for charge in charges)
    assert sum(charge.cost_usd for charge in charges) >= RESPONSE_USD * (len(answered) + len(keys)) * 0.99

    assert fingerprint(world.repo) == checkout
    assert not list((world.repo / ".git").rglob("*.lock"))
    world.git("fsck", "--strict")
    with contextlib.closing(sqlite3.connect(world.logbook.path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
