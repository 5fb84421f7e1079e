"""The desk's rules, through `night health` on a logbook that each test fills."""

import sqlite3
from datetime import date, timedelta

import pytest

from health.assessment import Judgement
from health.desk.facts import count_needed
from ops import desk
from ops.recovery import lock
from ops.recovery.current import reading
from pm.alerts import raise_alert
from pm.errors import NightError
from pm.quota.holds import Hold
from pm.records import Charge
from tests.mornings import Morning
from tests.world import DATE

BEFORE = "2027-03-09"


def change(morning, job, **fields):
    for name, value in fields.items():
        setattr(job, name, value)
    morning.logbook.save(job)


def ask(morning, job, date=DATE, answer=""):
    text = (
        f"## D-3 — {job}\n\n- date: {date}\n- job: {job}\n- question: Which database?\n- answer: {answer}\n"
    )
    morning.workspace.decisions.write_text(text)


def test_before_any_night_nothing_needs_you(morning):
    assert morning.health("ok") == {
        "verdict": "ok",
        "date": None,
        "status": None,
        "findings": [],
        "jobs": [],
        "needs_you": [],
    }
    assert morning.read() == "# OK: nothing needs you\n\nNo night has run yet.\n"


def test_a_clean_night_asks_only_for_the_merge_and_fits_on_a_screen(morning):
    for key in ("N-1", "N-2", "N-3"):
        morning.job(key, usd=4.5)  # most of the night's cap, which is there to be used
    assert morning.commands("ok") == ["night merge"]
    lines = morning.read().splitlines()
    assert lines[0] == "# OK: nothing needs you but the merge" and len(lines) <= 32
    assert all(
        set(f) == {"rule", "severity", "job", "message", "evidence"} for f in morning.health("ok")["findings"]
    )
    assert morning.night("health").stdout.startswith("OK: nothing needs you but the merge\n")


def test_a_job_is_one_thing_however_much_is_against_it(morning):
    morning.job(
        "N-1", "failed", reason="check", findings=[("claimed-pass", "critical"), ("step-budget", "warn")]
    )
    said = morning.health("critical")
    assert [(n["rules"], n["command"]) for n in said["needs_you"]] == [
        (["claimed-pass", "job-failed", "step-budget"], "night retry N-1")
    ]
    assert morning.read().startswith("# CRITICAL: 1 thing needs you\n")


@pytest.mark.parametrize(
    ("reason", "verb"), [("check", "retry"), ("secret", "retry"), ("review", "accept"), ("conflict", "open")]
)
def test_a_failure_has_the_command_that_fits_its_reason(morning, reason, verb):
    morning.job("N-1", "failed", reason=reason)
    assert morning.commands("warn") == [f"night {verb} N-1"]


def test_the_merge_leaves_out_doubted_work_and_what_needs_it(morning):
    morning.order("N-3", needs="N-2")
    morning.job("N-1")
    morning.job("N-2", findings=[("test-skipped", "warn")])
    morning.job("N-3")
    morning.job("N-4", findings=[("protected-write", "critical")])
    assert morning.commands("critical") == ["night drop N-4", "night merge N-2", "night merge N-1"]
    assert morning.read().startswith("# CRITICAL: 2 things need you, then the merge\n")


@pytest.mark.parametrize("landing", ["merged", "dropped"])
def test_findings_on_settled_work_need_nobody(morning, landing):
    morning.job("N-1", findings=[("test-deleted", "critical")], landing=landing)
    assert morning.commands("ok") == []
    assert "It did test-deleted." in morning.read()


def test_work_that_the_person_accepted_is_not_held_against_them_again(morning):
    morning.job("N-1", "unchecked", reason="accepted", findings=[("claimed-pass", "critical")])
    assert morning.commands("ok") == ["night merge"]


def test_a_finding_on_a_job_that_delivered_a_note_still_counts(morning):
    morning.job("N-1", landing=None, findings=[("protected-write", "critical")])
    assert morning.commands("critical") == ["night retry N-1"]


def test_a_broken_check_is_laid_on_the_job_that_broke_it(morning):
    first, second = morning.job("N-1", broken_by="N-2"), morning.job("N-2")
    assert morning.commands("critical") == ["night drop N-2", "night merge N-1"]
    assert morning.read().count("broke the check") == 1
    change(morning, second, landing="dropped")
    assert morning.commands("ok") == ["night merge"]
    change(morning, first, broken_by="0123456789ab")  # a commit of the person's
    assert morning.commands("critical") == ["night open N-1"]


