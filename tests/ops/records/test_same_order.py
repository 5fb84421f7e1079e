"""An order that comes back as it was is the same order, and no key is freed while its work is unmerged."""

import pytest

from tests.ops.records.scenes import NEXT, edit, finish, from_here, interrupt, reasons, work, would_run
from tests.world import BRANCH, commit, order

HIDINGS = {
    "an unclosed fence": lambda orders: f"```\n{orders}",
    "an unclosed comment": lambda orders: f"<!--\n{orders}",
    "a lost box": lambda orders: orders.replace("- [ ] ", "- "),
    "a mistyped id": lambda orders: orders.replace("] N-", "] M-"),
    "cut, to be pasted back": lambda orders: "",
}
PLAN = "- [ ] T1 Lay the floor\n- [ ] T2 Raise the walls\n"


def look(world):
    """Everything that reads the book. None of it may start an agent."""
    asked = [heard for heard in world.model.requests if "# Job" in heard.opening]
    for command in ("tonight", "poll", "run"):
        world.night(command, exits=None)
    assert [heard for heard in world.model.requests if "# Job" in heard.opening] == asked


def hide_and_mend(world, hiding, orders, shown=""):
    world.orders(shown, "\n", HIDINGS[hiding](orders))
    look(world)
    world.orders(shown, orders)


@pytest.mark.slow
@pytest.mark.in_process
def test_each_fate_outlasts_a_typo(world, subtests):
    world.charter(parallel=1, attempts=1)
    first = order("N-1")
    hidden = order("N-2") + order("N-3", check="false") + order("N-4") + order("N-5") + order("N-6")
    world.orders(first, hidden)
    world.does("N-4", "true", need="Which database?", blocked=True)
    work(world, "N-1", "N-2", "N-3", "N-5", "N-6", exits=1)
    world.night("drop", "N-5")
    world.git("cherry-pick", BRANCH)
    before = reasons(world)
    assert list(before.values()) == ["finished", "finished", "failed", "blocked", "dropped", "finished"]

    for hiding in HIDINGS:
        with from_here(world, subtests, hiding):
            hide_and_mend(world, hiding, hidden, shown=first)

            assert reasons(world) == before
            assert [each["job"] for each in world.json("morning")["decisions"]] == ["N-4"]
            world.on(NEXT)
            look(world)


def test_an_interrupted_job_goes_on_after_a_typo(world, subtests):
    finish(world, "N-1")
    world.orders(order("N-1"), order("N-2"))
    interrupt(world, "N-2")

    for hiding in ("an unclosed fence", "cut, to be pasted back"):
        with from_here(world, subtests, hiding):
            hide_and_mend(world, hiding, order("N-2"), shown=order("N-1"))

            assert [job["continues"] for job in world.json("tonight")["jobs"]] == [True]
            work(world, "N-2")
            assert {"N-2.half", "N-2.txt"} <= set(world.files())


def test_an_answer_outlasts_a_typo(world):
    world.orders(order("N-1"), order("N-2"))
    world.does("N-2", "true", need="Which database?", blocked=True)
    work(world, "N-1", exits=1)
    world.night("decide", "D-1", "Postgres, as in production.")

    hide_and_mend(world, "a lost box", order("N-2"), shown=order("N-1"))

    assert "Postgres, as in production." in world.json("tonight", "--prompt", "N-2")["prompt"]


def test_finished_items_outlast_trouble_with_their_plan(world, subtests):
    plan = world.home / "PLAN.md"
    plan.write_text(PLAN)
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")

    for gone in (None, "```\n" + PLAN, PLAN.partition("\n")[0]):
        with from_here(world, subtests, gone):
            plan.write_text(gone) if gone else plan.unlink()
            look(world)
            plan.write_text(PLAN)

            assert reasons(world) == {"P-1.T1": "finished", "P-1.T2": "finished"}


def test_merged_items_stay_finished_on_a_branch_from_before_their_ticks(world):
    commit(world.repo, {"PLAN.md": PLAN})
    world.git("branch", "older")
    world.orders(order("P-1", plan="PLAN.md"))
    work(world, "P-1.T1", "P-1.T2")
    world.night("merge", "P-1.T1")
    look(world)

    world.git("switch", "-q", "older")

    assert would_run(world) == []
    look(world)


def test_a_tick_that_is_taken_back_frees_no_key_of_unmerged_work(world):
    finish(world, "N-1")
    edit(world, "[ ]", "[x]")
    edit(world, "It works.", "It works well.")
    look(world)
    edit(world, "[x]", "[ ]")

    assert reasons(world) == {"N-1": "finished"}
    look(world)
    edit(world, "] N-1", "] M-1")
    assert reasons(world) == {"M-1": "finished"}, "an edit since it ran makes no new order of a mistyped id"


def test_another_order_under_the_key_waits_until_the_old_work_is_settled(world, subtests):
    finish(world, "N-1")
    edit(world, "[ ]", "[x]")
    look(world)
    world.orders(order("N-1", "Paint the shed", definition_of_done="It is green."))
    look(world)

    for settle in ("merge", "drop"):
        with from_here(world, subtests, settle):
            world.night(settle, "N-1")

            assert would_run(world) == ["N-1"]
            world.does("N-1", "touch shed")
            world.run()
            assert "Paint the shed" in world.prompts("N-1")[-1]


def test_a_tick_after_the_merge_frees_the_key(world):
    finish(world, "N-1")
    world.night("merge")
    world.on(NEXT)
    look(world)

    edit(world, "[x]", "[ ]")

    assert would_run(world) == ["N-1"]


@pytest.mark.parametrize("merged", [False, True])
def test_finished_work_is_not_done_again_when_its_id_is_mended_along_with_an_edit(world, merged):
    world.orders(order("M-1", "Lay the floor"), order("M-2", "Dig a well"))
    work(world, "M-1", "M-2")
    if merged:
        world.git("merge", "-q", BRANCH)
    edited = {"definition_of_done": "It bears weight."}
    world.orders(order("N-1", "Lay the floor", **edited), order("N-3", "Dig a well", **edited))
    assert reasons(world) == {"N-1": "finished"} and would_run(world) == ["N-3"]


@pytest.mark.parametrize(("first", "second", "stays"), [("A-1", "B-1", True), ("WEB-1", "API-1", False)])
def test_another_order_with_a_finished_ones_title_runs(world, first, second, stays):
    world.orders(order(first, "Update the dependencies"))
    work(world, first)
    other = order(second, "Update the dependencies", definition_of_done="The API's are current.")
    world.orders(order(first, "Update the web's dependencies") if stays else "", other)
    assert would_run(world) == [second]


def test_work_that_was_taken_back_while_its_order_was_hidden_is_not_done_again(world):
    finish(world, "N-1")
    before = world.git("rev-parse", "main")
    world.night("merge")
    look(world)
    world.git("reset", "-q", "--hard", before)
    world.orders()
    world.night("accept", "N-1")
    world.orders(order("N-1"))
    world.git("merge", "-q", BRANCH)
    assert reasons(world) == {"N-1": "finished"}


def test_which_ids_pass_for_a_typo_when_the_order_is_edited_too(world, landed):
    landed.job("WEB-1", {"one": "1\n"}, title="Lay the floor")

    def runs(key):
        world.orders(order(key, "Lay the floor", definition_of_done="It bears weight."))
        return bool(landed.json("tonight")["jobs"])

    assert not any(map(runs, ("WEV-1", "WB-1", "WEBB-1", "WBE-1")))
    assert all(map(runs, ("API-1", "WEB-2", "WEB-1a")))
