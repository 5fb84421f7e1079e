from msgspec.structs import replace

from pm.job import Attempt, Interrupted, Job, Reason, SetupFailed

KILLED = Interrupted(Reason.KILLED, "Killed.")


def stopped(why, date, before=None):
    attempts = [Attempt(records="", agent="claude", account="", model="", detail="Killed.")]
    job = Job(date=date, key="N-1", parent="N-1", title="", repo="app", outcome="running", attempts=attempts)
    job.stop_for_a_glitch(why, before)
    return job


def test_a_glitch_needs_the_person_only_when_a_later_night_has_it_too():
    first = stopped(KILLED, "2027-03-10")
    rerun = stopped(KILLED, "2027-03-10", first)
    assert first.state == rerun.state == "interrupted (killed)"
    assert stopped(KILLED, "2027-03-11", rerun).state == "failed (agent)"
    assert stopped(KILLED, "2027-03-11", replace(rerun, retry=True)).state == "interrupted (killed)"
    assert stopped(SetupFailed("503"), "2027-03-11", rerun).state == "interrupted (setup)"