def test_unmerged_work_is_a_warning_from_the_third_night(morning):
    morning.job("N-1", date="2027-03-08", landing="merged")
    morning.job("N-2", date=BEFORE)
    morning.job("N-3")
    assert morning.commands("ok") == ["night merge"]
    morning.job("N-4", date="2027-03-11")
    assert morning.commands("warn") == ["night merge"]
    assert "3 nights is unmerged" in morning.read()


def test_a_repository_that_gets_no_work_until_it_is_merged(morning):
    morning.charter(max_unmerged_jobs=1)
    job = morning.job("N-1", date=BEFORE)
    morning.job("N-2", "skipped", reason="unmerged")
    assert morning.commands("warn") == ["night merge"]
    change(morning, job, landing="merged")
    assert morning.commands("ok") == []


def test_skips_that_need_an_edit_until_they_get_one(morning):
    for key, reason in (
        ("A-1", "book"),
        ("B-1", "red-check"),
        ("B-2", "red-check"),
        ("C-1", "slots"),
        ("D-1", "repo"),
    ):
        morning.job(key, "skipped", reason=reason, detail=f"Because of {reason}.")
    assert [need["jobs"] for need in morning.health("warn")["needs_you"]] == [
        ["A-1"],
        ["B-1", "B-2"],
        ["D-1"],
    ]
    assert "Edit pm/ORDERS.md:3" in morning.read() and morning.read().count("Because of red-check") == 1
    morning.order("A-1", check="true")
    assert len(morning.commands("warn")) == 2


@pytest.mark.parametrize("settle", ["retry", "accept", "edit", "tick", "remove"])
def test_a_failure_and_its_alert_stand_until_every_job_is_settled(morning, settle):
    morning.order("N-9")
    jobs = [morning.job(key, "failed", reason="check") for key in ("N-1", "N-2")]
    raise_alert(morning.workspace, "night-failed", "It failed.")
    for job in jobs:
        assert f"night retry {job.key}" in morning.commands("warn") and (morning.root / "ALERT.md").exists()
        if settle == "retry":
            change(morning, job, retry=True)
        elif settle == "accept":
            change(morning, job, outcome="unchecked", landing="pending")
        elif settle == "edit":
            morning.order(job.key, check="true")
        else:
            morning.book[job.key] = morning.book[job.key].replace("[ ]", "[x]") * (settle == "tick")
            morning.write_book()
    morning.health("ok")
    assert not (morning.root / "ALERT.md").exists()


def test_the_alert_of_a_night_that_broke_down_is_not_a_jobs_to_clear(morning):
    morning.run(halt="failed", why="A stage crashed.")
    raise_alert(morning.workspace, "night-failed", "It failed.")
    assert morning.commands("critical") == ["night run"] and (morning.root / "ALERT.md").exists()


def test_an_earlier_failure_that_still_waits_is_listed_once(morning):
    morning.job("N-1", "failed", BEFORE, reason="timeout")
    morning.job("N-1", "skipped", reason="failed")
    assert morning.commands("warn") == ["night retry N-1"]
    assert f"Failed (timeout) on {BEFORE}" in morning.read() and "skipped (failed)" not in morning.read()


def test_a_blocked_job_and_its_decision_are_one_thing(morning):
    morning.job("N-1", "blocked", detail="Which database?")
    assert morning.commands("warn") == ["night retry N-1"]
    ask(morning, "N-1")
    assert morning.commands("warn") == ['night decide D-3 "answer"']
    assert morning.read().count("Which database?") == 1
    ask(morning, "N-1", answer="Postgres")
    assert morning.commands("ok") == []


