from health.assessment import Assessment, assessment_of
from health.findings import Finding
from pm.job import Job
from pm.logbook import Logbook
from pm.workspace import Workspace


def test_a_job_has_one_assessment_a_date_and_trends_count_that_one(tmp_path):
    logbook = Logbook(Workspace(tmp_path))
    slip = Finding("claimed-file", "warn", "Names a file.", "a.py")
    for date, uid, findings in [
        ("2027-03-01", "old", [slip]),
        ("2027-03-10", "a", [slip] * 5),
        ("2027-03-10", "a", [slip]),
        ("2027-03-10", "b", [slip]),
        ("2027-03-11", "a", []),
    ]:
        logbook.save(Assessment(date=date, key="N-1", job=uid, findings=findings))
    job = Job(date="2027-03-10", key="N-1", uid="a", parent="N-1", title="", repo="app", outcome="done")

    assert assessment_of(logbook, job).findings == [slip]
    assert logbook.finding_counts("2027-03-02") == [("2027-03-10", "claimed-file", "warn", 2)]
