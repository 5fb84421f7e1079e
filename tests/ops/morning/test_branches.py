"""The one open night branch, as dates turn and the person merges, rebases and deletes by hand."""

import pytest

from tests.landed import NEXT
from tests.world import BRANCH, DATE, commit, git, order

TOMORROW = f"night/{NEXT}"


def night_branches(world):
    return world.git("for-each-ref", "--format=%(refname:short)", "refs/heads/night/").split()


def subjects(world, ref):
    return world.git("log", "--reverse", "--format=%s", f"main..{ref}").splitlines()


def on_branch(world, files, message="Mine", branch=BRANCH):
    world.git("switch", "-q", branch)
    commit(world.repo, files, message)
    world.git("switch", "-q", "main")


def test_a_second_night_builds_on_the_first_and_one_merge_takes_both(world):
    world.orders(order("N-1", check="test -f one"))
    world.does("N-1", "echo 1 > one")
    first = world.run()["jobs"]["N-1"]["commit"]
    commit(world.repo, {"mine": "by day\n"})
    world.orders(order("N-1", check="test -f one"), order("N-2", needs="N-1", check="test -f two"))
    world.does("N-2", "cat one mine > two")
    world.on(NEXT)

    assert world.run()["jobs"]["N-2"]["outcome"] == "done"

    assert night_branches(world) == [TOMORROW] and world.landed(TOMORROW) == ["N-1", "N-2"]
    assert first in world.git("for-each-ref", "refs/night/archive") and len(world.prompts("N-1")) == 1
    assert world.json("merge")["ticked"] == ["N-1", "N-2"]
    assert (world.repo / "two").read_text() == "1\nby day\n" and not world.git("status", "--porcelain")
    assert world.json("status")["jobs"][-1]["landing"] == "merged"


@pytest.mark.parametrize("rebased", [False, True])
def test_a_new_date_replays_jobs_and_own_commits_onto_the_base(world, landed, rebased):
    commit(world.repo, {"regret": "a secret\n"})
    landed.job("N-1", {"one": "1\n"})
    on_branch(world, {"one": "1, mended\n"})
    landed.job("N-2", {"two": "2\n"})
    old = world.git("rev-parse", BRANCH)
    if rebased:
        world.git("reset", "-q", "--hard", "HEAD^")
    commit(world.repo, {"day": "work\n"})

    assert landed.open(NEXT) is None

    assert subjects(world, TOMORROW) == ["Do the work of N-1", "Mine", "Do the work of N-2"]
    assert ("regret" in world.files(TOMORROW)) != rebased and "day" in world.files(TOMORROW)
    assert night_branches(world) == [TOMORROW] and old in world.git("for-each-ref", "refs/night/archive")
    assert landed.landings() == ["pending"] * 2
    assert landed.record("N-2").commit == world.git("rev-parse", TOMORROW)


def test_a_conflict_goes_on_from_the_old_tip_until_the_person_resolves_it(world, landed):
    job = landed.job("N-1", {"README.md": "By night.\n"})
    commit(world.repo, {"README.md": "By day.\n"})

    assert "conflicts with main" in landed.open(NEXT)
    assert world.git("rev-parse", TOMORROW) == job.commit and landed.landings() == ["pending"]

    world.git("switch", "-q", TOMORROW)
    world.git("merge", "-q", "--no-commit", "-s", "ours", "main")
    commit(world.repo, {"README.md": "By both.\n"}, "Resolve")
    world.git("switch", "-q", "main")
    commit(world.repo, {"later": "x\n"})
    assert landed.open("2027-03-12") is None
    assert world.git("show", "night/2027-03-12:README.md") == "By both."
    assert "later" in world.files("night/2027-03-12") and landed.landings() == ["pending"]


