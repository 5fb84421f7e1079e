"""`night drop`, `night accept`, `night open` and `night retry`."""

import shutil
from pathlib import Path

import pytest

from ops.branches.night_branch import NightBranch
from ops.job.recheck import copy_at
from ops.recovery.current import locked
from tests.landed import NEXT
from tests.world import BRANCH, commit, fingerprint, git, order


def test_a_drop_takes_dependents_along_and_accept_brings_them_back(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, check="test -f two")
    landed.job("N-3", needs="N-1", changes="none")
    landed.job("N-4", {"four": "4\n"}, needs="N-3")
    before = fingerprint(world.repo)

    said = landed.night("drop", "N-1")

    assert "Dropped N-1, N-3, N-4." in said and "running `test -f two`" in said
    assert world.landed() == ["N-2"] and fingerprint(world.repo) == before
    assert landed.json("tonight")["jobs"] == []
    assert "never checked" not in landed.night("merge")
    landed.open(NEXT)
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "-q", "--prune=now")
    assert "night accept N-1 N-4" in landed.night("accept", "N-4", exits=1)
    assert landed.json("accept", "N-4", "N-3", "N-1") == {"accepted": ["N-1", "N-3", "N-4"]}
    assert landed.json("merge")["ticked"] == ["N-1", "N-3", "N-4"] and (world.repo / "four").exists()
    assert "git revert" in landed.night("drop", "N-1", exits=1)


def test_a_drop_that_would_break_or_tear_the_rest_is_refused(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, check="test -f one")
    tip = landed.job("N-3", {"two": "3\n"}).commit

    assert "The check of N-2" in landed.night("drop", "N-1", exits=1)
    assert "N-3 builds on the lines of N-2" in landed.night("drop", "N-2", exits=1)
    assert world.git("rev-parse", BRANCH) == tip and landed.landings() == ["pending"] * 3
    assert landed.json("drop", "N-1", "--no-check") == {"dropped": ["N-1"]}


def test_dropping_from_a_checked_out_branch_leaves_it_and_the_work_stays_out(world, landed):
    landed.job("N-1", {"one": "1\n"})
    tip = landed.job("N-2", {"two": "2\n"}).commit
    world.git("switch", "-q", BRANCH)

    landed.night("drop", "N-1")

    assert world.git("rev-parse", "HEAD") == tip and world.landed(f"{BRANCH}.2") == ["N-2"]
    commit(world.repo, {"late": "mine\n"})
    landed.night("merge")
    assert {"one", "two", "late"} & set(world.files("main")) == {"two", "late"}


def test_one_iteration_of_a_loop_can_be_named_by_its_date(world, landed):
    first = landed.job("L-1", {"one": "1\n"}, kind="loop")
    landed.open(NEXT)
    landed.job("L-1", {"two": "2\n"}, kind="loop")

    landed.night("drop", f"L-1@{first.date}")
    assert landed.landings() == ["dropped", "pending"]
    landed.night("accept", f"L-1@{first.date}")
    assert landed.landings() == ["pending", "pending"]


def test_refused_work_of_a_real_night_is_accepted_on_the_persons_word(world):
    world.orders(order("N-1", check="test -f made", attempts=1), order("N-2", needs="N-1"))
    world.does("N-1", "echo x > other")
    world.run(exits=1)
    assert (world.home / "ALERT.md").exists()

    world.night("accept", "N-1")

    job = world.json("status", exits=None)["jobs"][0]
    assert (job["outcome"], job["reason"], job["landing"]) == ("unchecked", "accepted", "pending")
    assert "You accepted it, not its check. It was failed (check)" in job["detail"]
    assert not (world.home / "ALERT.md").exists() and not world.git("branch", "--list", f"{BRANCH}-*")
    assert world.json("merge")["ticked"] == ["N-1"] and "Accepted by hand." in world.git("log", "-1")


@pytest.mark.parametrize("outcome", ["blocked", "interrupted"])
def test_accepted_work_goes_onto_todays_branch_and_does_not_run_again(world, landed, outcome):
    landed.job("N-1", {"half": "1\n"}, outcome=outcome)
    landed.open(NEXT)
    landed.job("N-2", {"two": "2\n"})

    landed.night("accept", "N-1")

    assert world.landed(f"night/{NEXT}") == ["N-2", "N-1"] and landed.json("tonight")["jobs"] == []
    assert "accepted already" in landed.night("accept", "N-1", exits=1)


def test_a_conflict_is_resolved_in_the_opened_folder(world, landed):
    landed.job("N-1", {"code": "refused\n"}, outcome="failed")
    landed.job("N-2", {"code": "accepted\n", "two": "2\n"})
    assert "night open N-1" in landed.night("accept", "N-1", exits=1)
    assert landed.record("N-1").outcome == "failed"

    folder = Path(landed.json("open", "N-1")["path"])

    assert (folder / "code").read_text() == "refused\n" and not folder.is_relative_to(world.repo)
    git(folder, "merge", "-q", "--no-commit", "-X", "ours", BRANCH)
    (folder / "code").write_text("both\n")
    assert "uncommitted" in landed.night("accept", "N-1", exits=1)
    commit(folder, {}, "Reconcile the two")
    landed.night("accept", "N-1")
    assert world.git("show", f"{BRANCH}:code") == "both" and world.landed() == ["N-2", "N-1"]
    assert "- Reconcile the two" in world.git("log", "-1", BRANCH) and landed.record("N-1").files == ["code"]


