"""`night health` and `night morning` ask for all that waits and for nothing else, with commands that work."""

import pytest

from tests.ops.records.scenes import (
    NEXT,
    add,
    assert_commands_work,
    finish,
    health,
    needs_of,
    offered,
    reasons,
    work,
)
from tests.world import commit, order


@pytest.mark.parametrize("command", ["run", "poll"])
def test_an_order_that_no_account_may_pay_for_needs_the_person(world, command):
    world.charter(app={"client": "acme"})
    world.orders(order("N-1"))
    world.night(command, exits=None)

    assert health(world)["verdict"] != "ok" and needs_of(world, "N-1")
    assert_commands_work(world)

    world.charter(app={"client": None})
    assert not needs_of(world, "N-1")


@pytest.mark.parametrize("settle", ["Postgres", "--park"])
def test_a_blocked_job_whose_question_is_settled_is_not_offered(world, settle):
    world.orders(order("N-1"))
    world.does("N-1", "touch half", need="Which database?", blocked=True)
    world.run(exits=1)
    assert "N-1" in offered(world)

    world.night("decide", "D-1", settle)

    assert not offered(world) and not needs_of(world, "N-1")


def test_a_repository_renamed_in_the_charter_keeps_its_work(world):
    finish(world, "N-1", "N-2")
    world.night("drop", "N-2")
    world.charter(repos={"shop": world.app})
    add(world, order("N-3", needs="N-1", check="test -f N-1.txt -a -f N-3.txt"))

    assert reasons(world) == {"N-1": "finished", "N-2": "dropped"}
    assert_commands_work(world)
    world.on(NEXT)
    work(world, "N-3")
    world.night("merge")

    assert {"N-1.txt", "N-3.txt"} <= set(world.files("main"))


def test_commands_work_where_a_job_builds_on_the_lines_of_a_doubted_one(world):
    commit(world.repo, {"test_app.py": "def test_app():\n    assert 1 + 1 == 2\n"})
    world.charter(parallel=1)
    world.orders(order("N-1"), order("N-2"), order("N-3"))
    world.does("N-1", "echo one > shared.txt; rm test_app.py")
    world.does("N-2", "echo two > shared.txt")
    work(world, "N-3")
    assert needs_of(world, "N-1")

    assert assert_commands_work(world)


def test_commands_work_where_the_base_now_conflicts(world):
    finish(world, "N-1", "N-2")
    commit(world.repo, {"N-1.txt": "The person's own.\n"})

    assert assert_commands_work(world) and needs_of(world, "N-1")


def test_commands_work_on_refused_work_that_no_longer_fits(world):
    world.charter(parallel=1, attempts=1)
    world.orders(order("N-1", check="false"), order("N-2"), order("N-3"))
    world.does("N-1", "echo one > shared.txt")
    world.does("N-2", "echo two > shared.txt")
    world.does("N-3", "true", need="Which database?", blocked=True)
    world.run(exits=1)

    assert assert_commands_work(world)
