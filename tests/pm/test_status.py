from pm.job import Job, Reason
from pm.records import Run
from pm.status import status_of


def test_a_night_whose_canary_took_the_last_money_is_no_quiet_night():
    run = Run(date="2027-03-10", started="23:00", ended="23:01", lanes=("night",), passed=["budget-stop"])
    job = Job(
        date=run.date, key="N-1", parent="N-1", title="", repo="app", outcome="skipped", reason=Reason.BUDGET
    )
    assert status_of([run], [job])[0] == "budget-stop"
