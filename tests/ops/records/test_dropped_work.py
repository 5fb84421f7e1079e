"""Dropped work stays dropped until its order's own words are edited after the drop, or it is retried."""

import pytest

from tests.ops.records.scenes import edit, finish, reasons, work, would_run
from tests.world import BRANCH, order

DROPS = {
    "by command": lambda world: world.night("drop", "N-1"),
    "by deleting the branch": lambda world: (world.git("branch", "-D", BRANCH), world.run()),
}


@pytest.mark.parametrize("drop", DROPS)
def test_no_change_to_the_charter_brings_it_back(world, drop):
    finish(world, "N-1")
    DROPS[drop](world)

    for change in (
        {"app": {"format": "true"}},
        {"app": {"check": "true"}},
        {"app": {"setup": "true", "env": {"MODE": "test"}, "carry": [".env"]}},
        {"model": "opus", "attempts": 3, "job_budget_usd": 4, "timeout_minutes": 30},
        {"network": ["example.org"], "max_file_mb": 9, "prose": "Prefer small changes."},
    ):
        world.charter(**change)
        assert reasons(world) == {"N-1": "dropped"}, change

    world.night("retry", "N-1")
    assert would_run(world) == ["N-1"]


@pytest.mark.parametrize("drop", DROPS)
def test_only_an_edit_after_the_drop_brings_it_back(world, drop):
    finish(world, "N-1")
    edit(world, "It works.", "It works well.")
    world.run()  # nothing else could tell whether the edit or a deletion came first
    DROPS[drop](world)
    assert reasons(world) == {"N-1": "dropped"}

    edit(world, "It works well.", "It works very well.")
    assert would_run(world) == ["N-1"]


def test_refused_work_that_is_dropped_stays_dropped_too(world):
    world.charter(attempts=1)
    finish(world, "N-1", check="false", exits=1)
    edit(world, "] N-1", "] M-1")
    assert reasons(world) == {"M-1": "failed"}, "a mistyped id is no edit"
    edit(world, "] M-1", "] N-1")
    edit(world, "It works.", "It works well.")
    world.night("drop", "N-1")
    world.charter(app={"format": "true"})

    assert would_run(world) == []

    book = world.read("pm/ORDERS.md")
    world.orders()
    world.night("poll")
    (world.home / "pm/ORDERS.md").write_text(book)
    assert would_run(world) == [], "cut and pasted back, it is the order that was last seen"


def test_undoing_the_drop_of_a_note_lands_nothing(world):
    world.orders(order("N-1", changes="none"))
    work(world, "N-1")  # leaves N-1.txt, which is set aside
    world.night("drop", "N-1")
    world.night("drop", "--undo", "N-1")
    world.night("merge")
    assert "N-1.txt" not in world.files("main")
