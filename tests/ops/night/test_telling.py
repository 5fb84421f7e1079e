"""The desk at the end of a real night."""

from tests.world import BRANCH, DATE, order


def test_a_night_ends_on_a_report_that_follows_what_the_person_does(world):
    world.orders(order("N-1", check="test -f one"), order("N-2", check="echo no $PWD/two; false", attempts=1))
    world.does("N-1", "echo the-new-line > one")
    world.does("N-2", "echo x > two", did="All tests pass.")

    world.run(exits=1)

    assert world.read("REPORT.md").startswith("# CRITICAL: 1 thing needs you, then the merge\n")
    assert "Worth knowing" not in world.read("REPORT.md")
    assert '<div class="add">the-new-line</div>' in world.read("REPORT.html")
    assert "<pre>no two</pre>" in world.read("REPORT.html")
    record = world.read(f"pm/nights/{DATE}.md")
    assert "Gate evidence: OURS" in record and "(critical, claimed-pass)" in record and "not judged" in record
    assert world.logbook.recall(f"needed:{DATE}", int) == 1 and "partial" in world.read("ALERT.md")

    world.git("merge", "-q", BRANCH)
    world.orders(order("N-1", check="test -f one"))
    assert world.json("health")["needs_you"] == [] and not (world.home / "ALERT.md").exists()
    assert {job["id"]: job["landing"] for job in world.json("status")["jobs"]}["N-1"] == "merged"


def test_a_desk_that_fails_loses_neither_the_nights_report_nor_its_alert(world):
    world.charter(cost_cap_per_night_usd=0)
    world.orders(order("N-1"))
    (world.home / "REPORT.html").mkdir()

    assert world.run(exits=1)["status"] == "budget-stop"

    assert "budget-stop" in world.read(f"pm/nights/{DATE}.md") and "budget-stop" in world.read("ALERT.md")
    assert world.read("REPORT.md").startswith("# UNKNOWN: the health desk failed")
    assert (world.home / ".night/stamps/concluded").exists()
