"""What the person commits after `night open` is accepted, or is named as left out."""

from pathlib import Path

import pytest

from tests.ops.records.scenes import (
    NEXT,
    finish,
    rewrite_history,
    second_repository,
    work,
)
from tests.standing import loop
from tests.world import BRANCH, commit, git, order


def test_the_accept_that_open_prints_takes_the_persons_commit(world):
    world.charter(attempts=1)
    world.orders()
    (world.home / "pm/LOOPS.md").write_text(loop("L-1", check="test -f right"))
    work(world, "L-1", exits=1)
    opened = world.night("open", "L-1")
    commit(Path(opened.stdout.strip()), {"right": "mine\n"})
    world.on(NEXT)
    work(world, "L-1", exits=1)
    world.night(*opened.stderr.split("`")[1].split()[1:])
    assert "right" in world.files(f"night/{NEXT}")


def test_commits_on_an_earlier_run_are_named_when_a_later_run_is_taken(world, landed):
    landed.job("N-1", {"one": "1\n"}, outcome="failed")
    opened = landed.json("open", "N-1")
    commit(Path(opened["path"]), {"mine": "1\n"})
    landed.job("N-1", {"one": "2\n"}, outcome="failed")
    for verb in ("accept", "merge"):
        assert f"Your commits on {opened['branch']} were never accepted" in landed.night(verb, "N-1")


def test_accept_takes_the_persons_commit_after_history_is_rewritten(world):
    finish(world, "N-1")
    folder = Path(world.json("open", "N-1")["path"])
    commit(folder, {"mine": "1\n"})
    world.git("worktree", "remove", str(folder))
    rewrite_history(world.repo, keep_night_branches=True)
    assert "mine" in world.files(f"{BRANCH}-N-1")
    world.night("accept", "N-1")
    assert "mine" in world.files()


def test_accept_takes_the_commit_made_in_a_dropped_notes_folder(world):
    world.orders(order("N-1", changes="none"))
    world.does("N-1", "true")
    world.run()
    world.night("drop", "N-1")
    commit(Path(world.json("open", "N-1")["path"]), {"mine": "1\n"})
    world.night("accept", "N-1")
    assert "mine" in world.files()


@pytest.mark.parametrize("how", ["removed", "moved"])
def test_an_old_opened_job_in_another_repository_does_not_break_a_merge(world, landed, how):
    lib = second_repository(world)
    world.orders()
    landed.job("N-1", {"one": "1\n"}, outcome="failed", repo="lib")
    git(lib, "worktree", "remove", landed.json("open", "N-1")["path"])
    world.orders(order("N-1", repo="app"))
    landed.job("N-1", {"two": "2\n"})
    world.charter(repos={"app": world.app}) if how == "removed" else lib.rename(lib.with_name("moved"))
    assert world.json("merge", "N-1")["ticked"] == ["N-1"]
