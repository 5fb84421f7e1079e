"""Whole nights, with a plan's windows scripted."""

from datetime import date, datetime, timedelta

import pytest

from ops.agents.protocol import QuotaWindow
from ops.rehearsal.model import Turn, closing
from pm.records import Charge, Run
from tests.world import make_repo, order

pytestmark = pytest.mark.plan

CANARY = "one word"
# Claude Code drops a window that has reset by the real clock, so these nights lie ahead of it.
DATE, MORNING, WEEKS_END = (date.today() + timedelta(days) for days in (7, 8, 12))
BRANCH, SOON, NEXT_WEEK = f"night/{DATE}", f"{MORNING}T02:00:00Z", f"{WEEKS_END}T09:00:00Z"


@pytest.fixture(autouse=True)
def next_week(world):
    world.on(DATE)


def used(five_hour=10, week=10):
    soon, next_week = (datetime.fromisoformat(reset).timestamp() for reset in (SOON, NEXT_WEEK))
    return [QuotaWindow("five_hour", five_hour, soon), QuotaWindow("seven_day", week, next_week)]


def logins(world, tmp_path, **accounts):
    """Accounts whose made-up token is their id."""
    for name, dials in accounts.items():
        (tmp_path / name).write_text(name)
        dials["token_file"] = str(tmp_path / name)
    world.charter(accounts=[{"id": name, **dials} for name, dials in accounts.items()])


def payers(world, match):
    return list(dict.fromkeys(heard.login for heard in world.model.requests if match in heard.opening))


def fates(night):
    return {key: (job["outcome"], job["reason"]) for key, job in night["jobs"].items()}


def test_a_limit_pauses_a_job_and_the_poller_goes_on_after_the_reset(world, tmp_path):
    world.charter(attempts=1, keep_awake="no")
    logins(world, tmp_path, own={"pool": True})  # a token, which the poller never asks for its usage
    world.orders(order("N-1", check="test -f one && test -f two"))
    world.script("N-1", Turn(run="touch one"), Turn(limit=True, windows=used(five_hour=100)))

    night = world.run()

    assert night["status"] == "skipped-quota" and fates(night) == {"N-1": ("interrupted", "limit")}
    assert f"{MORNING:%a %d %b} 02:00" in night["detail"] and not (world.home / "ALERT.md").exists()
    assert "one" in world.files(f"{BRANCH}-N-1")
    assert "The quota of own was unknown" in world.read(f"pm/nights/{DATE}.md")
    world.on(MORNING, "01:50")
    assert f"resets {MORNING:%a} 02:00" in world.json("poll")["waiting"]["night"]

    world.on(MORNING, "02:01")
    world.does("N-1", "touch two")
    assert world.json("poll")["status"] == "ok"
    assert {"one", "two"} <= set(world.files(BRANCH))
    assert len({heard.session for heard in world.model.requests if "# Job" in heard.opening}) == 1


def test_the_canarys_reading_closes_the_gate_and_the_next_run_asks_nothing(world):
    world.orders(order("N-1"))
    world.model.script(CANARY, Turn("Ready.", windows=used(five_hour=91)))

    for _ in range(2):
        night = world.run()
        assert night["status"] == "skipped-quota" and "five_hour_max_percent" in night["detail"]
        assert fates(night) == {"N-1": ("skipped", "skipped-quota")} and len(world.model.requests) == 1
    assert "five_hour_max_percent" in world.json("tonight")["held"]

    world.charter(hours="03:00-07:00", plan_weekly_usd_equivalent=102)  # by then it will have reset
    forecast = world.night("tonight")
    assert "1 job" in forecast.stdout and "about 5.0% of the plan's week" in forecast.stdout
    assert f"claude waits until {MORNING:%a %d %b} 02:00" in forecast.stderr


def test_a_crossed_floor_and_overage_stop_their_own_accounts_jobs_and_no_other(world, tmp_path):
    clients = {name: {"path": str(make_repo(tmp_path / name)), "client": name} for name in ("acme", "bolt")}
    world.charter(repos={"app": world.app} | clients, parallel=1)
    logins(world, tmp_path, own={"pool": True}, a={"client": "acme"}, b={"client": "bolt"}, new={})
    world.orders(
        order("A-1", repo="acme"),
        order("A-2", repo="acme"),
        order("B-1", repo="bolt"),
        order("N-1", repo="app"),
    )
    world.script(
        "A-1", Turn(run="touch kept", windows=used(week=80)), Turn(run="sleep 60", windows=used(week=81))
    )
    world.script("B-1", Turn(run="sleep 60", overage=True, windows=used(five_hour=100)))
    world.does("N-1", "touch made")

    night = world.run()

    assert night["status"] == "skipped-quota"
    assert fates(night) == {
        "A-1": ("interrupted", "quota"),
        "A-2": ("skipped", "skipped-quota"),
        "B-1": ("interrupted", "overage"),
        "N-1": ("unchecked", None),
    }
    assert [payers(world, f"# Job {key}") for key in ("A-1", "B-1", "N-1")] == [["a"], ["b"], ["own"]]
    assert sorted(payers(world, CANARY)) == ["a", "b", "own"] and len(world.prompts("B-1")) == 1
    assert night["jobs"]["A-1"]["attempts"] == 0 and night["jobs"]["A-1"]["branch"] == f"{BRANCH}-A-1"
    report = world.read(f"pm/nights/{DATE}.md")
    assert "plan_floor_percent" in report and "A response on b was billed as paid overage" in report
    assert [charge.account for charge in world.logbook.select(Charge) if charge.billed] == ["b"]