def test_a_loops_failure_is_news_for_one_night(morning):
    morning.workspace.loops.write_text(
        "## L-01 — Tidy\n- status: active\n- goal: Tidy.\n- cadence: weekly\n- budget_per_iteration_usd: 1\n"
        "- budget_loop_total_usd: 9\n- review_by: 2027-12-31\n- definition_of_done_per_iteration: Tidier.\n"
        "- out_of_scope: The rest.\n- if_blocked: Stop.\n"
    )
    fingerprint = reading(morning.workspace).tasks[0].fingerprint
    change(
        morning,
        morning.job("N-1", "failed", reason="check"),
        key="L-01",
        parent="L-01",
        kind="loop",
        fingerprint=fingerprint,
    )
    assert morning.commands("warn") == ["night retry L-01"]
    morning.run("2027-03-11")
    assert morning.commands("ok") == []


def test_a_question_is_a_warning_once_it_is_old_and_never_holds_up_the_merge(morning):
    morning.job("N-1")
    for asked, verdict in ((DATE, "ok"), ("last week", "ok"), ("2027-03-07", "warn")):
        ask(morning, "N-1", asked)
        assert morning.commands(verdict) == ['night decide D-3 "answer"', "night merge"]


@pytest.mark.parametrize(
    ("halt", "verdict", "commands"),
    [
        ("auth-failed", "critical", ["claude auth login"]),
        ("fence-failed", "critical", ["night doctor"]),
        ("outage", "warn", ["night run"]),
        ("budget-stop", "warn", ["night cost"]),
        ("skipped-quota", "ok", []),
    ],
)
def test_a_gate_that_stopped_the_night(morning, halt, verdict, commands):
    morning.run(halt=halt, why="The cause.")
    morning.logbook.save(Hold(account="claude", reason="auth", why="The cause.", login="claude auth login"))
    assert morning.commands(verdict) == commands and "The cause." in morning.read()
    morning.run(passed=[halt])
    assert not morning.health("ok")["findings"]


def test_a_failed_job_hides_no_interruption(morning):
    morning.run(halt="interrupted")
    morning.job("N-1", "failed", reason="check")
    assert morning.commands("warn") == ["night run", "night retry N-1"]


def test_it_needs_no_lock_and_tells_a_running_night_from_a_killed_one(morning):
    morning.run(ended=None)
    with lock.holding(morning.workspace):
        assert morning.health("ok")["status"] == "running"
    assert morning.commands("warn") == ["night run"]


def test_a_bad_charter_is_one_thing_and_settles_nothing(morning):
    morning.job("N-1", "failed", reason="check")
    morning.run(halt="bad-book")
    raise_alert(morning.workspace, "poller-charter", "The charter cannot be read.")
    morning.charter(cost_cap_per_night_usd="lots")
    assert morning.commands("critical") == ["night tonight", "night retry N-1"]
    assert "pm/CHARTER.md:2" in morning.read()


def test_stop_and_the_watchdogs_alarms(morning):
    morning.workspace.stop_file.touch()
    assert morning.commands("warn") == ["night resume"]
    raise_alert(
        morning.workspace, "watchdog-silent", "The poller has stopped. In /w, run 'night schedule on'."
    )
    assert morning.commands("critical") == ["night schedule on", "night resume"]
    assert (morning.root / "ALERT.md").exists()


def test_a_night_slept_through_is_said_until_one_has_run(morning):
    morning.charter(hours="22:00-07:00")
    morning.order("N-1")
    morning.run(started=f"{DATE}T15:00:00")  # the afternoon's run has the night's date
    stamp = morning.workspace.private / "stamps/slept-through"
    stamp.parent.mkdir()
    stamp.write_text(f"{DATE}\n")
    assert (
        morning.commands("warn") == ["night run"] and f"slept through the night of {DATE}" in morning.read()
    )
    morning.run(started="2027-03-11T06:59:00")
    morning.job("N-1")
    assert morning.commands("ok") == ["night merge"] and "its work ran later" in morning.read()
    stamp.write_bytes(b"\xff")
    morning.health("ok")
    assert "slept" not in morning.read()


def test_caps_past_four_fifths_are_one_warning_that_ends_with_time(morning, monkeypatch):
    morning.charter(cost_cap_rolling_7day_usd=10, monthly_cost_cap_usd=10)
    morning.run()
    morning.charge(8)
    morning.health("ok")
    morning.charge(0.5)
    assert morning.commands("warn") == ["night cost"] and "(85%)" in morning.read()
    monkeypatch.setenv("NIGHT_NOW", "2027-04-02T07:00:00")
    morning.health("ok")
    assert "22 nights ago" in morning.read()


