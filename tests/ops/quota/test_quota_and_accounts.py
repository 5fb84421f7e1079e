"""`night quota`, `night accounts`, and what `night tonight` makes of them. No model is asked."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ops.cli import night as night_command
from pm.errors import NightError
from pm.quota.readings import Reading
from tests.world import order

pytestmark = pytest.mark.plan

SAMPLES = Path(__file__).with_name("samples")
FIVE_HOURS, WEEK = "2026-12-25T07:00:00Z", "2026-12-28T09:00:00Z"
UNKNOWN = (None, None)


@pytest.fixture
def night(world):
    """The command in this process, which saves a start-up each time."""
    world.on("2026-12-25", "04:01")

    def run(*args):
        result = CliRunner().invoke(night_command, args, env=world.env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in args else result.stdout

    return run


def cache(world, number):
    file = Path(world.env["CLAUDE_CONFIG_DIR"], ".claude.json")
    return shutil.copy(next(SAMPLES.glob(f"{number}-*")), file)


def windows(listing):
    return {name: (w["percent"], w["resets_at"]) for name, w in listing["accounts"][0]["windows"].items()}


def stand_in(world, tmp_path, script):
    """What this machine lacks: a CLI that can reach its maker."""
    (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "claude").chmod(0o755)
    world.env["CLAUDE_BIN"] = str(tmp_path / "claude")


@pytest.mark.parametrize(
    ("number", "five_hour", "week", "models"),
    [
        (1, (22, FIVE_HOURS), (46, WEEK), {"opus": (63, WEEK), "sonnet": (8, WEEK)}),
        (2, (31, FIVE_HOURS), (52, WEEK), {"fable": (84, WEEK)}),
        (3, (0, None), (1, WEEK), {"fable": (0, None)}),
        (4, (100, FIVE_HOURS), (77, WEEK), {}),
        (5, UNKNOWN, UNKNOWN, {}),
    ],
)
def test_each_shape_of_the_cache_is_read(world, number, five_hour, week, models):
    world.on("2026-12-25", "04:01")
    cache(world, number)
    scoped = {f"seven_day:{model}": window for model, window in models.items()}
    assert windows(world.json("quota")) == {"five_hour": five_hour, "seven_day": week, **scoped}


def test_a_reading_shows_its_age_expires_at_its_reset_and_is_kept_once(world, night):
    cache(world, 1)
    shown = night("quota")
    assert "█████░░░░░░░░░░░░░░░  22% used  resets Fri 25 Dec" in shown and "read 1m 00s ago" in shown
    world.on("2026-12-25", "07:00")
    assert [w[0] for w in windows(night("quota", "--json")).values()][:2] == [None, 46]
    world.on("2026-12-25", "16:01")
    assert set(windows(night("quota", "--json")).values()) == {UNKNOWN}
    assert "unknown: it was read 12h 01m ago" in night("quota")
    assert not world.logbook.select(Reading)
    world.run(), world.run()
    assert len(world.logbook.select(Reading)) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("000000000001", "000000000002", 1),  # another account has logged in
        lambda text: text[:200],
        lambda text: text.replace("1798171200000", "1798271200000"),  # from the future
        lambda text: "[]",
        lambda text: re.sub(r"\b\d+\.0\b", "NaN", text),
    ],
)
def test_a_cache_that_cannot_be_trusted_is_unknown(world, night, change):
    file = cache(world, 1)
    file.write_text(change(file.read_text()))
    assert set(windows(night("quota", "--json")).values()) == {UNKNOWN}


def test_a_full_window_with_overage_on_gets_not_even_a_canary(world, night):
    cache(world, 4)
    world.orders(order("N-1"))
    world.charter(five_hour_max_percent=100)
    assert world.run()["status"] == "skipped-quota" and not world.model.requests
    world.charter(allow_overage="yes")
    assert night("tonight", "--json")["jobs"]
    world.charter(billing="api", allow_overage="no", plan_percent_per_night=0, fresh_by="09:00")
    assert night("tonight", "--json")["jobs"] and "billing: api" in night("quota")


def test_tonight_gives_the_reason_for_each_job_that_no_account_can_take(world, night):
    cache(world, 2)  # one model's own week is past the floor
    accounts = [{"id": "own", "pool": True}, {"id": "new", "config_dir": "~/new"}]
    repos = {"app": world.app, "theirs": world.app | {"path": str(world.home / "theirs"), "client": "acme"}}
    shutil.copytree(world.repo, world.home / "theirs")
    world.charter(accounts=accounts, repos=repos, fallback_agent="codex", night_orders_per_night=2)
    world.orders(
        order("N-1", repo="app", model="claude-fable-5", network="docs.example.com"),
        order("N-2", repo="app", account="new"),
        order("N-3", repo="theirs"),
        order("N-4", repo="theirs", account="own"),
        order("N-5", repo="app", model="claude-fable-5"),
        order("N-6", repo="app"),
    )

    forecast = night("tonight", "--json")

    assert [(job["id"], job["account"]) for job in forecast["jobs"]] == [("N-5", "codex"), ("N-6", "own")]
    skipped = {skip["id"]: f"{skip['reason']}: {skip['detail']}" for skip in forecast["skipped"]}
    assert skipped["N-1"].startswith("skipped-quota") and "It cannot fall back: Codex" in skipped["N-1"]
    assert skipped["N-2"].startswith("account: Its Account, new, may not pay")
    assert "Give one `client: acme`" in skipped["N-3"] and "may not pay" in skipped["N-4"]


def test_another_machines_book_is_held(world, night):
    world.orders(order("N-1"))
    world.charter(host="some-other-machine")
    assert "some-other-machine" in night("tonight", "--json")["held"]
    assert world.run()["status"] == "paused" and not world.model.requests


def test_the_poller_asks_for_usage_only_when_a_night_is_near(world, night, tmp_path):
    week = {"kind": "weekly_all", "percent": 85, "resets_at": WEEK}
    report = json.dumps({"type": "assistant", "usage_report": {"rate_limits": {"limits": [week]}}})
    stand_in(world, tmp_path, f"echo \"$2\" >> {tmp_path}/asked; echo '{report}'")
    world.charter(hours="22:00-07:00", keep_awake="no")
    world.orders(order("N-1"))
    for file in (world.home / "pm").iterdir():
        os.utime(file, (0, 0))
    cache(world, 1)

    world.on("2026-12-25", "15:00")
    night("poll")
    assert not (tmp_path / "asked").exists() and world.logbook.select(Reading)
    world.on("2026-12-25", "21:30")
    night("poll")
    world.on("2026-12-25", "21:40")
    night("poll")
    assert windows(night("quota", "--refresh", "--json"))["seven_day"] == (85, WEEK)
    assert (tmp_path / "asked").read_text() == "/usage\n"


def test_an_estimate_is_calibrating_then_the_charters_then_measured(world, night):
    assert "Not known yet" in night("quota", "estimate", "--usd", "10")
    world.charter(plan_weekly_usd_equivalent=200)
    assert "about 5.0% of the week" in night("quota", "estimate", "--usd", "$10")
    runs = [("sonnet", 1)] * 6 + [("claude-opus-5-5", 3)] * 5
    percent = 0
    for at, (model, points) in enumerate(runs):
        percent += points
        heard = {"account": "claude", "name": "seven_day", "resets_at": 9e9, "source": "run", "usd": 2}
        world.logbook.save(Reading(percent=percent, at=at, model=model, **heard))
        basis = night("quota", "estimate", "--usd", "10", "--json")["basis"]
        assert basis == ("measured" if at >= 5 else "charter")
    assert night("quota", "estimate", "--usd", "10", "--json")["percent"] == 10
    assert night("quota", "estimate", "--usd", "10", "--model", "Opus", "--json")["percent"] == 15
    assert "Write dollars" in world.night("quota", "estimate", "--usd", "nan", exits=2).stderr


@pytest.mark.parametrize(
    "accounts",
    [
        "",
        "accounts:\n",
        "accounts:\n- id: claude  # mine\n  pool: yes\n",
        "accounts: [{id: claude, pool: yes}]\n",
    ],
)
def test_adding_an_account_keeps_every_byte_and_whoever_paid_before(world, night, accounts):
    file = world.home / "pm/CHARTER.md"
    before = f"\ufeff---\n# Mine.\n{accounts}model:   opus\n---\nBe brief.".replace("\n", "\r\n").encode()
    file.write_bytes(before)

    assert "pays for nothing" in night("accounts", "add", "new")
    night("accounts", "add", "acme", "--client", "Acme: West", "--token-file", "~/token")

    after = iter(file.read_bytes().splitlines())
    assert all(line in after for line in before.splitlines()) and b"\n" not in file.read_bytes().replace(
        b"\r\n", b""
    )
    listed = [(a["id"], a["pool"], a["client"], a["state"]) for a in night("accounts", "--json")["accounts"]]
    assert listed == [
        ("claude", True, None, "ready"),
        ("new", False, None, "unassigned"),
        ("acme", False, "Acme: West", "ready"),
    ]
    assert "acme     claude  client Acme: West  unknown   ready" in night("accounts")


def test_an_account_that_would_be_a_mistake_changes_nothing(world, night):
    night("accounts", "add", "work", "--config-dir", "~/work/")
    before = world.read("pm/CHARTER.md")
    for args, message in [
        (["Work"], "already an account"),
        (["twin", "--config-dir", "~/work/"], "the login of work"),
        (["both", "--pool", "--client", "acme"], "not both"),
        (["../up"], "cannot be an account's id"),
    ]:
        with pytest.raises(NightError, match=message):
            night("accounts", "add", *args)
    assert world.read("pm/CHARTER.md") == before


def test_login_is_the_clis_own_in_the_directory_as_written(world, night, tmp_path, home):
    stand_in(world, tmp_path, 'echo "$* $CLAUDE_CONFIG_DIR ${CLAUDE_CODE_OAUTH_TOKEN:-alone}"; exit 3')
    night("accounts", "add", "work", "--config-dir", "~/work/")
    assert world.night("accounts", "login", "work", exits=3).stdout == f"auth login {home}/work/ alone\n"
