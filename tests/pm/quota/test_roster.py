"""Who pays, and when nobody may."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops.spending.assigning import assign, no_account
from pm.book.schema import Account, Charter, Order, Repo
from pm.job import Attempt, Interrupted, Job, Reason
from pm.quota.calibration import pairs
from pm.quota.holds import Hold
from pm.quota.readings import Reading, points_taken
from pm.quota.roster import NoAccount, Roster
from pm.tasks import Task

NOW = datetime(2027, 3, 10, 23).astimezone()
POOL = tuple(Account(id=name, pool=True) for name in "abc")


def later(hours):
    return (NOW + timedelta(hours=hours)).timestamp()


def reading(name, percent, resets_in=4, **more):
    fields = {"account": "a", "at": later(0), "source": "run"} | more
    return Reading(name=name, percent=percent, resets_at=later(resets_in), **fields)


def roster(readings=None, holds=(), **dials):
    by_name = {account: {r.name: r for r in own} for account, own in (readings or {}).items()}
    return Roster(Charter(accounts=POOL, **dials), NOW, by_name, holds)


def task(client="", pin="", review=False):
    order = Order(key="N-1", title="", file=Path(), line=1, account=pin, review=review)
    return Task(id="N-1", title="", order=order, repo=Repo(name="app", path=Path(), client=client))


def refusal(account, hours=2):
    return Hold(account=account, reason="limit", why="refused.", until=later(hours))


@pytest.mark.parametrize(
    ("window", "percent", "holds_a_start", "stops_a_job"),
    [
        ("seven_day", 80, False, False),
        ("seven_day", 80.5, True, True),
        ("five_hour", 90, False, False),
        ("five_hour", 91, True, False),
        ("five_hour", 100, True, True),
        ("seven_day:opus", 99, False, False),
        ("seven_day:sonnet", 81, True, True),
    ],
)
def test_the_floor_and_the_five_hours(window, percent, holds_a_start, stops_a_job):
    now = roster({"a": [reading(window, percent)]})
    hold = now.hold("a", "claude-sonnet-5")
    assert (hold and hold.until) == (later(4) if holds_a_start else None)
    assert bool(now.hold("a", "claude-sonnet-5", starting=False)) == stops_a_job
    assert not replace(now, now=NOW + timedelta(hours=4)).hold("a", "claude-sonnet-5")


def test_fresh_by_lets_an_open_window_be_used_and_opens_no_other():
    assert not roster(fresh_by=time(4)).hold("a", "")
    assert roster(fresh_by=time(3, 59)).hold("a", "").until == later(5) - 60
    open_window = roster({"a": [reading("five_hour", 10, resets_in=1)]}, fresh_by=time(3))
    assert not open_window.hold("a", "")
    assert replace(open_window, now=NOW + timedelta(minutes=59.5)).hold("a", "", starting=False)
    assert not replace(open_window, now=NOW + timedelta(hours=4)).hold("a", "")


def test_a_nights_points_leave_out_the_persons_own_use_and_span_a_reset():
    heard = [
        (40, 4, "canary"),
        (43, 4, "run"),
        (42, 4, "run"),
        (44, 4, "run"),
        (50, 4, "canary"),
        (2, 172, "run"),
    ]
    assert points_taken(reading("seven_day", n, hours, source=source) for n, hours, source in heard) == 6
    capped = roster(plan_percent_per_night=6)
    assert not replace(capped, points_tonight={"a": 5}).hold("a", "")
    assert replace(capped, points_tonight={"a": 6}).hold("a", "", starting=False).until == later(13)


def test_a_pair_spans_runs_too_small_to_move_the_week_but_not_the_persons_use_or_a_reset():
    heard = [(10, 4, 0), (10, 4, 1), (11, 4, None), (12, 4, 3), (30, 4, 0), (31, 4, 1), (35, 172, 1)]
    found = pairs(reading("seven_day", n, hours, usd=usd) for n, hours, usd in heard)
    assert [pair.points_per_usd for pair in found] == [0.5, 1]


def test_most_headroom_wins_a_near_reset_is_free_and_unknown_is_last():
    def winner(**readings):
        return roster(readings).choose("claude", None, "").id

    tight = [reading("five_hour", 80), reading("seven_day", 10)]
    assert winner(b=tight) == "b"
    assert winner(b=tight, c=[reading("five_hour", 10), reading("seven_day", 70)]) == "c"
    assert winner(b=[reading("five_hour", 80, resets_in=0.5)], c=[reading("five_hour", 10)]) == "b"


def test_a_job_sticks_to_its_account_and_leaves_a_limited_one_only_by_failover():
    readings = {"a": [reading("seven_day", 70)], "c": [reading("seven_day", 1)]}
    assert roster(readings, failover="auto").choose("claude", task(), "", last="a").id == "a"
    with pytest.raises(NoAccount, match="a waits until") as waits:
        roster(readings, [refusal("a")]).choose("claude", task(), "", last="a")
    assert waits.value.until == later(2)
    limited = roster(readings, [refusal("a")], failover="auto")
    assert (
        replace(limited, switches=[later(-5), later(-1), later(0)]).choose("claude", task(), "", last="a").id
        == "c"
    )
    with pytest.raises(NoAccount, match="3 failovers"):
        replace(limited, switches=[later(-4.9), later(-1), later(0)]).choose("claude", task(), "", last="a")


def test_work_only_waits_while_any_candidate_will_reset():
    benched = [Hold(account=name, reason="auth", why="Log in.") for name in "abc"]
    for holds, reason in ((benched, "auth"), ([*benched[1:], refusal("a")], "limit")):
        with pytest.raises(NoAccount) as none:
            roster(holds=holds).choose("claude", None, "")
        assert none.value.reason == reason


def test_nothing_follows_the_command_that_logs_an_account_in():
    logged_out = Hold(
        account="a", reason="auth", why="Its login was refused.", login="night accounts login a"
    )
    said = str(NoAccount([logged_out, refusal("b")], "It cannot fall back."))
    assert said == f"{refusal('b')} It cannot fall back. {logged_out}"
    assert said.endswith("night accounts login a")
    assert Interrupted(Reason.AUTH, said).detail == said
    assert Interrupted(Reason.LIMIT, "It was refused.").detail == "It was refused. It goes on in a later run."


def test_finished_work_waits_for_an_account_only_if_it_is_to_be_reviewed():
    finished = [Attempt(records="", agent="claude", account="a", model="", ending="completed")]
    job = Job(date="", key="N-1", parent="", title="", repo="app", outcome="interrupted", attempts=finished)
    full = roster(holds=[refusal(name) for name in "abc"])
    assert not no_account(full, task(), job)
    assert no_account(full, task(review=True), job).until == later(2)
    pinned = no_account(roster(judge_agent="codex"), task(pin="a", review=True), None)
    assert "Nobody could review it" in str(pinned)


IDS = st.sampled_from("abcd")
AGENTS = st.sampled_from(["claude", "codex"])
CLIENTS = st.sampled_from(["", "acme", "bolt"])
USES = st.sampled_from([{"pool": True}, {"pool": True}, {"client": "acme"}, {"client": "bolt"}, {}])
EVENTS = st.one_of(
    st.tuples(st.just("limit"), st.none()),
    st.tuples(st.just("bench"), IDS),
    st.tuples(st.just("pin"), st.just("") | IDS),
    st.tuples(st.just("client"), CLIENTS),
    st.tuples(st.just("wait"), st.integers(1, 6)),
    st.tuples(st.just("new job"), st.none()),
)


@settings(max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.tuples(AGENTS, USES), min_size=4, max_size=4),
    CLIENTS,
    st.booleans(),
    st.lists(EVENTS, min_size=4),
)
def test_no_limits_pins_or_failovers_put_a_job_outside_its_candidates(uses, client, failover, events):
    accounts = tuple(
        Account(id=name, agent=agent, **use) for name, (agent, use) in zip("abcd", uses, strict=True)
    )
    charter = Charter(accounts=accounts, failover="auto" if failover else "off", fallback_agent="codex")
    now, pin, attempts = Roster(charter, NOW), "", []
    for event, value in events:
        if event == "limit" and attempts:
            hours = (now.now - NOW) / timedelta(hours=1) + 2
            now = replace(now, holds=[*now.holds, refusal(attempts[-1].account, hours)])
        elif event == "bench":
            now = replace(now, holds=[*now.holds, Hold(account=value, reason="auth", why="")])
        elif event == "wait":
            now = replace(now, now=now.now + timedelta(hours=value))
        pin, client = value if event == "pin" else pin, value if event == "client" else client
        attempts = [] if event == "new job" else attempts
        job = Job(date="", key="N-1", parent="", title="", repo="app", outcome="running", attempts=attempts)
        try:
            payer = assign(now, task(client, pin), job).account
        except NoAccount:
            continue
        assert payer.client == client and (payer.pool or client) and pin in ("", payer.id)
        assert payer in accounts or all(account.agent != payer.agent for account in accounts)
        assert not any(h.account == payer.id and (h.until or 9e9) > now.now.timestamp() for h in now.holds)
        attempts.append(Attempt(records="", agent=payer.agent, account=payer.id, model="", ending="limit"))
