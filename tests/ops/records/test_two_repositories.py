"""Work that needs work in another repository, which is undone, lost or out of reach."""

import pytest

from tests.ops.records.scenes import (
    add,
    assert_commands_work,
    commands_in,
    health,
    offered,
    rewrite_history,
    second_repository,
    work,
    would_run,
)
from tests.world import order


@pytest.fixture
def undone_under_another_repository(world):
    second_repository(world)
    world.orders(order("N-1", repo="app"), order("N-2", repo="lib", needs="N-1"))
    work(world, "N-1", "N-2")
    world.night("merge", "N-1")
    world.git("reset", "--hard", "ORIG_HEAD")


def test_work_that_waits_for_undone_work_is_not_said_to_conflict(world, undone_under_another_repository):
    said = {each["rule"]: each["message"] for each in health(world)["findings"] if each["job"] == "N-2"}
    assert said["job-waits"] == "It needs N-1, which is undone." and "job-conflicts" not in said
    assert_commands_work(world)


def test_nothing_runs_on_work_that_rests_on_undone_work(world, undone_under_another_repository):
    add(world, order("N-3", repo="lib", needs="N-2"))
    assert "N-2, which was built on the undone N-1" in world.skipped()["N-3"]["detail"]
    world.night("accept", "N-1")
    assert would_run(world) == ["N-3"]


def test_no_command_is_offered_that_would_reach_into_a_moved_repository(world):
    lib = second_repository(world)
    chain = (
        order("N-1", repo="app"),
        order("N-2", repo="lib", needs="N-1"),
        order("N-3", repo="app", needs="N-2"),
    )
    world.orders(*chain, order("N-4", repo="app"))
    work(world, "N-1", "N-2", "N-3", "N-4")
    lib.rename(lib.with_name("moved"))

    assert [key for key, job in offered(world).items() if job["commands"]] == ["N-4"]
    commands = commands_in(world, health(world), world.json("morning"))
    assert "night merge N-4" in assert_commands_work(
        world, [each for each in commands if "doctor" not in each]
    )


def test_a_drop_offers_no_undo_that_lost_work_would_refuse(world):
    second_repository(world)
    world.orders(order("N-1", repo="app"), order("N-2", repo="lib", needs="N-1"))
    work(world, "N-1", "N-2")
    rewrite_history(world.repo)

    assert world.night("drop", "N-2").stdout == "Dropped N-2.\n"
    assert "has been done again" in world.night("drop", "--undo", "N-2", exits=1).stderr
