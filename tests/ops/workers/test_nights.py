"""Nights on workers: a real scheduler, and the in-process agent unless a test is itself marked `slow`."""

import contextlib
import json
import threading
import time
from pathlib import Path

import pytest

from ops.agents.protocol import QuotaWindow
from ops.rehearsal.model import Turn, closing
from pm.job import Job
from pm.workers import SYSTEM
from tests.workers import Cluster, first_line
from tests.world import commit, fingerprint, git, make_repo, order, wait_for

POOL = {"id": "claude", "pool": True}


@pytest.fixture
def cluster(world, tmp_path):
    with contextlib.closing(Cluster(world, tmp_path / "machines")) as cluster:
        yield cluster


def files_of(folder):
    return b"".join(
        file.read_bytes() for file in folder.rglob("*") if file.is_file() and not file.is_symlink()
    )


@pytest.mark.slow
def test_a_plan_is_worked_across_two_workers_to_one_branch(world, cluster, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.txt": "shared\n"})
    world.git("-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(world.repo, {"more": "1\n"})
    world.git("tag", "-am", "One", "v1")
    (world.repo / ".env").write_text("CARRIED=s3cret\n")
    (world.repo / ".git/info").mkdir(exist_ok=True)
    (world.repo / ".git/info/exclude").write_text("mine\n")
    check = "test -e ignored/built && grep shared lib/lib.txt && git describe"
    app = {"setup": "mkdir -p ignored; touch ignored/built", "check": check, "carry": [".env"]}
    world.charter(app=app, ping_url="http://127.0.0.1:9/s3cret", worker_timeout_seconds=30)
    (world.home / "PLAN.md").write_text("- [ ] 1 Left\n- [ ] 2 Right\n- [ ] 3 (needs: 1, 2) Both\n")
    world.orders(order("P-1", plan="PLAN.md"))
    cluster.join("one", "two")
    both = threading.Barrier(2)
    for number in (1, 2):
        work = f"echo {number} > made-{number}; touch mine; cat ~/.config/night/workers/key.pem > key"
        world.script(
            f"P-1.{number}",
            Turn(run=f"{work}; rm key", when=lambda: both.wait(90), usd=0.25),
            Turn(closing()),
        )
    world.script(
        "P-1.3", Turn(run="cat made-1 made-2 > both; cat ~/.config/night/workers/key.pem"), Turn(closing())
    )
    before = fingerprint(world.repo)

    night = world.run()
    jobs = night["jobs"]
    assert [job["outcome"] for job in jobs.values()] == ["done"] * 3
    assert {jobs["P-1.1"]["worker"], jobs["P-1.2"]["worker"]} == {"one", "two"}
    assert world.git("show", "night/2027-03-10:both") == "1\n2" and "mine" not in world.files()
    assert fingerprint(world.repo) == before and 0.5 <= night["cost_usd"] < 0.6
    assert "PRIVATE KEY" not in json.dumps([each.body for each in world.model.requests])
    assert b"s3cret" not in files_of(cluster.folder) and "jobs lack .env" in world.read("REPORT.md")
    assert not list((world.home.parent / "logins").glob("claude/projects/*app*/*.jsonl"))
    assert world.json("cost", world.home / ".night/attempts")["cost_usd"] >= 0.5  # the transcripts came back
    assert world.json("health")["verdict"] == "ok" and f"on {jobs['P-1.3']['worker']}" in world.read(
        "REPORT.html"
    )
    world.night("merge")
    assert "both" in world.files("main") and git(world.repo, "fsck", "--no-dangling") == ""


@pytest.mark.plan
def test_progress_arrives_as_it_happens_and_a_stopped_job_goes_back_to_its_copy(world, cluster):
    del world.env["NIGHT_NOW"]
    (world.repo / ".env").write_text("CARRIED=1\n")
    world.charter(app={"carry": [".env"], "carry_to_workers": True, "check": "test -e .env"})
    cluster.join("one", "two")
    world.orders(order("N-1"))
    quota = [QuotaWindow("five_hour", 42, time.time() + 9000)]
    first = Turn(run="mkdir ignored; touch half ignored/kept", usd=0.4, windows=quota)
    world.script("N-1", first, Turn(run="sleep 60", delay=2.1))
    night = world.start("run")

    wait_for(lambda: (job := world.logbook.latest(Job, outcome="running")) and "sleep" in job.doing)
    running = world.logbook.latest(Job)
    assert "42" in world.night("quota").stdout
    assert f"runs on {running.worker}" in world.night("status").stdout
    assert world.json("top")["jobs"][0]["worker"] == running.worker
    assert "runs N-1" in world.night("doctor", "--no-login", "--no-trial", exits=None).stdout
    world.night("stop")
    night.wait(30)
    stopped = world.json("status")
    assert stopped["jobs"][0]["reason"] == "stop" and 0.4 <= stopped["cost_usd"] < 0.5

    world.night("resume")
    world.does("N-1", "cp ignored/kept whole")
    job = world.run()["jobs"]["N-1"]
    assert (job["outcome"], job["worker"]) == ("done", running.worker)
    assert {"half", "whole"} <= set(world.files(job["branch"]))


@pytest.mark.plan
def test_work_goes_only_where_it_may_and_with_no_worker_nothing_is_spent(world, cluster, tmp_path):
    def refused(words):
        night = world.run(exits=1)
        assert night["status"] == "no-workers" and words in world.read("ALERT.md") and not night["cost_usd"]

    def accounts(token):
        (tmp_path / token).write_text(token)
        (tmp_path / token).chmod(0o600)
        return [{"id": "acme", "client": "Acme", "token_file": str(tmp_path / token)}]

    theirs = {"path": str(make_repo(tmp_path / "theirs")), "client": "Acme"}
    world.charter(repos={"app": world.app, "theirs": theirs}, accounts=accounts("the-runners"))
    world.orders(order("N-1", repo="theirs"))
    refused("No worker has joined")
    cluster.join("pool")
    refused("pool has no login that may pay for theirs. Give it acme, with `client: Acme`.")

    cluster.join("client", accounts=accounts("the-workers"))
    mac = {"path": str(make_repo(tmp_path / "mac")), "client": "Acme", "system": other_system()}
    world.charter(repos={"theirs": theirs, "mac": mac})
    world.orders(order("N-1", repo="theirs"), order("N-2", repo="mac"))
    world.does("N-1", "touch done")
    night = world.run(exits=1)
    assert (night["jobs"]["N-1"]["worker"], night["jobs"]["N-2"]["reason"]) == ("client", "no-workers")
    assert f"mac needs {other_system()}" in night["detail"] and not list(
        cluster.folder.glob("pool/state/workers/*/*/repos")
    )

    assert {each.login for each in world.model.requests if "# Job" in each.opening} == {"the-workers"}

    world.on("2027-03-11")
    world.charter(repos={"app": world.app, "theirs": theirs}, accounts=[*accounts("the-runners"), POOL])
    world.orders(order("N-1", repo="theirs"), order("N-3", repo="app", needs="N-1"))
    refused("N-3 needs work in theirs, which would go with it.")

    world.charter(repos={"theirs": theirs, "mac": mac}, worker_timeout_seconds=2)
    world.orders(order("N-2", repo="mac"))
    cluster.scheduler.kill()
    refused("cannot be reached. Start it with `night worker scheduler`")
    world.charter(workers=cluster.address.replace("tls", "tcp"))
    refused("Workers speak only TLS")
    world.charter(workers="")
    refused("Name a scheduler under `workers`")


def other_system():
    return "linux" if SYSTEM == "macos" else "macos"


def test_a_conflict_and_the_final_check_go_as_on_one_machine(world, cluster, tmp_path):
    """With twin submodules, a scheduler that stalls, and a worker that ends in the last check."""
    library = make_repo(tmp_path / "library")
    for name in ("lib", "vendor"):
        world.git("-c", "protocol.file.allow=always", "submodule", "add", library, name)
    commit(world.repo, {"more": "1\n"})
    (world.repo / ".env").write_text("CARRIED=1\n")
    world.charter(app={"carry": [".env"], "carry_to_workers": True}, worker_timeout_seconds=10)
    workers = dict(zip(("one", "two"), cluster.join("one", "two"), strict=True))
    check = "cat .env lib/README.md vendor/README.md && { test ! -e last || { touch final; sleep 1; }; }"
    world.orders(order("N-1", check=check), order("N-2"), order("N-3", needs="N-1, N-2"))
    both = threading.Barrier(2)
    for key in ("N-1", "N-2"):
        world.script(key, Turn(run=f"echo {key} > same", when=lambda: both.wait(60)), Turn(closing()))
        world.does(key, "echo both > same")
    world.does("N-3", "touch last")

    cluster.scheduler.suspend()  # for longer than one try at connecting
    threading.Timer(6, cluster.scheduler.resume).start()
    night = world.start("run", "--json")
    [final] = wait_for(lambda: list(cluster.folder.glob("*/state/*/app-?/copy/final")))
    workers[final.relative_to(cluster.folder).parts[0]].terminate()
    jobs = json.loads(night.communicate(timeout=90)[0])["jobs"]
    assert sorted(world.landed()) == ["N-1", "N-2", "N-3"] and not any(job["broken_by"] for job in jobs)
    assert world.git("show", "night/2027-03-10:same") == "both"
    assert "could not be run" not in world.read("REPORT.md")


def test_jobs_avoid_a_broken_worker_and_a_twin_and_survive_a_deepened_clone(world, cluster, tmp_path):
    commit(world.repo, {"second": "2\n"})
    git(tmp_path, "clone", "-q", "--depth=1", world.repo.as_uri(), clone := tmp_path / "clone")
    setup = "case $PWD in */no-tools/*) exit 127; esac"
    world.charter(app={"path": str(clone), "setup": setup}, worker_timeout_seconds=10)
    cluster.join("no-tools", "offline", "good")
    twin = world.start("worker", "--scheduler", cluster.address, "--name", "good", **cluster.machine("twin"))
    assert first_line(twin)
    assert (
        "Two workers are called good" in world.night("doctor", "--no-login", "--no-trial", exits=None).stdout
    )
    world.model.script("# Job", Turn(status=500, repeat=True, login="key-of-offline"))
    world.orders(*(order(f"N-{number}") for number in (1, 2, 3)))
    for number in (1, 2, 3, 4):
        world.does(f"N-{number}", f"git log --format=%s > log-{number}")
    assert {job["worker"] for job in world.run()["jobs"].values()} == {"good"}
    assert "On no-tools: Setup" in world.read("REPORT.md")

    git(clone, "fetch", "-q", "--unshallow")
    world.orders(order("N-4"))
    world.run()
    assert git(clone, "show", "night/2027-03-10:log-4").count("The person's work") == 2


def test_a_copy_from_before_a_move_is_never_taken_for_the_jobs_own(world):
    """As when it moved away and back, and was stopped before its copy was made anew."""
    world.orders(order("N-1"))
    world.script("N-1", Turn(run="touch taken"), Turn(run="sleep 60", when=(world.home / "STOP").touch))
    world.run()
    job = world.logbook.latest(Job)
    Path(job.copy, "copy/stale").touch()
    job.moves += 2
    world.logbook.save(job)

    world.night("resume")
    world.does("N-1", "touch new")
    world.run()
    assert {"taken", "stale", "new"} & set(world.files()) == {"taken", "new"}
