"""An item is put into a numbered plan, so that a later one's job has the number of another."""

import pytest

from tests.ops.records.scenes import NEXT, add, assert_commands_work, offered, reasons, work, would_run
from tests.world import BRANCH, order

PLAN = "- [ ] T1 Lay the floor\n- [ ] T2 Raise walls\n- [ ] T3 (needs: T2) Put on the roof\n"
RENUMBERED = """\
- [ ] T1 Lay the floor
- [ ] T2 Dig a well
- [ ] T3 Raise walls
- [ ] T4 (needs: T3) Put on the roof
"""


@pytest.fixture(autouse=True)
def plan(world):
    world.charter(parallel=1, attempts=1)
    (file := world.home / "PLAN.md").write_text(PLAN)
    world.orders(order("P-1", plan="PLAN.md"))
    return file


def test_the_new_item_waits_for_its_number_and_no_finished_one_runs_again(world, plan):
    work(world, "P-1.T1", "P-1.T2", "P-1.T3")
    world.git("merge", BRANCH)
    plan.write_text(RENUMBERED)
    assert "that is now P-1.T3. Give it another id" in world.skipped()["P-1.T2"]["detail"]
    assert would_run(world) == []

    assert world.json("merge")["ticked"] == ["P-1.T1", "P-1.T3", "P-1.T4"]
    world.on(NEXT)
    world.does("P-1.T2", "touch well")
    assert list(world.run()["jobs"]) == ["P-1.T2"] and would_run(world) == []


def test_a_dropped_item_stays_dropped_although_its_edges_are_renumbered_too(world, plan):
    work(world, "P-1.T1", "P-1.T2", "P-1.T3")
    world.night("drop", "P-1.T3")
    plan.write_text(RENUMBERED)
    assert reasons(world)["P-1.T4"] == "dropped"
    plan.write_text(RENUMBERED.replace("T2 Dig", "T1b Dig"))
    assert would_run(world) == ["P-1.T1b"]
    plan.write_text(RENUMBERED.replace("T2 Dig", "T1b Dig") + "  With red tiles.\n")
    assert would_run(world) == ["P-1.T1b", "P-1.T4"]


def test_a_blocked_item_keeps_its_question_and_its_answer(world, plan):
    world.does("P-1.T2", "true", need="Oak or pine?", blocked=True)
    work(world, "P-1.T1", exits=None)
    plan.write_text(RENUMBERED)
    world.on(NEXT)
    world.run(exits=None)
    [decision] = world.json("morning")["decisions"]
    assert_commands_work(world, offered(world)["P-1.T2"]["commands"])

    world.night("decide", decision["id"], "Take birch.")
    assert work(world, "P-1.T2", "P-1.T3", "P-1.T4")["status"] == "ok"
    assert "Take birch." in world.prompts("P-1.T3")[-1]


@pytest.mark.parametrize("verb", ["merge", "drop"])
def test_needs_follows_a_renumbered_item(world, plan, verb):
    work(world, "P-1.T1", "P-1.T2", "P-1.T3")
    plan.write_text(RENUMBERED.replace("T2 Dig", "T1b Dig"))
    add(world, order("N-2", needs="P-1.T4"))
    work(world, "P-1.T1b", "N-2")
    if verb == "merge":
        assert world.json("merge", "N-2")["merged"] == ["P-1.T2", "P-1.T3", "N-2"]
    else:
        assert world.json("drop", "P-1.T3")["dropped"] == ["P-1.T3", "N-2"]
