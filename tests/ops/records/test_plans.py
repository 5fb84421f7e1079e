"""A plan's items keep their fate when the plan is ticked, or merged and undone."""

import re

import pytest

from tests.ops.records.scenes import (
    NEXT,
    add,
    assert_commands_work,
    edit,
    offered,
    work,
    would_run,
)
from tests.world import commit, order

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


def write(world, plan):
    (world.home / "PLAN.md").write_text(plan)


def begin(world, plan=PLAN):
    world.charter(parallel=1, attempts=1)
    write(world, plan)
    world.orders(order("P-1", "A house", plan="PLAN.md"))


def test_a_reused_plan_key_does_not_need_the_old_plans_dropped_items(world):
    begin(world)
    work(world, "P-1.T1", "P-1.T2")
    world.night("merge")
    world.git("reset", "--hard", "ORIG_HEAD")
    world.night("drop", "P-1")
    write(world, "- [x] S1 Buy a tent\n")  # another plan, done by hand
    world.orders(order("P-1", "Go camping", plan="PLAN.md").replace("[ ]", "[x]"), order("N-2", needs="P-1"))
    assert would_run(world) == ["N-2"]


def test_no_order_runs_on_a_plan_with_one_item_undone_and_dropped(world):
    begin(world)
    work(world, "P-1.T1", "P-1.T2")
    world.night("merge", "P-1.T1")
    world.night("merge")
    world.git("reset", "--hard", "ORIG_HEAD")
    add(world, order("N-2", needs="P-1"))
    world.night("drop", "P-1.T2")
    assert would_run(world) == [], "the tick was the merge's, and not the person's word"


def test_a_ticked_plan_does_not_push_another_need_out_of_the_prompt(world, landed):
    begin(world, "".join(f"- [ ] T{n} Thing {n}\n" for n in range(12)))
    for n in range(12):
        landed.job(f"P-1.T{n}", {f"t{n}": "1\n"})
    landed.job("N-1", {"one": "1\n"})
    landed.night("merge")
    add(world, order("N-2", needs="N-1, P-1"))
    work(world, "N-2")
    assert "N-1" in re.findall(r"^(\S+), in app:$", world.prompts("N-2")[0], re.MULTILINE)


def test_a_plan_that_is_undone_and_merged_again_is_ticked_again_once_its_order_is_unticked(world):
    commit(world.repo, {"PLAN.md": PLAN})
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")
    world.night("merge")
    world.git("reset", "--hard", "ORIG_HEAD")
    edit(world, "[x] P-1", "[ ] P-1")
    world.night("accept", "P-1")
    world.night("merge")
    assert "[ ]" not in world.git("show", "main:PLAN.md")


@pytest.mark.parametrize("rest", ["", "- [-] T2 Raise walls\n"])
def test_a_plan_finished_without_its_rejected_item_is_met(world, rest):
    begin(world, "- [ ] T1 Lay the floor\n- [ ] T2 Raise walls\n")
    work(world, "P-1.T1", "P-1.T2")
    world.night("merge", "P-1.T1")
    world.night("merge")
    world.git("reset", "--hard", "ORIG_HEAD")
    world.night("drop", "P-1.T2")
    edit(world, "[x] P-1", "[ ] P-1")
    write(world, "- [x] T1 Lay the floor\n" + rest + "- [ ] T3 Pitch a tent\n")
    add(world, order("N-2", needs="P-1"))
    assert would_run(world) == ["P-1.T3", "N-2"]
    edit(world, "[ ] N-2", "[-] N-2")
    world.on(NEXT)
    work(world, "P-1.T3")
    assert "P-1" in world.json("merge")["ticked"]
    edit(world, "[-] N-2", "[ ] N-2")
    assert would_run(world) == ["N-2"]


def test_a_dotted_order_is_no_item(world, landed):
    world.orders(order("N-1").replace("[ ]", "[x]"))
    landed.job("N-1.1", {"one": "1\n"})
    landed.job("N-2", {"two": "1\n"}, needs="N-1")
    assert landed.json("merge", "N-2")["merged"] == ["N-2"]
