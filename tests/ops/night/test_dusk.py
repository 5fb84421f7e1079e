"""`night tonight`: what would run, and a reason for all that would not."""

import shutil

from tests.machine import inbox
from tests.world import BRANCH, git, make_repo, order


def test_an_unusable_repository_is_named_with_its_fix(world):
    world.orders(order("N-1"))
    world.git("branch", "night")
    assert "git branch -m night" in world.skipped(exits=2)["N-1"]["detail"]
    world.git("branch", "-D", "night")

    world.charter(app={"base": "mian"})
    assert "no branch `mian`" in world.skipped(exits=2)["N-1"]["detail"]

    shutil.rmtree(world.repo)
    assert "does not exist" in world.skipped(exits=2)["N-1"]["detail"]
    night = world.run(exits=1)
    assert (night["status"], night["jobs"]["N-1"]["reason"]) == ("failed", "repo")

    world.repo.mkdir()
    assert "not a git checkout" in world.skipped(exits=2)["N-1"]["detail"]
    world.git("init", "-q")
    assert "no commit" in world.skipped(exits=2)["N-1"]["detail"]
    assert not world.model.requests


def test_an_order_that_cannot_run_is_told_of_once(world):
    with inbox() as (address, received):
        world.charter(notify=[f"json://{address}/"])
        world.orders(order("N-1", if_blocked=None))
        assert world.run()["status"] == "no-orders"
        world.on("2027-03-11")
        world.run()
    assert len(received) == 1


def test_edges_slots_and_zeroes_each_have_their_reason(world):
    world.charter(night_orders_per_night=2)
    world.orders(
        order("N-1", needs="N-2"),
        order("N-2"),
        order("N-3", dir="wbe"),
        order("N-4", needs="N-3"),
        order("N-5", needs="N-6"),
        order("N-6", after="N-5"),
        order("N-7", needs="N-22"),
        order("N-8", budget=0),
        order("N-9").replace("[ ]", "[-]"),
        order("N-10", needs="N-9"),
        order("N-11", plan="NOPE.md"),
        order("N-12", plan="PLAN.md"),
    )
    (world.repo / "PLAN.md").write_text("- [ ] 1 One\n  - Account: nobody\n- [ ] 2 Two\n  - Repo: APP\n")
    forecast = world.json("tonight", exits=2)
    assert forecast["waves"] == [["N-2"], ["N-1"]] and forecast["repos"][0]["commit"] == world.git(
        "rev-parse", "main"
    )
    assert {skip["id"]: skip["reason"] for skip in forecast["skipped"]} == {
        "N-3": "slots",
        "N-4": "needs",
        "N-5": "book",
        "N-6": "book",
        "N-7": "book",
        "N-8": "zero",
        "N-10": "needs",
        "N-11": "book",
        "N-12.1": "book",
        "N-12.2": "needs",
    }
    said = world.night("tonight", exits=2)
    assert "critical path: N-2 → N-1" in said.stdout
    assert "Did you mean N-2?" in said.stderr and "N-5 → N-6 → N-5" in said.stderr
    assert "no folder `wbe`" in said.stderr and "`nobody`, which is not in the charter" in said.stderr


def test_a_finished_order_runs_again_only_as_a_new_one(world, tmp_path):
    """In a path with spaces and accents, on a detached HEAD, with no git identity."""
    world.repo = make_repo(tmp_path / "mes dépôts/l'appli [v2]")
    git(world.repo, "switch", "-q", "--detach")
    world.charter(app={"path": str(world.repo), "base": ""})
    world.orders(order("N-1"), order("", "Improve the importre's error messages"))
    world.does("N-1", "touch one")
    world.model.script("error messages", *world.turns("touch two"))
    assert world.run()["status"] == "ok" and len(world.landed()) == 2
    assert world.git("log", "-1", "--format=%an", BRANCH) == "Night Orders"

    world.on("2027-03-11")
    world.orders(
        order("N-1", "A better title", out_of_scope="Much."),
        order("", "Improve the importer's error messages"),
    )
    assert [skip["reason"] for skip in world.skipped().values()] == ["finished", "finished"]
    world.orders(order("N-1").replace("[ ]", "[x]"), order("N-2", needs="N-1"))
    assert [job["id"] for job in world.json("tonight")["jobs"]] == ["N-2"]
    world.orders(order("N-1"))
    assert world.skipped()["N-1"]["reason"] == "finished"
    world.night("merge")
    world.orders(order("N-1"))
    assert [job["id"] for job in world.json("tonight")["jobs"]] == ["N-1"]
