"""Nights that work a graph in parallel, on a branch that stays green."""

import threading

from ops.rehearsal.model import Turn, closing
from pm.job import Job
from tests.world import BRANCH, commit, make_repo, order, wait_for

DIAMOND = """\
- [x] 0 Already there
- [ ] 1 (needs: 0) Root
- [ ] 2 (needs: 1) Left
  - Check: `test -f left`
- [ ] 3 (needs: 1) Right
- [ ] 4 (needs: 2, 3) Join
"""


def meet(world, key, barrier, command):
    """An attempt that goes on only when the others at `barrier` are running too."""
    world.script(key, Turn(run=command, when=lambda: barrier.wait(90)), Turn(closing(did=f"Made {key}.")))


def after_landing(world, key):
    return lambda: wait_for(lambda: key in world.landed())


def test_a_plan_is_worked_in_parallel_and_goes_on_the_next_night(world):
    (world.repo / "PLAN.md").write_text(DIAMOND)
    world.charter(night_orders_per_night=1, cost_cap_per_night_usd=2.2, app={"check": "true"})
    world.orders(order("P-1", plan="PLAN.md", check="test -f left -a -f right -a -f join", budget=1))
    assert world.json("tonight")["waves"] == [["P-1.1"], ["P-1.2", "P-1.3"], ["P-1.4"]]
    both = threading.Barrier(2)
    world.script("P-1.1", Turn(run="cp ../../*.lent/plan/PLAN.md root"), Turn(closing(did="Rooted.")))
    world.script(
        "P-1.2", Turn(run="touch left", usd=0.9, when=lambda: both.wait(90)), Turn(closing(did="Lefted."))
    )
    world.script("P-1.3", Turn(run="touch right", usd=0.9, when=lambda: both.wait(90)), Turn(closing()))

    night = world.run()

    assert night["status"] == "ok" and not both.broken
    assert [job["outcome"] for job in night["jobs"].values()].count("done") == 3
    assert night["jobs"]["P-1.4"]["reason"] == "budget"
    assert "Already there" in world.git("show", f"{BRANCH}:root")

    world.on("2027-03-11")
    world.does("P-1.4", "touch almost")
    world.does("P-1.4", "touch join")
    last = world.run()["jobs"]["P-1.4"]
    assert (last["outcome"], last["attempts"]) == ("done", 2)  # the order's own check gates the last item
    prompt = world.prompts("P-1.4")[0]
    assert "Lefted." in prompt and "Rooted." not in prompt and "] 3 (needs" not in prompt
    assert len(world.landed("night/2027-03-11")) == 4


def test_no_barrier_the_longest_path_first_and_a_failure_skips_only_what_needs_it(world):
    world.orders(
        order("N-1", mutex="db"),
        order("N-2", mutex="DB"),
        order("N-3", needs="N-2"),
        order("N-4", needs="N-3"),
        order("N-5", after="N-3"),
    )
    world.charter(parallel=3)
    overlapped = []

    def slow():
        overlapped.append("N-2" not in world.landed())
        wait_for(lambda: "N-5" in world.landed())

    world.script("N-1", Turn(run="touch one", when=slow), Turn(closing()))
    world.does("N-2", "touch two")
    world.script("N-3", Turn(closing()))
    world.does("N-5", "touch five")

    jobs = world.run(exits=1)["jobs"]

    assert world.landed() == ["N-2", "N-5", "N-1"] and overlapped == [False]
    assert (jobs["N-3"]["reason"], jobs["N-4"]["reason"]) == ("no-change", "needs")


