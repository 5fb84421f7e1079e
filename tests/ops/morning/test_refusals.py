"""A morning's command that cannot be carried out says why and what to do, and changes nothing."""

from tests.ops.records.scenes import edit
from tests.world import BRANCH, commit, order


def refusal(world, landed, *command, exits=1):
    def state():
        return landed.landings(), world.git("for-each-ref"), world.read("pm/ORDERS.md")

    before = state()
    said = landed.night(*command, exits=exits)
    assert state() == before
    return said


def test_work_that_is_past_a_command(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"})
    landed.job("N-3", {"three": "3\n"}, outcome="interrupted")
    landed.job("N-4", outcome="failed")
    landed.night("merge", "N-1")

    for verb in ("accept", "open"):
        assert "merged already" in refusal(world, landed, verb, "N-1")
    assert "Write a new order" in refusal(world, landed, "retry", "N-1", exits=2)
    assert "`night merge` brings it in" in refusal(world, landed, "accept", "N-2")
    assert "mark its box `[-]`" in refusal(world, landed, "drop", "N-3")
    assert "has no commit" in refusal(world, landed, "reword", "N-4", "-m", "Do it")
    edit(world, "[ ] N-2", "[x] N-2")
    assert "untick that" in refusal(world, landed, "revise", "N-2", "-m", "More.")


def test_a_plan_where_one_job_is_meant(world, landed):
    (world.home / "PLAN.md").write_text("- [ ] T1 Lay the floor\n- [ ] T2 Dig a well\n")
    world.orders(order("P-1", plan="PLAN.md"))
    landed.job("P-1.T1", {"one": "1\n"})
    landed.job("P-1.T2", {"two": "2\n"})

    for command in (["open"], ["revise", "-m", "More."], ["reword", "-m", "Do it"]):
        assert "Name one of P-1.T1, P-1.T2" in refusal(world, landed, *command, "P-1", exits=2)


def test_a_merge_without_the_lines_that_it_builds_on(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    landed.job("N-2", {"shared": "one\ntwo\n"})
    assert "Name that work too" in refusal(world, landed, "merge", "N-2")


def test_changes_by_hand_that_a_later_job_conflicts_with(world, landed):
    landed.job("N-1", {"shared": "one\n"})
    landed.job("N-2", {"shared": "one\ntwo\n"})
    folder = landed.workspace.root / landed.json("open", "N-1")["path"]
    commit(folder, {"shared": "mine\n"})

    assert "Accept them first" in refusal(world, landed, "revise", "N-1", "-m", "More.")
    assert "conflict with N-2" in refusal(world, landed, "accept", "N-1")
    landed.night("drop", "N-2")
    landed.night("accept", "N-1")
    assert world.git("show", f"{BRANCH}:shared") == "mine"


def test_no_tick_for_an_order_that_now_asks_for_something_else(world, landed):
    landed.job("N-1", {"one": "1\n"})
    edit(world, "It works.", "Every page loads within a second.")
    assert "N-1 is left unticked" in landed.night("merge")
    assert "[ ] N-1" in world.read("pm/ORDERS.md") and "one" in world.files("main")
