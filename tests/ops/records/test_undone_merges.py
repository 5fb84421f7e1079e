"""The person merges, thinks better of it, and resets the base."""

import itertools

import pytest

from ops.morning.retry import start_over
from ops.recovery.current import locked
from pm.errors import NightError
from pm.workspace import Workspace
from tests.ops.records.scenes import (
    NEXT,
    add,
    assert_commands_work,
    edit,
    finish,
    from_here,
    interrupt,
    landings,
    needs_of,
    offered,
    prune,
    refs,
    work,
    would_run,
)
from tests.world import BRANCH, DATE, commit, order


def by_command(world):
    world.night("merge")


def by_hand(world):
    world.git("merge", "-q", "--no-ff", "-m", "Merge the night", BRANCH)
    world.run()  # so that the records have heard of it


def squashed(world):
    world.git("merge", "-q", "--squash", BRANCH)
    world.git("commit", "-qm", "The night's work")
    world.night("merge")


def merge_and_undo(world, merge=by_command):
    before = world.git("rev-parse", "main")
    merge(world)
    merged = world.git("rev-parse", "main")
    world.git("reset", "-q", "--hard", before)
    return merged


@pytest.mark.slow
@pytest.mark.in_process
def test_undone_work_meets_no_need_and_never_comes_back_unasked(world, subtests):
    finish(world, "N-1")

    for merge, date in itertools.product((by_command, by_hand, squashed), (DATE, NEXT)):
        with from_here(world, subtests, f"{merge.__name__} {date}"):
            merge_and_undo(world, merge)
            add(world, order("N-2", needs="N-1"), order("N-3", check="test ! -f N-1.txt"))

            assert landings(world) == {"N-1": "undone"} and would_run(world) == ["N-3"]
            world.on(date)
            assert work(world, "N-3")["jobs"]["N-3"]["outcome"] == "done"
            world.night("merge")

            assert set(world.files("main")) == {".gitignore", "README.md", "N-3.txt"}
            assert needs_of(world, "N-1") and offered(world)["N-1"]["landing"] == "undone"


def test_the_person_is_asked_and_can_take_it_after_all(world):
    finish(world, "N-1")
    merge_and_undo(world)
    add(world, order("N-2", needs="N-1"))

    assert {"night accept N-1", "night drop N-1"} <= set(assert_commands_work(world))
    world.night("accept", "N-1")

    assert landings(world) == {"N-1": "pending"}
    work(world, "N-2")
    world.night("merge")
    assert {"N-1.txt", "N-2.txt"} <= set(world.files("main"))


def test_each_job_of_an_undone_squash_keeps_its_own_work(world):
    finish(world, "N-1", "N-2")
    before = world.git("rev-parse", "main")
    world.git("merge", "-q", "--squash", BRANCH)
    world.git("commit", "-q", "--no-edit")  # with both jobs' trailers
    world.on(NEXT)
    add(world, order("N-3"))
    work(world, "N-3")
    world.git("reset", "-q", "--hard", before)

    world.night("accept", "N-2")
    world.night("merge")

    assert set(world.files("main")) == {".gitignore", "README.md", "N-2.txt", "N-3.txt"}
    assert landings(world, "--date", DATE) == {"N-1": "undone", "N-2": "merged"}


def test_dropping_it_ends_the_asking_and_its_tick_meets_no_need(world):
    finish(world, "N-1")
    merge_and_undo(world)
    add(world, order("N-2", needs="N-1"))

    world.night("drop", "N-1")

    assert landings(world) == {"N-1": "dropped"} and not offered(world) and not needs_of(world, "N-1")
    assert would_run(world) == []


def test_merging_it_again_by_hand_makes_it_merged(world):
    finish(world, "N-1")
    merged = merge_and_undo(world)
    world.run()
    assert landings(world) == {"N-1": "undone"}

    world.git("merge", "-q", merged)

    assert landings(world) == {"N-1": "merged"} and not offered(world)


@pytest.mark.slow
@pytest.mark.in_process
def test_pending_work_that_rests_on_it_is_undone_with_it(world):
    before = world.git("rev-parse", "main")
    finish(world, "N-1")
    world.night("merge")
    add(world, order("N-2", needs="N-1"), order("N-3"), order("N-4"))
    world.does("N-3", "echo more >> N-1.txt")
    work(world, "N-2", "N-4")

    world.git("reset", "-q", "--hard", before)

    assert landings(world) == {"N-1": "undone", "N-2": "undone", "N-3": "undone", "N-4": "pending"}
    assert_commands_work(world)
    world.night("merge")
    assert set(world.files("main")) == {".gitignore", "README.md", "N-4.txt"}


def test_a_commit_of_the_persons_that_leaves_the_branch_with_it_is_named(world):
    before = world.git("rev-parse", "main")
    finish(world, "N-1")
    world.night("merge")
    world.git("switch", "-q", BRANCH)
    mine = commit(world.repo, {"N-1.txt": "Better.\n"}, "Polish it")
    commit(world.repo, {"apart.txt": "Stands alone.\n"}, "Something else")
    world.git("switch", "-q", "main")
    world.git("reset", "-q", "--hard", before)

    for command in (["health"], ["morning"], ["drop", "N-1"]):
        said = world.night(*command, exits=None).stdout
        assert "(Polish it)" in said and f"git cherry-pick {mine[:12]}" in said, said
        assert "Something else" not in said

    assert "apart.txt" in world.files() and "N-1.txt" not in world.files()
    assert world.git("for-each-ref", "--contains", mine, "refs/night/archive/")