def test_work_that_meets_a_moved_tip_gets_one_more_attempt(world):
    world.charter(parallel=6, attempts=1, job_budget_usd=1, night_orders_per_night=6)
    commit(world.repo, {"shared": "old\n", "other": "old\n", "CHANGELOG.md": "- old\n"})
    world.orders(order("N-3", check="test ! -f a -o -f peace"), *(order(f"N-{n}") for n in (1, 2, 4, 5, 6)))
    everyone = threading.Barrier(6)
    meet(world, "N-1", everyone, "echo one > shared; echo one > other; touch a; echo '- one' >> CHANGELOG.md")
    for key, command in {
        "N-2": "echo two > shared; echo fits > own; echo '- two' >> CHANGELOG.md",
        "N-3": "touch b",
        "N-4": "echo four > other",
        "N-5": "echo '- five' >> CHANGELOG.md",
        "N-6": "echo six > other",
    }.items():
        world.script(
            key,
            Turn(run=command, when=lambda: everyone.wait(90)),
            Turn(closing(), when=after_landing(world, "N-1")),
        )
    world.does("N-2", "printf 'one\\ntwo\\n' > shared")
    world.does("N-3", "touch peace")
    world.script("N-4", Turn(closing()))
    world.does("N-6", "sed -i.bak '/^<<</d' other")

    jobs = world.run(exits=1)["jobs"]

    assert world.git("show", f"{BRANCH}:shared") == "one\ntwo" and "own" in world.files()
    handed = world.prompts("N-2")[1].partition("Only what follows")[2].partition("## The fence")[0]
    assert "=======\ntwo\n" in handed and "own" not in handed and "CHANGELOG" not in handed
    log = world.git("show", f"{BRANCH}:CHANGELOG.md").splitlines()
    assert sorted(log) == ["- five", "- old", "- one", "- two"] and len(world.prompts("N-5")) == 1
    assert "markers are left in other" in jobs["N-6"]["detail"]
    assert world.git("show", f"{jobs['N-6']['branch']}:other") == "six"
    assert {"a", "b", "peace"} <= set(world.files()) and jobs["N-3"]["attempts"] == 2
    assert (jobs["N-4"]["outcome"], jobs["N-4"]["reason"]) == ("failed", "conflict")
    assert world.git("show", f"{jobs['N-4']['branch']}:other") == "four"


def test_a_job_that_broke_anothers_check_is_named(world):
    world.charter(parallel=1)
    world.orders(order("N-1", check="test -f kept"), order("N-2"), order("N-3"), order("N-4"))
    for key, command in {
        "N-1": "touch kept",
        "N-2": "touch two",
        "N-3": "rm kept",
        "N-4": "touch four",
    }.items():
        world.does(key, command)
    assert world.run()["jobs"]["N-1"]["broken_by"] == "N-3"


def test_a_goal_loop_carries_a_note_and_ends_when_the_tree_stops_changing(world):
    world.orders(
        order("N-1", check="test $(wc -l < steps) = 3", attempts=20), order("N-2", check="false", attempts=20)
    )
    for step in range(3):
        world.does("N-1", "echo step >> steps", did=f"Took step {step}.")
    world.does("N-2", "echo same > tried")
    world.does("N-2", "echo same > tried")
    jobs = world.run(exits=1)["jobs"]
    assert [(job["outcome"], job["attempts"]) for job in (jobs["N-1"], jobs["N-2"])] == [
        ("done", 3),
        ("failed", 2),
    ]
    assert "Took step 1." in world.prompts("N-1")[2]
    assert len({heard.session for heard in world.model.requests if "# Job N-1:" in heard.opening}) == 3


def test_a_job_reads_the_work_that_it_needs_in_another_repository(world, tmp_path):
    api = make_repo(tmp_path / "code/api")
    world.charter(repos={"app": world.app, "api": {"path": str(api)}})
    world.orders(order("N-1", repo="api"), order("N-2", repo="app", needs="N-1"))
    world.does("N-1", "echo v2 > schema")
    world.does("N-2", "cp ../../*.lent/repo-1/files/schema .")
    assert world.run()["status"] == "ok" and world.git("show", f"{BRANCH}:schema") == "v2"
    assert "repo-1/files" in world.prompts("N-2")[0]
    assert [job.repo for job in world.logbook.select(Job, "landing = 'pending'")] == ["api", "app"]