@pytest.mark.slow
def test_a_bad_login_is_benched_and_a_limited_job_fails_over_with_its_conversation(world, tmp_path):
    logins(world, tmp_path, bad={"pool": True}, second={"pool": True}, first={"pool": True})
    world.charter(failover="auto", attempts=1)
    world.orders(order("N-1", check="test -f one && test -f two"))
    refusals = [Turn(status=401, login="bad")] * 2
    readings = [Turn("Ready.", windows=used(week=n), login=who) for who, n in (("first", 20), ("second", 60))]
    world.model.script(CANARY, *refusals, *readings)
    world.script("N-1", Turn(run="touch one"), Turn(limit=True, windows=used(five_hour=100)))
    world.does("N-1", "touch two")

    night = world.run()

    assert night["status"] == "ok" and fates(night) == {"N-1": ("done", None)}
    assert payers(world, "# Job") == ["first", "second"] and "touch one" in str(world.model.requests[-1].body)
    report = world.read(f"pm/nights/{DATE}.md")
    assert "N-1 failed over from first to second" in report and "bad is benched" in report
    states = {account["id"]: account["state"] for account in world.json("accounts")["accounts"]}
    assert states == {"bad": "benched", "first": "held", "second": "ready"}

    logins(world, tmp_path, bad={"pool": True})
    world.charter(paused="yes")
    world.night("stop")
    world.night("stage", "canary", "--standalone")
    assert world.json("accounts")["accounts"][0]["state"] == "ready" and len(world.logbook.select(Run)) == 1


@pytest.mark.slow
def test_a_night_on_codex(world):
    world.charter(agent="codex", model="gpt-5", fallback_agent="claude")
    world.orders(order("N-1", check="test -f one"), order("N-2"), order("N-3", network="docs.example.com"))
    world.charter(parallel=1)
    world.script(
        "N-1",
        Turn(run="touch one", usd=0.5, windows=used(50, 30)),
        Turn(closing(), windows=used(95, 33)),
    )
    world.does("N-2", "touch two")

    night = world.run()

    assert night["status"] == "ok" and world.landed(BRANCH) == ["N-1", "N-2"]
    assert fates(night)["N-1"] == ("done", None) and fates(night)["N-3"] == ("skipped", "agent")
    assert night["jobs"]["N-1"]["cost_usd"] == pytest.approx(0.5, abs=0.01)
    attempts = world.logbook.select(Charge, "job != ''")
    assert [(c.agent, c.basis) for c in attempts] == [("codex", "estimated"), ("claude", "reported")]
    report = world.read(f"pm/nights/{DATE}.md")
    assert "estimated from tokens" in report and "N-2 fell back on claude" in report
    codex = next(account for account in world.json("quota")["accounts"] if account["id"] == "codex")
    windows = {name: (window["percent"], window["resets_at"]) for name, window in codex["windows"].items()}
    assert windows == {"five_hour": (95, SOON), "seven_day": (33, NEXT_WEEK)}


def test_a_missing_cli_fails_the_night_only_after_the_other_agents_jobs_have_had_their_points(world):
    world.charter(plan_percent_per_night=5, parallel=1)
    world.orders(order("N-1", agent="codex"), order("N-2"), order("N-3"))
    world.model.script(CANARY, Turn("Ready.", windows=used(week=10)))
    world.script("N-2", Turn(run="true", windows=used(week=14)), Turn(run="sleep 60", windows=used(week=15)))

    night = world.run(exits=1, CODEX_BIN="/nowhere/codex")

    assert night["status"] == "auth-failed" and "CODEX_BIN" in night["detail"]
    assert fates(night) == {
        "N-1": ("skipped", "auth-failed"),
        "N-2": ("interrupted", "quota"),
        "N-3": ("skipped", "skipped-quota"),
    }
    assert "tonight took 5% of its week" in world.read(f"pm/nights/{DATE}.md")
    world.on(MORNING)
    world.charter(fresh_by="03:00")
    assert "fresh_by" in world.skipped()["N-2"]["detail"]