def test_an_edit_made_inside_a_clean_merge_survives_a_replay(world, landed):
    landed.job("N-1", {"one": "1\n"})
    commit(world.repo, {"day": "1\n"})
    world.git("switch", "-q", BRANCH)
    world.git("merge", "-q", "--no-commit", "main")
    commit(world.repo, {"slipped-in": "x\n"})
    world.git("switch", "-q", "main")
    commit(world.repo, {"day": "2\n"})

    landed.open(NEXT)

    assert "slipped-in" in world.files(TOMORROW) and world.git("show", f"{TOMORROW}:day") == "2"


@pytest.mark.parametrize("where", ["here", "worktree", "rebasing"])
def test_a_checked_out_branch_stays_and_later_commits_on_it_are_brought_along(world, landed, tmp_path, where):
    first = landed.job("N-1", {"one": "1\n"})
    folder = world.repo if where == "here" else tmp_path / "linked"
    world.git(*(("switch", "-q") if where == "here" else ("worktree", "add", "-q", folder)), BRANCH)
    if where == "rebasing":
        git(folder, "-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-qi", "main")

    second = landed.job("N-2", {"two": "2\n"})

    assert world.git("rev-parse", BRANCH) == first.commit and second.branch == f"{BRANCH}.2"
    commit(folder, {"late": "mine\n"}, "Late")
    if where == "rebasing":
        git(folder, "rebase", "--continue")
    git(folder, "switch", "-q", "--detach")
    landed.job("N-3", {"three": "3\n"})
    assert landed.open(NEXT) is None
    assert night_branches(world) == [TOMORROW] and subjects(world, TOMORROW)[-1] == "Late"
    assert world.landed(TOMORROW) == ["N-1", "N-2", "N-3"]


def test_later_commits_that_do_not_fit_stay_on_their_branch_and_are_named(world, landed):
    landed.job("N-1", {"one": "1\n"})
    world.git("switch", "-q", BRANCH)
    landed.job("N-2", {"one": "2\n"})
    mine = commit(world.repo, {"one": "mine\n"})
    world.git("switch", "-q", "main")

    assert f"later commits on {BRANCH}" in landed.open(NEXT)
    assert world.git("rev-parse", BRANCH) == mine and world.git("show", f"{TOMORROW}:one") == "2"


def squash(world, ref=BRANCH):
    world.git("merge", "-q", "--squash", ref)
    world.git("commit", "-qm", "All of it, with no trailer")


BY_HAND = {
    "fast-forward": lambda world: world.git("merge", "-q", "--ff-only", BRANCH),
    "merge": lambda world: world.git("merge", "-q", "--no-ff", "-m", "Merge", BRANCH),
    "cherry-pick": lambda world: world.git("cherry-pick", f"main..{BRANCH}"),
    "squash": lambda world: (world.git("merge", "--squash", BRANCH), world.git("commit", "--no-edit")),
    "squash without trailers": squash,
}


@pytest.mark.parametrize(
    ("how", "deleted"), [*((how, True) for how in BY_HAND), ("squash without trailers", False)]
)
def test_merging_by_hand_is_noticed_even_after_edits_to_the_same_lines(world, landed, how, deleted):
    commit(world.repo, {"code": "a\nb\nc\nd\n"})
    landed.job("N-1", {"code": "a\nb\nc\nfirst\n"})
    landed.job("N-2", {"code": "a\nb\nc\nsecond\n"})
    if how != "fast-forward":
        commit(world.repo, {"code": "a\nnear\nc\nd\n"})  # so that no patch id matches
    BY_HAND[how](world)
    commit(world.repo, {"code": "all\nnew\n"})
    if deleted:
        world.git("branch", "-D", BRANCH)

    assert landed.landings() == ["merged"] * 2
    assert landed.open(NEXT) is None and world.git("rev-parse", TOMORROW) == world.git("rev-parse", "main")


def test_a_squash_of_the_first_jobs_leaves_the_later_ones_pending(world, landed):
    for number in (1, 2, 3):
        landed.job(f"N-{number}", {"code": f"{number}\n"})
    squash(world, f"{BRANCH}^")

    assert landed.open(NEXT) is None
    assert landed.landings() == ["merged", "merged", "pending"] and world.landed(TOMORROW) == ["N-3"]


