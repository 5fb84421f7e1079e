from pm.job import Job
from pm.records import Charge


def test_night_cost_with_no_path_spreads_the_logbook_over_merged_jobs(world):
    assert world.json("cost")["cost_per_merged_job_usd"] is None
    logbook = world.logbook

    def spend(date, kind, key, model, usd, **more):
        charge = Charge(date=date, at="", kind=kind, key=key, job=key, model=model, reserved_usd=5, **more)
        charge.cost_usd = usd
        logbook.save(charge)

    spend("2027-03-09", "canary", "", "haiku", 0.5)
    spend("2027-03-09", "attempt", "N-1", "sonnet", 1)
    spend("2027-03-10", "attempt", "N-1", "opus", 2)
    spend("2027-03-10", "judge", "N-1", "haiku", 0.5)
    spend("2027-03-10", "attempt", "N-2", "sonnet", 4, billed=True)
    for key, landing in (("N-1", "merged"), ("N-2", "dropped")):
        facts = {"key": key, "uid": key, "parent": key, "title": "", "repo": "app", "landing": landing}
        logbook.save(Job(date="2027-03-10", outcome="done", **facts))

    def rows(by):
        return [
            (row[by], row["cost_usd"], row["merged_jobs"]) for row in world.json("cost", "--by", by)["rows"]
        ]

    assert rows("model") == [("sonnet", 5, 0), ("opus", 2, 1), ("haiku", 1, 0)]
    assert rows("job") == [("N-2", 4, 0), ("N-1", 3.5, 1), ("(canary)", 0.5, 0)]
    shown = world.night("cost")
    assert shown.stdout.splitlines()[-1].split() == ["Total", "5", "$8.00", "1", "$8.00"]
    assert "$4.00 of it is API-equivalent" in shown.stderr

    spend("2027-03-11", "attempt", "N-3", "sonnet", 5, basis="unknown")
    report = world.json("cost")
    assert (report["cost_usd"], report["priced_usd"], report["cost_per_merged_job_usd"]) == (None, 8, None)
    assert [row["cost_usd"] for row in report["rows"]] == [1.5, 6.5, None]
