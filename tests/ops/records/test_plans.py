"""A plan's items keep their fate when the plan is ticked, renumbered, or merged and undone."""

from tests.ops.records.scenes import (
    NEXT,
    add,
    assert_commands_work,
    edit,
    offered,
    work,
    would_run,
)
from tests.world import BRANCH, commit, order

PLAN = "- [ ] T1 Lay the floor\n- [ ] T2 Raise walls\n"


def work_a_plan(world):
    commit(world.repo, {"PLAN.md": PLAN})
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")


def test_no_order_runs_without_the_undone_plan_that_it_needs(world):
    work_a_plan(world)
    before = world.git("rev-parse", "main")
    world.night("merge")
    world.git("reset", "--hard", before)
    add(world, order("N-2", needs="P-1"))
    assert offered(world)["P-1.T1"]["landing"] == "undone"
    assert would_run(world) == []
    world.night("drop", "P-1")
    assert would_run(world) == [], "the tick was the merge's, and not the person's word"
    world.night("accept", "P-1")
    assert would_run(world) == ["N-2"]


def test_work_that_needs_a_plan_leaves_the_branch_when_that_plans_merge_is_undone(world):
    work_a_plan(world)
    world.night("merge")
    add(world, order("N-2", needs="P-1"))
    work(world, "N-2")
    world.git("reset", "--hard", "ORIG_HEAD")
    assert offered(world)["N-2"]["landing"] == "undone"
    assert_commands_work(world)


def test_a_merge_brings_the_items_of_the_ticked_plan_that_it_needs(world):
    work_a_plan(world)
    edit(world, "[ ] P-1", "[x] P-1")
    add(world, order("N-2", needs="P-1"))
    work(world, "N-2")
    world.night("merge", "N-2")
    assert "P-1.T1.txt" in world.files("main")


def test_a_reset_to_orig_head_undoes_the_merge_of_a_committed_plan(world):
    work_a_plan(world)
    world.night("merge")
    world.git("reset", "--hard", "ORIG_HEAD")
    assert "P-1.T1.txt" not in world.files("main")


def test_a_renumbered_item_that_is_merged_does_not_run_again(world):
    work_a_plan(world)
    world.git("merge", BRANCH)
    commit(world.repo, {"PLAN.md": "- [ ] T1 Lay the floor\n- [ ] T2 Dig a well\n- [ ] T3 Raise walls\n"})
    assert would_run(world) == ["P-1.T2"]
    world.on(NEXT)
    world.does("P-1.T2", "touch well")
    world.run()
    assert would_run(world) == []


def test_a_renumbered_item_that_is_dropped_stays_dropped(world):
    work_a_plan(world)
    world.night("drop", "P-1.T2")
    commit(world.repo, {"PLAN.md": "- [ ] T1 Lay the floor\n- [ ] T2 Dig a well\n- [ ] T3 Raise walls\n"})
    assert would_run(world) == ["P-1.T2"]
