"""Every command that changes the book holds its lock, and none aims orders anywhere without a word."""

import fcntl
from pathlib import Path

import pytest
from click.testing import CliRunner

from ops.cli import night
from tests.world import commit, git, make_repo, order

PATCH = """\
## D-1 — N-1

- question: Rename it?
- patch:
  ```diff
  --- pm/ORDERS.md
  +++ pm/ORDERS.md
  @@
  -## Tonight
  +## Tonight, late
  ```
- answer:
"""


@pytest.fixture
def written(world, monkeypatch):
    """Runs a command here, and gives each file of the book that it wrote, with whether the lock was held."""
    found, replace = {}, Path.replace

    def is_locked():
        with (world.home / ".night/book.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def watched(draft, target):
        if target.name in ("CHARTER.md", "ORDERS.md", "LOOPS.md"):
            found[target.name] = found.get(target.name, True) and is_locked()
        return replace(draft, target)

    def written(*words):
        found.clear()
        result = CliRunner().invoke(night, words, env=world.env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return found

    monkeypatch.setattr(Path, "replace", watched)
    return written


def test_every_writer_holds_the_lock(world, written, tmp_path):
    world.orders(order("N-1"))
    world.does("N-1", "touch one")
    world.run()
    (world.home / "pm/DECISIONS.md").write_text(PATCH)
    fields = ("--definition-of-done", "x", "--out-of-scope", "y", "--if-blocked", "z")

    assert written("merge") == {"ORDERS.md": True}
    assert written("order", "More", *fields) == {"ORDERS.md": True}
    assert written("decide", "D-1", "--apply", "--yes") == {"ORDERS.md": True}
    assert written("loop", "add", "tests") == {"LOOPS.md": True}
    assert written("loop", "park", "L-01") == {"LOOPS.md": True}
    assert written("accounts", "add", "second", "--pool") == {"CHARTER.md": True}
    assert written("init", "--repo", str(make_repo(tmp_path / "other"))) == {"CHARTER.md": True}


def test_a_charter_with_no_repository_says_where_orders_will_work(world):
    git(world.home, "init", "-q", "-b", "main")
    commit(world.home, {"README.md": "The workspace.\n"})
    world.charter(repos={})
    world.orders(order("N-1"))
    world.does("N-1", "touch one")
    warning = "lists no repository, so orders work on the workspace's own"

    assert warning in world.night("tonight").stderr
    assert warning in world.night("doctor", "--no-login", "--no-trial").stdout
    ran = world.night("run")
    assert warning in ran.stderr and "1 unchecked" in ran.stdout

    world.night("init", "--repo", world.home)
    assert warning not in world.night("tonight").stderr
    (world.home / "pm/CHARTER.md").write_text("")
    assert warning in world.night("tonight").stderr