def test_an_item_whose_tick_went_with_the_reset_does_not_run_again(world):
    commit(world.repo, {"PLAN.md": "- [ ] T1 Lay the floor\n- [ ] T2 Raise the walls\n"})
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")
    merge_and_undo(world, lambda world: (world.night("merge", "P-1.T1"), world.run()))

    assert landings(world)["P-1.T1"] == "undone" and would_run(world) == []


def _rebase(world):
    world.git("switch", "-qc", "other", "main~")
    commit(world.repo, {"other.txt": "Other work.\n"})
    world.git("rebase", "-q", "other", "main")


KEEPING = {
    "revert": lambda world: world.git("revert", "--no-edit", "HEAD"),
    "amend": lambda world: world.git("commit", "-q", "--amend", "-m", "In my own words"),
    "rebase": _rebase,
}


def test_history_that_still_holds_the_work_leaves_it_merged(world, subtests):
    finish(world, "N-1")
    world.night("merge")

    for way in KEEPING:
        with from_here(world, subtests, way):
            KEEPING[way](world)

            assert landings(world) == {"N-1": "merged"} and not offered(world)


def test_undone_work_is_not_offered_while_what_it_needs_is_being_done_again(world):
    world.orders(order("N-1"), order("N-2", needs="N-1"))
    work(world, "N-1", "N-2")
    merge_and_undo(world)
    assert "Untick" in world.night("retry", "N-1", exits=2).stderr and landings(world)["N-1"] == "undone"
    edit(world, "[x]", "[ ]")
    world.night("retry", "N-1")
    interrupt(world, "N-1")

    assert_commands_work(world)
    assert "has run again" in world.night("accept", "N-1", "N-2", exits=1).stderr
    work(world, "N-1")
    assert "night accept N-2" in offered(world)["N-2"]["commands"]
    world.night("accept", "N-2")


def test_commands_work_after_an_undone_cherry_pick_that_later_lines_build_on(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    landed.job("N-2", {"own": "two\n"})
    landed.job("N-3", {"shared": "one\nthree\n"})
    landed.job("N-4", {"other": "four\n"})
    before = world.git("rev-parse", "main")
    world.git("cherry-pick", "-x", landed.record("N-1").commit)
    assert landed.landings()[0] == "merged"
    world.git("reset", "-q", "--hard", before)
    assert "night accept N-1 N-3" in assert_commands_work(world)


def test_no_accept_is_offered_that_would_bring_dropped_work_back(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    landed.job("N-2", {"own": "two\n"}, outcome="failed", needs="N-1")
    world.night("drop", "N-1")
    landed.job("N-3", {"shared": "three\n"})
    assert_commands_work(world)
    assert offered(world)["N-2"]["commands"]


def test_a_retry_that_is_refused_for_one_job_drops_no_other(world):
    finish(world, "N-1", "N-2")
    merge_and_undo(world)
    edit(world, "[x] N-1", "[ ] N-1")
    world.night("retry", "N-1", "N-2", exits=2)
    with locked(Workspace(world.home)) as current, pytest.raises(NightError, match="not open"):
        start_over(current, current.logbook.last_started("N-2"), "N-2", "", print)
    assert landings(world) == {"N-1": "undone", "N-2": "undone"}


def test_a_plans_retry_leaves_out_its_ticked_items(world):
    (world.home / "PLAN.md").write_text("- [ ] T1 Lay the floor\n- [ ] T2 Dig a well\n")
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")
    merge_and_undo(world)
    world.orders(order("P-1", plan="PLAN.md"))
    (world.home / "PLAN.md").write_text("- [x] T1 Lay the floor\n- [ ] T2 Dig a well\n")
    assert world.json("retry", "P-1")["retried"] == ["P-1.T2"]


def test_health_says_what_undone_work_waits_for_before_it_offers_a_drop(world):
    world.orders(order("N-1"), order("N-2", needs="N-1"))
    work(world, "N-1", "N-2")
    merge_and_undo(world)
    edit(world, "[x] N-1", "[ ] N-1")
    world.night("retry", "N-1")
    assert "It can be accepted once N-1 is" in " ".join(world.night("health", exits=1).stdout.split())


def test_undone_work_that_was_since_pruned_is_lost(world):
    finish(world, "N-1")
    merge_and_undo(world)
    world.on(NEXT)
    add(world, order("N-2"))
    work(world, "N-2")
    for ref in refs(world.repo, "refs/night"):
        world.git("update-ref", "-d", ref)
    (world.repo / ".git/ORIG_HEAD").unlink(missing_ok=True)
    prune(world.repo)
    assert offered(world)["N-1"]["landing"] == "lost"
    assert_commands_work(world)


def test_the_lines_under_dropped_work_do_not_hold_up_what_needs_its_ticked_order(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    landed.job("N-2", {"shared": "one\ntwo\n"})
    landed.landings()
    world.night("drop", "N-1", "N-2")
    edit(world, "[ ] N-2", "[x] N-2")
    landed.job("N-3", {"own": "three\n"}, needs="N-2")
    assert "night merge N-3" in assert_commands_work(world)


def test_a_drop_offers_no_undo_for_undone_work_that_no_longer_fits(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    merge_and_undo(world)
    landed.open(NEXT)
    landed.job("N-2", {"shared": "two\n"})
    assert landed.night("drop", "N-1") == "Dropped N-1.\n"
