"""The desk at the end of a real night."""

from ops.rehearsal.model import Turn, closing
from tests.world import BRANCH, DATE, commit, order


def test_a_night_ends_on_a_report_that_follows_what_the_person_does(world):
    world.orders(order("N-1", check="test -f one"), order("N-2", check="echo no $PWD/two; false", attempts=1))
    world.script("N-1", Turn(run="echo the-new-line > one"), Turn(f"The cache is cold.\n\n{closing()}"))
    world.does("N-2", "echo x > two", did="All tests pass.")

    world.run(exits=1)

    assert world.read("REPORT.md").startswith("# CRITICAL: 1 thing needs you, then the merge\n")
    assert "Worth knowing" not in world.read("REPORT.md")
    assert '<div class="add">the-new-line</div>' in world.read("REPORT.html")
    assert "<pre>no two</pre>" in world.read("REPORT.html")
    record = world.read(f"pm/nights/{DATE}.md")
    assert "(critical, claimed-pass)" in record and "not judged" in record
    proof, morning = "The check failed before and passes with this work.", world.night("morning").stdout
    for view in (record, world.read("REPORT.md"), world.read("REPORT.html"), morning):
        assert proof in view and "OURS" not in view and "The cache is cold." in view
    assert "Judge: not judged" in morning
    for command, exits in (("health", 3), ("morning", 0), ("status", 0)):
        job = next(job for job in world.json(command, exits=exits)["jobs"] if job["id"] == "N-1")
        assert (job["evidence"], job["evidence_why"], job["check"]["passed_before"]) == ("OURS", proof, False)
        assert job["report"]["text"] == "The cache is cold."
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


def test_a_night_that_a_fault_left_idle_raises_an_alert_until_the_fault_is_mended(world):
    world.charter(app={"check": "test -f mended || { echo 'Error: no module' six; echo bye; false; }"})
    world.charter(night_orders_per_night=4)
    orders = [order(f"N-{n}") for n in range(1, 15)]
    world.orders(*orders)

    night = world.run()

    assert night["status"] == "no-orders" and len(night["jobs"]) == 14
    assert world.read("ALERT.md").count("Error: no module six") == 1
    health, status = world.night("health", exits=1).stdout, world.night("status").stdout
    assert "Error: no module six" in health and "night-skipped" in world.read("ALERT.md")
    for view in (health, status, world.read("REPORT.html")):
        assert "4 skipped (red-check)" in view and "N-12 and 2 more" in view

    world.orders()
    assert world.json("health")["verdict"] == "ok" and not (world.home / "ALERT.md").exists()

    world.orders(orders[0])
    world.run()
    assert "night-skipped" in world.read("ALERT.md")
    commit(world.repo, {"mended": ""})
    world.does("N-1", "echo x > one")
    world.run()
    assert not (world.home / "ALERT.md").exists()


def test_a_notes_findings_stand_in_the_report_as_text(world):
    world.orders(order("N-1", changes="none"))
    found = "## Findings\n\n1. <b>Two</b> callers\n2. " + "and more " * 200 + "the end"
    world.script("N-1", Turn(f"{found}\n\n{closing('Read it. The bug is not fixed.')}"))

    world.run()

    report = world.read("REPORT.md")
    assert (
        report.startswith("# OK") and "    ```text\n    ## Findings\n\n    1. <b>Two</b> callers\n" in report
    )
    assert "&lt;b&gt;Two" in world.read("REPORT.html")
    for view in (report, world.read("REPORT.html"), world.night("morning").stdout):
        assert "more the end" in view
