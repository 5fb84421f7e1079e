"""History is rewritten, or the repository is cloned again, moved or damaged."""

import json
import shutil

import pytest

from tests.ops.records.scenes import (
    NEXT,
    add,
    assert_commands_work,
    clone_again,
    finish,
    from_here,
    interrupt,
    landings,
    needs_of,
    prune,
    read_everything,
    refs,
    rewrite_history,
    second_repository,
    work,
    would_run,
)
from tests.world import DATE, commit, git, order

LOSSES = (rewrite_history, clone_again)


@pytest.mark.slow
@pytest.mark.in_process
def test_lost_work_is_named_and_waits_while_nights_go_on(world, subtests):
    finish(world, "N-1")

    for lose in LOSSES:
        with from_here(world, subtests, lose.__name__):
            lose(world.repo)
            add(world, order("N-2", needs="N-1"), order("N-3"))

            said = read_everything(world)
            assert said["status"]["jobs"][0]["landing"] == "lost" and needs_of(world, "N-1")
            doubts = [
                line for line in said["doctor --no-login --no-trial"]["checks"] if line["status"] != "ok"
            ]
            assert "N-1" in json.dumps(doubts)
            assert would_run(world) == ["N-3"]

            world.on(NEXT)
            work(world, "N-3")
            assert (
                world.landed(f"night/{NEXT}") == ["N-3"] and landings(world, "--date", DATE)["N-1"] == "lost"
            )
            assert {"night retry N-1", "night drop N-1"} <= set(assert_commands_work(world))

            world.night("retry", "N-1")
            work(world, "N-1", "N-2")
            assert world.landed(f"night/{NEXT}") == ["N-3", "N-1", "N-2"]


def test_lost_work_can_be_dropped_and_is_refused_plainly_by_the_rest(world, subtests):
    finish(world, "N-1")

    for lose in LOSSES:
        with from_here(world, subtests, lose.__name__):
            lose(world.repo)

            for verb in ("merge", "accept"):
                world.night(verb, "N-1", exits=1)
            world.night("open", "N-1", exits=None)
            world.night("drop", "N-1")

            assert (
                landings(world) == {"N-1": "dropped"} and not needs_of(world, "N-1") and not would_run(world)
            )


def test_work_that_was_rewritten_with_the_rest_is_still_pending(world, subtests):
    finish(world, "N-1")
    rewrite_history(world.repo, keep_night_branches=True)
    add(world, order("N-2", needs="N-1"))

    assert read_everything(world)["status"]["jobs"][0]["landing"] == "pending"

    for date in (DATE, NEXT):
        with from_here(world, subtests, date):
            world.on(date)
            work(world, "N-2")
            world.night("merge")

            assert {"N-1.txt", "N-2.txt"} <= set(world.files("main")) and len(world.prompts("N-1")) == 1


def test_merged_work_stays_merged(world, subtests):
    finish(world, "N-1")
    world.night("merge")

    for lose in LOSSES:
        with from_here(world, subtests, lose.__name__):
            lose(world.repo)
            add(world, order("N-2", needs="N-1"))

            assert landings(world) == {"N-1": "merged"}
            work(world, "N-2")
            assert world.landed() == ["N-2"]


def test_a_merge_that_was_undone_before_the_loss_does_not_pass_for_merged(world, subtests):
    finish(world, "N-1", "N-2")
    world.night("merge")
    world.git("reset", "-q", "--hard", "main~")

    for lose in LOSSES:
        with from_here(world, subtests, lose.__name__):
            lose(world.repo)
            add(world, order("N-3", needs="N-2"))

            assert landings(world) == {"N-1": "merged", "N-2": "lost"} and not would_run(world)


def test_merged_work_outlasts_a_history_that_begins_anew(world):
    finish(world, "N-1", "N-2")
    world.night("merge")
    world.git("rm", "-q", "N-1.txt")
    world.git("reset", "-q", world.git("commit-tree", world.git("write-tree"), "-m", "A fresh start"))
    clone_again(world.repo)

    assert landings(world) == {"N-1": "merged", "N-2": "merged"}


def test_an_interrupted_job_whose_start_is_gone_starts_anew(world):
    world.orders(order("N-1"))
    interrupt(world, "N-1")
    rewrite_history(world.repo)
    read_everything(world)
    world.night("tonight", "--prompt", "N-1")

    assert work(world, "N-1")["status"] == "ok"
    assert world.landed() == ["N-1"] and world.git("rev-parse", f"night/{DATE}~") == world.git(
        "rev-parse", "main"
    )


def test_an_interrupted_handover_goes_on_after_a_prune(world, monkeypatch):
    monkeypatch.chdir(world.repo)
    commit(world.repo, {"draft.txt": "begun\n"})
    world.git("branch", "feature")
    world.git("reset", "-q", "--hard", "main~")
    commit(world.repo, {"later.txt": "So that no commit has the files that the job starts with.\n"})
    world.git("switch", "-q", "feature")
    world.night("handover", "Finish it")
    interrupt(world, "N-1")
    prune(world.repo)

    work(world, "N-1")

    assert {"draft.txt", "later.txt", "N-1.half", "N-1.txt"} <= set(world.files())


