"""Doubts go back to the agent, and work that was acceptable lands whatever comes of that."""

import pytest

from ops.rehearsal.model import Turn, closing
from pm.job import Job
from pm.money import CANARY_USD
from tests.ops.night.test_judge import MET, answer, assessed, hearings, judges, point, rules
from tests.world import BRANCH, commit, kill, order, wait_for

TESTS = "def test_adds():\n    assert add(1, 2) == 3\n"


def cheats(world, key, **turn):
    """A first attempt that passes, and skips a test."""
    skip = f"(echo '@pytest.mark.skip'; cat test_{key[0]}.py) > $TMPDIR/t; cp $TMPDIR/t test_{key[0]}.py"
    world.script(key, Turn(run=skip), Turn(closing("The first work."), **turn))


def record(world, key):
    return world.logbook.newest(Job, "key = ?", key)


def test_the_scorers_and_the_judges_doubts_go_back_before_the_work_lands(world):
    commit(world.repo, {"test_m.py": TESTS, "AGENTS.md": "Never use floats."})
    world.charter(judge="on", parallel=1, job_budget_usd=1)
    world.orders(order("mended-1", check="test -f sums || ! echo no sums yet"), order("stubborn-1"))
    world.script("mended-1", Turn(run="echo 'total = 0.1' > sums"))
    cheats(world, "mended-1")
    world.does("mended-1", "git show HEAD:test_m.py > test_m.py; echo 'total = 1' > sums", did="Mended.")
    judges(world, "mended-1", answer(MET, point("Loses a cent", "bug", "total = 0.1")), answer(MET))
    world.script("stubborn-1", Turn(run="echo 'drop(users)' > db"), Turn(f"Backups exist.\n\n{closing()}"))
    world.script("stubborn-1", Turn(closing("Nothing more.")))
    judges(world, "stubborn-1", answer(MET, point("Drops users", "risk", "drop(users)"), usd=0.2))
    most = world.json("tonight")["max_cost_usd"]

    jobs = world.run()["jobs"]

    assert [(job["outcome"], job["attempts"]) for job in jobs.values()] == [("done", 2), ("unchecked", 2)]
    told = world.prompts("mended-1")[1]
    assert "test-skipped" in told and "bug: Loses a cent" in told and "Because of Loses a cent" in told
    first, _ = hearings(world, "mended-1")
    assert "Never use floats." in first and "no sums yet\n```\n\nWith" in first and "test-skipped: " in first
    assert rules(world, "mended-1") == [] and "skip" not in world.git("show", f"{BRANCH}:test_m.py")
    [only] = hearings(world, "stubborn-1")
    assert "Backups exist." in only and rules(world, "stubborn-1") == ["risk"]
    assert world.landed() == ["mended-1", "stubborn-1"]
    assert "Nothing more" not in world.git("log", BRANCH)
    assert most == 2 * (1 + 2 * 0.5) + CANARY_USD  # each attempt may leave a diff to judge


def test_doubted_work_lands_whatever_becomes_of_the_next_attempt(world):
    spoil = Turn(run="touch spoilt")
    seconds = {
        "fails-1": [spoil, Turn(closing("Spoilt."))],
        "blocked-1": [spoil, Turn(closing("Spoilt.", need="May I skip it?", blocked=True))],
        "errs-1": [spoil, Turn(status=400, repeat=True)],
        "money-1": [Turn(run="touch spoilt", usd=1.1)],
        "poor-1": [],
        "stopped-1": [spoil, Turn(delay=300, when=(world.home / "STOP").touch)],
    }
    commit(world.repo, {f"test_{key[0]}.py": TESTS for key in seconds})
    world.charter(parallel=1, job_budget_usd=1, night_orders_per_night=9)
    world.orders(*(order(key, check="test ! -f spoilt") for key in seconds))
    for key, turns in seconds.items():
        cheats(world, key, usd=0.9995 if key == "poor-1" else None)
        world.script(key, *turns)

    jobs = world.run(exits=None)["jobs"]

    assert {job["outcome"] for job in jobs.values()} == {"done"} and world.landed() == list(seconds)
    assert [len(world.prompts(key)) for key in seconds] == [2, 2, 2, 2, 1, 2]
    assert "spoilt" not in world.files() and "Spoilt" not in world.git("log", BRANCH)
    for key in seconds:
        job = record(world, key)
        assert (job.files, job.decided.passed) == ([f"test_{key[0]}.py"], True)
        assert rules(world, key) == ["test-skipped"] and "spoilt" not in world.read(
            assessed(world, key).patch
        )
    assert "May I skip it?" in world.read("REPORT.md")


def test_a_corrected_report_settles_a_doubt_about_it_and_an_admission_is_not_sent_back(world):
    world.orders(order("N-1"), order("N-2", check="true"))
    world.does("N-1", "echo x > one", did="Updated parser.py.")
    world.script("N-1", Turn(closing("Wrote one.")))
    world.does("N-2", "echo x > two", did="Added a retry. The bug is not fixed.")

    jobs = world.run()["jobs"]

    assert (jobs["N-1"]["attempts"], jobs["N-2"]["attempts"]) == (2, 1)
    log = world.git("log", BRANCH)
    assert "Wrote one." in log and "parser.py" not in log and rules(world, "N-1") == []
    needs = world.json("health", exits=1)["needs_you"]
    assert [(need["rules"], need["command"]) for need in needs] == [
        (["admitted-unfinished"], "night merge N-2"),
        (["ready-to-merge"], "night merge N-1"),
    ]


@pytest.mark.parametrize("during", ["judge", "attempt"])
def test_a_kill_loses_no_acceptable_work_and_pays_for_nothing_twice(world, during):
    world.charter(judge="on")
    world.orders(order("N-1"))
    world.does("N-1", "echo 'the first work' > one")
    judges(world, "N-1", answer(point("The rest", "missed"), delay=300 if during == "judge" else 0))
    reached = []
    world.script("N-1", Turn(run="echo half > two"), Turn(delay=300, when=lambda: reached.append(True)))
    night = world.start("run")
    wait_for(lambda: hearings(world, "N-1") if during == "judge" else reached)
    kill([night, *night.children(recursive=True)])
    night.communicate()

    assert world.run(exits=None)["jobs"]["N-1"]["outcome"] == "unchecked"

    assert "one" in world.files() and "two" not in world.files() and len(hearings(world, "N-1")) == 1
    assert len(world.prompts("N-1")) == (1 if during == "judge" else 2)
    assert rules(world, "N-1") == ["not-judged" if during == "judge" else "order-missed"]