def test_pending_work_is_mended_in_its_place_as_often_as_wanted(world, landed):
    landed.job("N-1", {"one": "1\n"}, check="test -f one")
    landed.job("N-2", {"two": "2\n"})
    folder = Path(landed.json("open", "N-1")["path"])
    commit(folder, {"one": "mended\n"})
    landed.night("accept", "N-1")
    shutil.rmtree(folder)

    assert landed.json("open", "N-1")["path"] == str(folder)
    commit(folder, {"more": "x\n"})
    landed.night("accept", "N-1")

    assert world.landed() == ["N-1", "N-2"] and landed.record("N-1").outcome == "unchecked"
    assert "running `test -f one`" in landed.night("merge")
    assert (world.repo / "one").read_text() == "mended\n" and (world.repo / "more").exists()


def test_a_job_that_left_nothing_can_be_done_by_hand(world, landed):
    landed.job("N-1", outcome="blocked")
    assert "left no work" in landed.night("accept", "N-1", exits=1)
    commit(Path(landed.json("open", "N-1")["path"]), {"one": "1\n"})
    landed.night("accept", "N-1")
    assert landed.json("merge")["ticked"] == ["N-1"] and (world.repo / "one").exists()


def test_refused_work_that_was_merged_by_hand_only_needs_its_tick(world, landed):
    world.git("merge", "-q", landed.job("N-1", {"one": "1\n"}, outcome="failed").branch)
    landed.night("accept", "N-1")
    assert landed.json("merge") == {"merged": [], "ticked": ["N-1"], "repos": []}


def test_refused_work_can_be_dropped_and_then_retried(world, landed):
    landed.job("N-1", {"one": "1\n"}, outcome="failed")
    landed.job("N-2", {"two": "2\n"})

    landed.night("drop", "N-1")

    assert not world.git("branch", "--list", f"{BRANCH}-*")
    assert [job["id"] for job in landed.json("morning")["jobs"]] == ["N-2"]
    assert "night drop N-2" in landed.night("retry", "N-2", exits=2)
    assert landed.json("retry", "N-1", "-m", "Try harder.") == {"retried": ["N-1"]}
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-1"]


def test_work_that_a_crash_left_in_its_copy_is_accepted_from_there(world, landed):
    job = landed.job("N-1", outcome="interrupted")
    with locked(landed.workspace) as current:
        copy = copy_at(current, current.branches("app"), landed.workspace.copies / "app-1")
    copy.build(job.start)
    copy.hand_over(job.uid, job.start)
    (copy.path / "half").write_text("1\n")
    job.outcome, job.copy = "running", str(copy.folder)
    landed.logbook.save(job)

    landed.night("accept", "N-1")

    assert "half" in world.files() and not copy.folder.exists()


def test_an_accept_that_dies_before_the_branch_moves_is_finished_by_the_next(world, landed, monkeypatch):
    landed.job("N-1", {"one": "1\n"}, outcome="failed")
    point = NightBranch.point

    def dying(branch, record, old, new, **how):
        if old != new:
            raise KeyboardInterrupt
        point(branch, record, old, new, **how)

    with monkeypatch.context() as patched:
        patched.setattr(NightBranch, "point", dying)
        landed.night("accept", "N-1", exits=1)

    assert landed.landings() == ["dropped"] and "one" in world.files(f"{BRANCH}-N-1")
    landed.night("accept", "N-1")
    assert world.landed() == ["N-1"] and "It was failed (check)" in landed.record("N-1").detail


def test_a_drop_calls_off_a_retry(world, landed):
    landed.job("N-1", {"one": "1\n"}, outcome="failed")
    landed.night("retry", "N-1")
    landed.night("drop", "N-1")
    assert not landed.json("tonight")["jobs"]


def test_the_undo_that_a_drop_offers_brings_back_every_iteration(world, landed):
    landed.job("L-1", {"one": "1\n"}, kind="loop")
    landed.open("2027-03-11")
    landed.job("L-1", {"two": "2\n"}, kind="loop")
    landed.night(*landed.night("drop", "L-1").partition("To undo that: night")[2].split())
    assert landed.landings() == ["pending", "pending"]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_merge_says_if_it_goes_without_what_you_added_by_hand(world, landed, accepted):
    landed.job("N-1", {"one": "1\n"})
    commit(Path(landed.json("open", "N-1")["path"]), {"mine": "1\n"})
    landed.night(*(("accept", "N-1") if accepted else ("open", "N-1")))
    assert ("never accepted" in landed.night("merge")) != accepted == ("mine" in world.files("main"))


def test_undoing_a_drop_puts_each_job_back_as_it_was(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, needs="N-1")
    landed.job("N-3", {"three": "3\n"}, outcome="failed")
    before = {job["id"]: (job["outcome"], job["commands"]) for job in landed.json("morning")["jobs"]}

    said = landed.night("drop", "N-1", "N-3")
    assert not landed.json("morning")["jobs"]
    undone = landed.json(*said.partition("To undo that: night")[2].split())

    assert sorted(undone["restored"]) == ["N-1", "N-2", "N-3"]
    assert {job["id"]: (job["outcome"], job["commands"]) for job in landed.json("morning")["jobs"]} == before
    assert world.landed() == ["N-1", "N-2"] and "three" in world.files(f"{BRANCH}-N-3")
    assert "N-1 is not dropped" in landed.night("drop", "--undo", "N-1", exits=1)