def test_refused_work_that_is_gone_is_not_offered_for_accepting(world, subtests):
    world.charter(attempts=1)
    world.orders(order("N-1", check="test -f right"))
    work(world, "N-1", exits=1)

    for lose in LOSSES:
        with from_here(world, subtests, lose.__name__):
            lose(world.repo)

            assert "night retry N-1" in assert_commands_work(world)
            world.night("retry", "N-1")
            world.does("N-1", "touch right")
            assert world.run()["jobs"]["N-1"]["outcome"] == "done"


def _empty_the_objects(repo):
    for file in (repo / ".git/objects").glob("??/*"):
        file.unlink()
        file.touch()


TROUBLES = {
    "moved": lambda repo: repo.rename(repo.with_name("elsewhere")),
    "no longer a repository": lambda repo: shutil.rmtree(repo / ".git"),
    "corrupt objects": _empty_the_objects,
    "corrupt config": lambda repo: (repo / ".git/config").write_text("[core"),
    "corrupt index": lambda repo: (repo / ".git/index").write_text("rubbish"),
    "corrupt night branch": lambda repo: (repo / f".git/refs/heads/night/{DATE}").write_text("1" * 40 + "\n"),
    "locked night branch": lambda repo: (repo / f".git/refs/heads/night/{NEXT}.lock").mkdir(),
    "base renamed": lambda repo: git(repo, "branch", "-m", "main", "trunk"),
}


@pytest.mark.slow
@pytest.mark.in_process
def test_trouble_in_one_repository_stops_no_job_in_another(world, subtests):
    lib = second_repository(world)
    finish(world, "N-1", repo="app")

    for trouble in TROUBLES:
        with from_here(world, subtests, trouble):
            TROUBLES[trouble](world.repo)
            add(world, order("N-2", repo="app"), order("N-3", repo="lib"))
            world.on(NEXT)

            assert "N-3" in [job["id"] for job in world.json("tonight", exits=None)["jobs"]]
            assert work(world, "N-2", "N-3", exits=None)["jobs"]["N-3"]["landing"] == "pending"
            for read in ("status", "health", "morning", "poll"):
                world.json(read, exits=None)
            world.night("merge", "N-3")
            assert "N-3.txt" in git(lib, "ls-files")


@pytest.mark.slow
@pytest.mark.in_process
@pytest.mark.parametrize("outcome", ["unchecked", "failed"])
def test_an_interrupted_revision_starts_anew_on_rewritten_history(world, landed, outcome):
    landed.job("N-1", {"one": "1\n"}, outcome=outcome)
    world.night("revise", "N-1", "-m", "More.")
    interrupt(world, "N-1")
    rewrite_history(world.repo, keep_night_branches=True)
    read_everything(world)

    world.does("N-1", "echo 2 >> one")
    assert world.run()["status"] == "ok"
    assert world.git("show", f"night/{DATE}:one") == "1\n2" and world.landed() == ["N-1"]


def test_an_interrupted_job_whose_work_was_pruned_goes_on_from_its_copy(world):
    world.orders(order("N-1"))
    interrupt(world, "N-1")
    for ref in refs(world.repo, "refs/night", f"refs/heads/night/{DATE}-N-1"):
        world.git("update-ref", "-d", ref)
    prune(world.repo)

    assert_commands_work(world)
    assert work(world, "N-1")["status"] == "ok"
    assert {"N-1.half", "N-1.txt"} <= set(world.files())


def test_work_whose_branch_and_refs_are_gone_can_be_taken_back_until_it_is_pruned(world, landed):
    landed.job("N-1", {"one": "1\n"})
    for ref in refs(world.repo, "refs/night", "refs/heads/night"):
        world.git("update-ref", "-d", ref)

    assert f"Its branch night/{DATE} is gone" in world.night("morning").stdout
    assert "night accept N-1" in assert_commands_work(world)
    world.night("accept", "N-1")
    assert "one" in world.files()


def test_work_in_a_repository_that_the_charter_no_longer_has_waits_for_it(world, landed):
    lib = second_repository(world)
    landed.job("N-1", {"one": "1\n"}, repo="lib")
    landed.job("N-2", {"two": "2\n"}, repo="app")
    world.orders(order("N-2", repo="app"), order("N-3", repo="app", needs="N-1"))
    world.charter(repos={"app": world.app})

    assert "no longer has" in world.skipped()["N-3"]["detail"]
    assert_commands_work(world)
    for verb in ("merge", "drop", "open"):
        assert "Put it back" in world.night(verb, "N-1", exits=2).stderr
    assert "left unmerged" in world.night("merge").stderr and "two" in world.files("main")

    world.charter(repos={"app": world.app, "lib": {"path": str(lib), "base": "main"}})
    assert would_run(world) == ["N-3"]
    assert world.json("merge")["merged"] == ["N-1"]


def test_tonight_knows_that_a_handovers_snapshot_is_gone(world, monkeypatch):
    monkeypatch.chdir(world.repo)
    (world.repo / "draft.txt").write_text("begun\n")
    world.night("handover", "Finish it")
    rewrite_history(world.repo)
    assert world.run(exits=None)["jobs"]["N-1"]["reason"] == "book"
    assert [job["id"] for job in world.json("tonight", exits=None)["jobs"]] == []
