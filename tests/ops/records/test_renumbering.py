"""An item is put into a numbered plan, so that a later one's job has the number of another."""

import pytest

from tests.ops.records.scenes import NEXT, add, assert_commands_work, reasons, work, would_run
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


def test_the_new_item_waits_for_the_merge_and_no_finished_one_runs_again(world, plan):
    work(world, "P-1.T1", "P-1.T2", "P-1.T3")
    plan.write_text(RENUMBERED)
    assert "It runs once that is merged or dropped" in world.skipped()["P-1.T2"]["detail"]
    assert would_run(world) == []

    world.git("merge", BRANCH)
    world.on(NEXT)
    world.does("P-1.T2", "touch well")
    assert world.run()["jobs"]["P-1.T2"]["landing"] == "pending" and would_run(world) == []
    assert world.json("merge")["ticked"] == ["P-1.T1", "P-1.T2", "P-1.T3", "P-1.T4", "P-1"]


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
    assert work(world, "P-1.T2", exits=None)["jobs"]["P-1.T2"]["landing"] == "pending"
    [decision] = world.json("morning")["decisions"]
    assert_commands_work(world)

    world.night("decide", decision["id"], "Take birch.")
    work(world, "P-1.T3", "P-1.T4", exits=None)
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


def test_needs_follows_a_renumbered_item_that_runs_again(world, plan):
    world.does("P-1.T2", "true", need="Oak or pine?", blocked=True)
    work(world, "P-1.T1", exits=None)
    world.night("retry", "P-1.T2")
    plan.write_text(RENUMBERED)
    world.on(NEXT)
    work(world, "P-1.T2", "P-1.T3", "P-1.T4")
    assert world.json("merge", "P-1.T4")["merged"] == ["P-1.T3", "P-1.T4"]


def test_the_retry_that_tonight_prints_leaves_the_dropped_item_of_that_number_dropped(world, plan):
    world.charter(app={"check": "test ! -f well"})
    work(world, "P-1.T1", "P-1.T2", "P-1.T3")
    world.night("drop", "P-1.T2")
    plan.write_text(RENUMBERED)
    world.on(NEXT)
    world.does("P-1.T2", "touch well")
    world.run(exits=1)
    world.night(*world.skipped()["P-1.T2"]["detail"].split("`")[1].split()[1:])
    assert would_run(world) == ["P-1.T2"]


def test_a_retitled_item_runs_again_although_another_has_its_old_title(world, plan):
    plan.write_text(text := "- [ ] T1 Write tests\n- [ ] T2 Add a printer\n- [ ] T3 Write tests\n")
    world.does("P-1.T1", "true", need="With what?", blocked=True)
    world.run(exits=None)
    plan.write_text(text.replace("Write tests", "Write tests, with pytest", 1))
    assert "P-1.T1" in would_run(world)


def test_an_order_under_a_dropped_orders_key_runs(world, landed):
    landed.job("N-1", {"one": "1\n"}, title="Raise walls")
    landed.night("drop", "N-1")
    world.orders(order("N-1", "Dig a well", definition_of_done="Water."), order("N-2", "Raise walls"))
    assert would_run(world) == ["N-1"]