def test_work_that_undoes_other_pending_work_is_not_taken_for_merged(world, landed):
    landed.job("N-1", {"scaffold": "x\n", "one": "1\n"})
    landed.job("N-2", {"scaffold": None})
    commit(world.repo, {"day": "work\n"})

    landed.open(NEXT)

    assert landed.landings() == ["pending"] * 2 and "scaffold" not in world.files(TOMORROW)


def test_a_job_that_was_picked_and_reverted_does_not_come_back(world, landed):
    landed.job("N-1", {"one": "1\n"})
    picked = landed.job("N-2", {"two": "2\n"})
    world.git("cherry-pick", picked.commit)
    world.git("revert", "--no-edit", "HEAD")

    landed.open(NEXT)

    assert landed.landings() == ["pending", "merged"] and "two" not in world.files(TOMORROW)


def test_jobs_squashed_on_the_night_branch_itself_stay_pending(world, landed):
    landed.job("N-1", {"code": "1\n"})
    landed.job("N-2", {"code": "2\n"})
    world.git("switch", "-q", BRANCH)
    world.git("reset", "-q", "--soft", "main")
    world.git("commit", "-qm", "Tidied")
    world.git("switch", "-q", "main")

    assert landed.landings() == ["pending"] * 2
    assert "squashed" in landed.night("drop", "N-1", exits=1)
    assert landed.json("merge")["ticked"] == ["N-1", "N-2"]


def test_deleted_work_is_dropped_satisfies_nothing_and_stays_away(world, landed):
    job = landed.job("N-1", {"one": "1\n"})
    world.orders(order("N-1"), order("N-2", needs="N-1"))
    world.git("branch", "-D", BRANCH)

    skipped = {skip["id"]: skip["reason"] for skip in landed.json("tonight")["skipped"]}

    assert skipped == {"N-1": "dropped", "N-2": "needs"}
    landed.open(NEXT)
    assert world.landed(TOMORROW) == [] and job.commit in world.git("for-each-ref", "refs/night/archive")
    world.git("merge", "-q", job.commit)
    assert landed.landings() == ["merged"]


def test_one_iteration_of_a_loop_is_not_taken_for_another(world, landed):
    first = landed.job("L-1", {"one": "1\n"}, kind="loop")
    landed.open(NEXT)
    landed.job("L-1", {"two": "2\n"}, kind="loop")
    world.git("cherry-pick", "-n", first.commit)
    world.git("commit", "-qm", "The first\n\nNight-Job: L-1")

    assert landed.landings() == ["merged", "pending"]
    landed.open("2027-03-12")
    assert world.landed("night/2027-03-12") == ["L-1"] and "two" in world.files("night/2027-03-12")


@pytest.mark.parametrize("how", ["fast-forward", "squash without trailers"])
def test_a_second_run_on_one_date_starts_from_the_merged_base(world, landed, how):
    landed.job("N-1", {"one": "1\n"})
    BY_HAND[how](world)
    commit(world.repo, {"day": "work\n"})

    landed.open(DATE)
    landed.job("N-2", {"two": "2\n"})

    assert night_branches(world) == [BRANCH] and world.landed() == ["N-2"] and "day" in world.files()
    assert landed.landings() == ["merged", "pending"]


def test_past_max_unmerged_jobs_a_repository_gets_no_new_work(world, landed):
    world.charter(max_unmerged_jobs=2)
    world.orders(*(order(f"N-{number}") for number in (1, 2, 3)))
    landed.job("N-1", {"one": "1\n"})
    assert len(landed.json("tonight")["jobs"]) == 2
    landed.job("N-2", {"two": "2\n"})

    assert landed.json("tonight")["skipped"][-1]["reason"] == "unmerged"
    landed.night("merge", "N-1")
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-3"]
