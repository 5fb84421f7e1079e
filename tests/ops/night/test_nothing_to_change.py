"""Items that only verify or are met already, and loops with nothing to do."""

import json

import pytest

from graph.ticking import only_ticked
from health.unchanged import why_not_accepted
from ops.rehearsal.model import Turn, closing
from pm.job import Attempt, Checked, Job
from tests.world import BRANCH, DATE, commit, order

LOOP = "## L-1 Tidy\n- status: active\n- goal: Tidy.\n- review_by: 2030-01-01\n"
PLAN = ".taskmaster/tasks/tasks.json"


def test_a_plan_goes_on_past_items_that_change_nothing(world):
    tasks = [
        {"id": number, "title": f"Do {number}", "status": "pending", "dependencies": needs}
        for number, needs in ((1, []), (2, [1]), (3, [2]), (4, []))
    ]
    text = json.dumps({"api": {"tasks": tasks}, "master": {"tasks": tasks}}, indent=3)
    commit(world.repo, {PLAN: text})
    world.charter(parallel=1, app={"check": "true"})
    world.orders(order("P-1", plan=f"{PLAN}#api"))
    (world.home / "pm/LOOPS.md").write_text(LOOP)
    world.script("P-1.api.1", Turn(closing(did="Ran the tests, which pass.")))
    world.does("P-1.api.2", "touch two")
    world.does("P-1.api.3", f"sed s/pending/done/ {PLAN} > new && mv new {PLAN}", did=f"Updated {PLAN}.")
    world.script("P-1.api.4", Turn(closing(did="Nothing: task 2 did it.")))
    world.script("L-1", Turn(closing(did="Looked, and all is tidy.")))

    night = world.run()

    assert {key: (job["outcome"], job["reason"]) for key, job in night["jobs"].items()} == {
        key: ("done", None if key == "P-1.api.2" else "no-change")
        for key in ("P-1.api.1", "P-1.api.2", "P-1.api.3", "P-1.api.4", "L-1")
    }
    assert world.landed() == ["P-1.api.2"] and world.git("show", f"{BRANCH}:{PLAN}") == text
    assert world.git("branch", "--list", "night/*").split() == [BRANCH]
    assert world.json("health")["verdict"] == "ok"
    assert "progress: no" in world.read("pm/nights/loops/L-1.md")

    assert world.json("merge", "P-1.api.4")["ticked"] == ["P-1.api.1", "P-1.api.2", "P-1.api.4"]
    assert world.json("merge")["ticked"] == ["P-1.api.3", "P-1"]
    assert (world.repo / PLAN).read_text() == text.replace("pending", "done", 4)


def test_a_finished_task_is_ticked_with_its_subtasks_and_one_in_review_keeps_the_order_open(world):
    def task(number, status="pending", **more):
        return {"id": number, "title": f"Do {number}", "status": status, **more}

    tasks = [task(1, subtasks=[task(1, "done"), task(2)]), task(2, "review"), task(3, "cancelled")]
    commit(world.repo, {PLAN: (text := json.dumps({"tasks": tasks}))})
    world.orders(order("P-1", plan=PLAN), order("N-2", needs="P-1"))
    world.does("P-1.1.2", "touch one")
    assert "needs P-1.2, which was put on hold (review)" in world.run()["jobs"]["N-2"]["detail"]
    assert world.json("merge")["ticked"] == ["P-1.1.2"]
    assert (world.repo / PLAN).read_text() == text.replace("pending", "done")


@pytest.mark.parametrize(
    ("kind", "green", "this", "cause"),
    [
        ("item", True, {"message": closing(did="Implemented already, by T2. Updated PLAN.md.")}, None),
        ("loop", None, {"message": closing(did="Changed nothing.", need="Is it still wanted?")}, None),
        ("item", True, {"denials": ["Bash: curl x"]}, None),
        ("order", True, {}, "nothing."),
        ("item", None, {}, "no check"),
        ("item", False, {}, "check fails"),
        ("loop", False, {}, "check fails"),
        ("item", True, {"message": "Bye."}, "four closing lines"),
        ("loop", True, {"message": closing(did="Read it. I added a cache.")}, "I added a cache"),
        ("item", True, {"message": closing(did="I could not fix it.")}, "could not fix"),
        ("item", True, {"message": closing(did="Read it.", need="Which table?")}, "question"),
        ("item", True, {"denials": ["Edit: .npmrc"]}, ".npmrc"),
        ("item", True, {"feedback": "Its check fails."}, "nothing."),
    ],
)
def test_changing_nothing_needs_a_green_check_and_an_honest_report(kind, green, this, cause):
    this = Attempt(
        records="", agent="claude", account="", model="", **{"message": closing(did="Read it.")} | this
    )
    job = Job(
        date=DATE, key="K", parent="K", kind=kind, title="", repo="", outcome="running", attempts=[this]
    )
    job.before = None if green is None else Checked(green, "")
    why_not = why_not_accepted(job, this, "PLAN.md")
    assert cause in why_not if cause else why_not is None


def test_only_marks_are_no_change_to_a_plan():
    plan = "---\nstatus: To Do\n---\n## Task 1: A\n- [ ] a\n## Task 2: B\n"
    ticked = (
        plan.replace("To Do", "Done").replace("[ ]", "[x]").replace("B", "B ✅").replace("## T", "## [x] T")
    )
    assert only_ticked(plan, ticked) and not only_ticked(plan, ticked + "- [ ] b\n")
