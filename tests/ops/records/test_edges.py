"""Ordinary uses of git and the book that must not pass for undone work, or for work that is finished."""

import shutil

import pytest

from tests.landed import NEXT
from tests.world import commit, git, make_repo, order


@pytest.fixture
def colleague(world, tmp_path):
    """Another clone of the repository's remote."""
    git(tmp_path, "clone", "-q", "--bare", world.repo, "remote.git")
    world.git("remote", "add", "origin", f"file://{tmp_path}/remote.git")
    world.git("fetch", "-q")
    git(tmp_path, "clone", "-q", "remote.git", "colleague")
    return tmp_path / "colleague"


def push(clone, files):
    git(clone, "pull", "-q")
    commit(clone, files)
    git(clone, "push", "-q")


def would_run(landed):
    return [job["id"] for job in landed.json("tonight")["jobs"]]


def test_another_base_undoes_no_merge(world, landed):
    world.git("branch", "release")
    landed.job("N-1", {"a": "1\n"})
    landed.night("merge")
    world.charter(app={"base": "release"})
    assert landed.landings() == ["merged"]
    world.charter(app={"base": "main"})
    assert landed.landings() == ["merged"]
    world.git("reset", "--hard", "release")
    assert landed.landings() == ["undone"]


def test_old_merges_outlast_a_shallow_clone_and_the_merges_after_it(world, landed, colleague, tmp_path):
    landed.job("N-1", {"a": "1\n"})
    landed.night("merge")
    world.git("push", "-q", "origin", "main")
    push(colleague, {"a": "2\n"})
    shutil.rmtree(world.repo)
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{tmp_path}/remote.git", world.repo)
    landed.open(NEXT)
    landed.job("N-2", {"b": "1\n"})
    landed.night("merge")
    commit(world.repo, {"mine": "1\n"})
    assert landed.landings() == ["merged", "merged"]


@pytest.mark.parametrize("cut_at_the_job", [False, True])
def test_a_shallow_fetch_undoes_no_merge(world, landed, colleague, cut_at_the_job):
    landed.job("N-1", {"a": "1\n"})
    landed.night("merge")
    world.git("push", "-q", "origin", "main")
    if cut_at_the_job:
        world.git("fetch", "-q", "--depth=1")
    push(colleague, {"a": "2\n"})
    world.git("fetch", "-q", "--depth=1")
    world.git("reset", "--hard", "origin/main")
    world.orders(order("N-2"))
    assert landed.landings() == ["merged"]
    assert would_run(landed) == ["N-2"]


def test_a_merge_that_only_the_night_has_fetched_outlasts_a_local_commit(world, landed, colleague):
    job = landed.job("N-1", {"a": "1\n"})
    push(colleague, {"theirs": "1\n"})
    world.git("fetch", "-q")
    git(colleague, "pull", "-q", "--no-rebase", "--no-edit", world.repo, job.branch)
    git(colleague, "push", "-q")
    landed.branch().repository.fetch("main")
    assert landed.landings() == ["merged"]
    commit(world.repo, {"mine": "1\n"})
    assert landed.landings() == ["merged"]


def test_a_pull_request_that_is_taken_back_on_both_sides_is_undone(world, landed, colleague):
    before, job = world.git("rev-parse", "main"), landed.job("N-1", {"a": "1\n"})
    world.git("push", "-q", "origin", f"{job.branch}:main")
    landed.night("merge")
    world.git("pull", "-q", "origin", "main")
    world.git("reset", "--hard", before)
    world.git("push", "-qf", "origin", "main")
    assert landed.landings() == ["undone"]
    assert landed.branch().base() == before


def test_a_merge_that_is_reset_here_but_stands_on_the_remote_is_built_on(world, landed, colleague):
    landed.job("N-1", {"a": "1\n"})
    landed.night("merge")
    world.git("push", "-q", "origin", "main")
    world.git("reset", "--hard", "HEAD~")
    landed.open(NEXT)
    assert landed.landings() == ["merged"] and "a" in world.files(f"night/{NEXT}")
    world.git("push", "-qf", "origin", "main")
    assert landed.landings() == ["undone"] and "a" not in world.files(f"night/{NEXT}")


def test_no_merge_goes_without_undone_work_of_another_repository(world, landed):
    lib = make_repo(world.repo.with_name("lib"))
    world.charter(repos={"app": world.app, "lib": {"path": str(lib), "base": "main"}})
    landed.job("N-1", {"a": "1\n"}, repo="lib")
    landed.job("N-2", {"b": "1\n"}, repo="app", needs="N-1")
    landed.night("merge", "N-1")
    git(lib, "reset", "--hard", "HEAD~")
    assert "night merge N-2" not in landed.night("morning")
    for names in (["N-2"], []):
        assert "night accept N-1" in landed.night("merge", *names, exits=1)
    landed.night("accept", "N-1")
    assert landed.json("merge", "N-2")["merged"] == ["N-1", "N-2"]


def test_a_job_whose_cli_was_interrupted_from_outside_opens_and_goes_on(world, landed):
    landed.job("N-1", {"a": "1\n"}, outcome="interrupted")
    # The first format stored the adapter's sentence as the reason.
    landed.logbook.query("UPDATE jobs SET body = json_set(body, '$.reason', 'It was interrupted.')")
    assert would_run(landed) == ["N-1"]


def test_refused_work_outlasts_a_path_that_named_another_repository(world, landed, tmp_path):
    landed.job("N-1", {"a": "1\n"}, outcome="failed")
    world.charter(app={"path": str(make_repo(tmp_path / "other", {"other": "1\n"}))})
    landed.landings()
    world.charter(app={"path": str(world.repo)})
    landed.night("accept", "N-1")
    assert "a" in world.files()


@pytest.mark.parametrize(
    "new", [order("N-1", "Release 1.3"), order("N-1", "Release 1.2", definition_of_done="It works on Arm.")]
)
def test_a_like_order_under_the_key_of_a_deleted_one_is_new(world, landed, new):
    world.orders(order("N-1", "Release 1.2"))
    world.git("merge", landed.job("N-1", {"a": "1\n"}).branch)
    world.orders()
    landed.landings()
    world.orders(new)
    assert landed.json("merge")["ticked"] == []
    assert would_run(landed) == ["N-1"]


def test_a_like_item_in_the_place_of_a_ticked_one_is_new(world, landed):
    plan = world.home / "PLAN.md"
    plan.write_text("- [ ] T1 Port the parser\n- [ ] T2 Tidy up\n")
    world.orders(order("P-1", plan="PLAN.md"))
    landed.job("P-1.T1", {"a": "1\n"})
    landed.night("merge")
    plan.write_text("- [ ] T1 Port the printer\n- [ ] T2 Tidy up\n")
    assert landed.json("merge")["ticked"] == []
    assert would_run(landed) == ["P-1.T1", "P-1.T2"]


def test_an_item_of_another_plan_is_not_finished_by_its_title(world, landed):
    for name in ("parser", "printer"):
        (world.home / f"{name}.md").write_text("- [ ] T1 Write the tests\n")
    world.orders(order("P-1", "The parser", plan="parser.md"))
    landed.job("P-1.T1", {"a": "1\n"})
    world.orders(order("P-2", "The printer", plan="printer.md"))
    assert landed.json("merge")["ticked"] == []
    assert would_run(landed) == ["P-2.T1"]
