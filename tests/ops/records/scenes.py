"""What a person does to the book and to git, and what they then see through the `night` command."""

import contextlib
import json
import re
import shlex
import shutil
import tempfile
import threading
from pathlib import Path

import pytest

from ops.rehearsal.model import Turn
from tests.ops.faults.harness import kill
from tests.world import git, make_repo, order, wait_for

NEXT, THIRD = "2027-03-11", "2027-03-12"
READS = (
    "tonight",
    "status",
    "health",
    "morning",
    "cost",
    "log",
    "planner",
    "loop list",
    "doctor --no-login --no-trial",
    "quota",
    "accounts",
)


def work(world, *keys, exits=0):
    """Run a night in which each of `keys` makes a file of its own name."""
    for key in keys:
        world.does(key, f"echo {key} > {key}.txt")
    return world.run(exits)


def finish(world, *keys, exits=0, **fields):
    """Write the orders and work them, one after another."""
    world.charter(parallel=1)
    world.orders(*(order(key, **fields) for key in keys))
    return work(world, *keys, exits=exits)


def start_and_hold(world, command, *keys, at_once=False):
    """Start `night command`, and return once each of `keys` waits for the model: at once, or in mid-work."""
    asked = [threading.Event() for _ in keys]
    for key, event in zip(keys, asked, strict=True):
        begun = [] if at_once else [Turn(run=f"touch {key}.half")]
        world.script(key, *begun, Turn(when=event.set, delay=300))
    process = world.start(command)
    wait_for(lambda: all(event.is_set() for event in asked))
    return process


def interrupt(world, key):
    process = start_and_hold(world, "run", key)
    process.terminate()
    process.communicate(timeout=120)


def cut_the_power(world, command, *keys, at_once=False):
    kill(start_and_hold(world, command, *keys, at_once=at_once), "machine")


def edit(world, old, new, file="pm/ORDERS.md"):
    text = world.read(file)
    assert old in text
    (world.home / file).write_text(text.replace(old, new))


def add(world, *orders):
    (world.home / "pm/ORDERS.md").write_text(world.read("pm/ORDERS.md") + "".join(orders))


def second_repository(world):
    path = make_repo(world.repo.with_name("lib"))
    world.charter(repos={"app": world.app, "lib": {"path": str(path), "base": "main"}})
    return path


def refs(repo, *patterns):
    return git(repo, "for-each-ref", "--format=%(refname)", *patterns).split()


def prune(repo):
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "-q", "--prune=now")


def rewrite_history(repo, keep_night_branches=False):
    """As `git filter-repo` leaves a repository: the same files in new commits, and the old ones gone."""
    kept = refs(repo, "refs/heads/night/") if keep_night_branches else []
    for ref in set(refs(repo)) - {"refs/heads/main", *kept}:
        git(repo, "update-ref", "-d", ref)
    rewritten = {}
    for line in git(repo, "rev-list", "--reverse", "--topo-order", "--parents", "main", *kept).splitlines():
        old, *parents = line.split()
        message = "Rewritten: " + git(repo, "log", "-1", "--format=%B", old)
        after = [word for parent in parents for word in ("-p", rewritten[parent])]
        rewritten[old] = git(repo, "commit-tree", f"{old}^{{tree}}", *after, "-m", message)
    for ref in ("refs/heads/main", *kept):
        git(repo, "update-ref", ref, rewritten[git(repo, "rev-parse", ref)])
    (repo / ".git/ORIG_HEAD").unlink(missing_ok=True)
    prune(repo)


def clone_again(repo):
    old = repo.rename(repo.with_name("old"))
    git(repo.parent, "clone", "-q", "--no-local", "--single-branch", old, repo)
    git(repo, "remote", "remove", "origin")
    shutil.rmtree(old)


def would_run(world):
    return [job["id"] for job in world.json("tonight")["jobs"]]


def reasons(world):
    return {key: skip["reason"] for key, skip in world.skipped().items()}


def landings(world, *flags):
    return {job["id"]: job["landing"] for job in world.json("status", *flags)["jobs"]}


def offered(world):
    return {job["id"]: job for job in world.json("morning")["jobs"]}


def health(world):
    return world.json("health", exits=None)


def needs_of(world, key):
    return [need for need in health(world)["needs_you"] if key in need["jobs"]]


def stored(world):
    """All that a read must leave alone. SQLite may hold the latest writes in its log."""
    logbook = [world.home / ".night" / name for name in ("logbook.sqlite", "logbook.sqlite-wal")]
    files = [file for file in (*logbook, *(world.home / "pm").glob("*.md")) if file.exists()]
    contents = {file.name: content for file in files if (content := file.read_bytes())}
    return contents | {"refs": world.git("for-each-ref")}


def read_everything(world):
    """Each read's JSON, insisting that it changed nothing."""
    before, said = stored(world), {}
    for read in READS:
        said[read] = json.loads(world.night(*read.split(), "--json", exits=None).stdout)
        after = stored(world)
        assert not [name for name in before | after if before.get(name) != after.get(name)], read
    return said


def commands_in(world, health, morning):
    """Every command that `night health`, REPORT.md and `night morning` offer."""
    commands = [need["command"] for need in health["needs_you"]]
    commands += re.findall(r"`(night [^`]+?)\\?`", world.read("REPORT.md").partition("\n## Jobs")[0])
    commands += [command for each in morning["jobs"] + morning["decisions"] for command in each["commands"]]
    return list(dict.fromkeys(commands))


@contextlib.contextmanager
def undone_afterwards(world):
    """Put the workspace, the repositories, the transcripts and the state folder back as they were."""
    folders = (world.home.parent, Path.home())
    with tempfile.TemporaryDirectory(dir=Path.home().parent) as scratch:
        copies = {folder: Path(scratch, str(number)) for number, folder in enumerate(folders)}
        for folder, copy in copies.items():
            shutil.copytree(folder, copy, symlinks=True, ignore=shutil.ignore_patterns("*.sock"))
        try:
            yield
        finally:
            for folder, copy in copies.items():
                shutil.rmtree(folder)
                copy.rename(folder)


@contextlib.contextmanager
def from_here(world, subtests, case):
    """One of several cases that begin with the same nights. The next finds the world as this one did."""
    now, model = world.env["NIGHT_NOW"], world.model
    with subtests.test(str(case)), undone_afterwards(world), pytest.MonkeyPatch.context() as patch:
        patch.setitem(world.env, "NIGHT_NOW", now)
        patch.setattr(model, "requests", list(model.requests))
        patch.setattr(model, "_turns", list(model._turns))
        yield


def assert_commands_work(world, commands=None):
    """Each on its own, from the state in which it was printed."""
    commands = commands or commands_in(world, health(world), world.json("morning"))
    for command in commands:
        with undone_afterwards(world):
            done = world.night(*shlex.split(command)[1:], exits=None)
        its_jobs_failed = command == "night run" and re.search("partial|failed|blocked", done.stdout)
        assert done.returncode == 0 or its_jobs_failed, f"{command}: {done.stdout}{done.stderr}"
    return commands