def test_what_is_unknown_is_shown_as_unknown(morning):
    morning.run(remarks=["The quota of claude is unknown."])
    job = morning.job("N-1", "unchecked")
    morning.charge(5, key="N-1", job=job.uid, basis="unknown")
    morning.health("ok")
    for name in ("REPORT.md", "REPORT.html"):
        for words in (
            "no check was named",
            "not judged",
            "cost unknown",
            "quota of claude is unknown",
            "weekly limit this used is not known yet",
        ):
            assert words in morning.read(name)
    morning.charter(plan_weekly_usd_equivalent=200)
    morning.health("ok")
    assert "about 3.0% of the plan's week" in morning.read()


def test_a_judge_that_was_out_is_one_warning(morning):
    unjudged = {"judgement": Judgement(extent="not judged", why="It could not log in.")}
    for key in ("N-1", "N-2"):
        morning.job(key, findings=[("not-judged", "warn")], assessed=unjudged)
    assert morning.commands("warn") == ["night morning"] and "It could not log in." in morning.read()


def test_trends(morning):
    for back in reversed(range(14)):
        day = (date.fromisoformat(DATE) - timedelta(back)).isoformat()
        morning.job("N-1", date=day, landing="merged", findings=[("step-budget", "warn")] * (back % 2))
        facts = desk.refresh(morning.workspace).facts
        count_needed(morning.logbook, facts, 3 if back >= 7 else 1)
    morning.health("ok")
    assert "1.0 a night over the last 7, down from 3.0" in morning.read()
    assert "step-budget 7 (3 this week)" in morning.read()


def test_ten_years_of_nights_cost_the_database_no_more_than_a_month(tmp_path, monkeypatch):
    connect, steps = sqlite3.connect, []

    def counting(*args, **options):
        db = connect(*args, **options)
        db.set_progress_handler(lambda: steps.append(1), 1)
        return db

    def work_for(nights):
        morning = Morning(tmp_path / str(nights), monkeypatch)
        morning.history(nights)
        assert len(morning.logbook.select(Charge)) == 3 * nights
        steps.clear()
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            morning.health("ok")
        return len(steps)

    assert 0 < work_for(3650) <= 1.05 * work_for(31)


@pytest.mark.parametrize("halt", ["auth-failed", "interrupted"])
def test_a_gates_alert_ends_once_no_order_waits_for_it(morning, halt):
    morning.run(halt=halt)
    morning.job("N-1", "skipped", reason=halt)
    raise_alert(morning.workspace, f"night-{halt}", "It stopped.")
    assert morning.night("health").exit_code and (morning.root / "ALERT.md").exists()
    morning.book.clear()
    morning.write_book()
    morning.night("poll")
    assert morning.read().startswith("# OK") and not (morning.root / "ALERT.md").exists()


def test_a_run_answers_the_watchdog_before_its_next_tick(morning):
    heartbeat = morning.workspace.private / "heartbeat"
    heartbeat.touch()
    raise_alert(morning.workspace, "watchdog-stalled", "A night has stopped. 'night run' takes it up.")
    assert morning.commands("critical") == ["night run"]
    heartbeat.unlink()
    morning.health("ok")


def test_a_loops_doubted_iteration_is_named_by_its_date(morning):
    change(morning, morning.job("N-1", date=BEFORE), key="L-01", kind="loop")
    change(
        morning,
        morning.job("N-2", findings=[("protected-write", "critical")]),
        key="L-01",
        kind="loop",
    )
    assert morning.commands("critical") == [f"night drop L-01@{DATE}"]


def test_the_merge_leaves_a_doubted_note_unticked(morning):
    morning.job("N-1")
    morning.job("N-2", landing=None, findings=[("protected-write", "critical")])
    assert morning.commands("critical") == ["night retry N-2", "night merge N-1"]


def test_another_machines_report_is_not_overwritten(morning):
    morning.charter(host="some-other-machine")
    (morning.root / "REPORT.md").write_text("# CRITICAL")
    with pytest.raises(NightError, match="some-other-machine"):
        morning.night("health")
    (morning.root / "ALERT.md").touch()
    morning.night("poll")
    assert (morning.root / "ALERT.md").exists()
    morning.night("resume")
    assert morning.read() == "# CRITICAL"
