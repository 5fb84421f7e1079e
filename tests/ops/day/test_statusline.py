"""`night statusline` and `night top`."""

import json
from datetime import datetime

import pytest
from click.testing import CliRunner

from ops.cli import night
from ops.day import statusline, top
from ops.rehearsal.model import Turn, closing
from pm.day.lines import width
from pm.quota.readings import Reading
from tests.hooks import Talk, day_log, sample
from tests.world import DATE, order, wait_for

NOW = datetime.fromisoformat(f"{DATE}T23:00:00+00:00").timestamp()


def limits(five_hour, seven_day=41):
    return {
        "five_hour": {"used_percentage": five_hour, "resets_at": NOW + 1800},
        "seven_day": {"used_percentage": seven_day, "resets_at": NOW + 3 * 86400},
    }


def test_the_line_has_every_part_and_sheds_them_as_the_terminal_narrows(world, monkeypatch):
    (world.home / "STOP").touch()
    world.git("switch", "-qc", "導出")
    talk = Talk(world, NIGHT_ACCOUNT="work")
    assert talk.shows(rate_limits=limits(91)) == (
        "app (導出) · work · Opus 5.6 · context 11% · 5h 91% until 23:30 · 7d 41% until Sat 23:00"
        " · nights are stopped\n"
    )
    assert talk.shows(rate_limits=limits(91), columns=44) == "app · 5h 91% until 23:30 · needs you\n"
    assert "5h ? · 7d ?" in talk.shows()  # the sample's windows have reset since
    assert talk.shows("statusLine.start") == "app (導出) · work · Opus 5.6 · nights are stopped\n"

    sent = talk.event("statusLine", workspace={"current_dir": str(world.repo)}, rate_limits=limits(12))
    found = json.loads(talk.run("night", "statusline", "--json", sent=sent))
    assert found["windows"]["five_hour"] == {"percent": 12, "resets_at": NOW + 1800}
    assert all(0 < width(statusline.line(found, columns)) <= columns for columns in range(1, 120))


def test_it_prints_one_line_whatever_it_is_given(world):
    talk = Talk(world)
    odd = sample(
        "statusLine",
        session_id="../x",
        model={"display_name": "Op\nus\x1b[2J\ud800"},
        workspace=[],
        cwd="/no\0where",
        context_window={"used_percentage": "11"},
        rate_limits={"five_hour": {"used_percentage": float("nan")}, "seven_day": {"used_percentage": 4}},
    )
    for sent in (b"", b"\xff", b"[1]", odd):
        [line] = talk.run("night", "statusline", sent=sent, COLUMNS="wide").splitlines()
        assert "claude" in line and line.isprintable()
    assert line.endswith("5h ? · 7d 4%")


@pytest.mark.plan
def test_a_new_reading_reaches_its_own_accounts_gate_and_an_old_one_does_not(world, tmp_path):
    world.charter(
        accounts=[{"id": name, "config_dir": str(tmp_path / name), "pool": True} for name in ("a", "b")]
    )
    world.env.pop("CLAUDE_CODE_OAUTH_TOKEN")
    first, second = (Talk(world, CLAUDE_CONFIG_DIR=str(tmp_path / name)) for name in ("a", "b"))
    assert "· a ·" in first.shows(rate_limits=limits(99))
    second.shows(rate_limits=limits(20, 99))

    world.on(DATE, "23:10")
    first.env |= {"NIGHT_NOW": world.env["NIGHT_NOW"]}
    first.shows(rate_limits=limits(99))  # repeated while idle
    first.shows(rate_limits={"seven_day": limits(99)["seven_day"]})  # and without a window that has reset
    stranger = Talk(world, CLAUDE_CONFIG_DIR=str(tmp_path / "a"), CLAUDE_CODE_OAUTH_TOKEN="made-up")
    stranger.shows(rate_limits=limits(1))
    world.orders(order("N-1"))

    assert world.run(exits=None)["status"] == "skipped-quota" and not world.model.requests
    kept = {(each.account, each.percent, each.at, each.source) for each in world.logbook.find(Reading)}
    assert kept == {(*each, NOW, "statusline") for each in (("a", 99), ("a", 41), ("b", 20), ("b", 99))}


def test_top_shows_a_night_and_the_day_beside_it(world):
    talk, resumed, silent = Talk(world), Talk(world), Talk(world)
    talk.start()
    assert talk.run("night", "top", "--short") == ""
    for dollars in (0.5, 2):
        talk.shows(cost={"total_cost_usd": dollars})
        resumed.shows(cost={"total_cost_usd": 10 + dollars})  # ten were spent on another day
    silent.says("Hello")
    silent.send("PermissionRequest.Bash")
    world.orders(order("N-1", check="true"))
    during = []
    works = Turn(
        run="echo one >one", usd=1, when=lambda: during.extend([world.json("top"), world.night("top").stdout])
    )
    world.script("N-1", works, Turn(closing()))
    world.run()
    world.night(
        "loop", "add", "--title", "Lint", "--goal", "Less lint", "--cadence", "weekly", "--check", "true"
    )

    assert [(job["id"], job["repo"]) for job in during[0]["jobs"]] == [("N-1", "app")]
    assert during[1].startswith("Running\n  N-1  app  ")
    wait_for(lambda: "1 to merge" in talk.shows(cost={"total_cost_usd": 2}), 20)  # renewed in the background
    shown = world.json("top")
    assert [each["state"] for each in shown["conversations"]] == ["idle", "asking"] and not shown["jobs"]
    assert [each["title"] for each in shown["loops"]] == ["Lint"]
    assert [(each["kind"], each["command"]) for each in shown["waiting"]] == [("merge", "night merge N-1")]
    assert shown["cost_today"]["conversations_usd"] == 3.5
    assert shown["cost_today"]["nights_usd"] == pytest.approx(1, abs=0.01)
    page = world.night("top").stdout
    assert "night merge N-1" in page and "The cost of 1 conversation is not known" in page
    band = talk.run("night", "top", "--short")
    assert band.endswith("2 conversations · asking in app · at least $4.50 today · 1 to merge\n")
    assert talk.run("night", "top", "--short", NIGHT_UNATTENDED="1") == "" and not day_log()


def test_a_workspace_that_cannot_be_read_is_not_shown_as_quiet(world):
    (world.home / ".night/logbook.sqlite").mkdir(parents=True)
    talk = Talk(world)
    assert talk.shows().endswith("the workspace cannot be read\n")
    assert talk.run("night", "top", "--short") == "the workspace cannot be read\n"


@pytest.mark.parametrize(("flags", "exit_code"), [("-f", 0), ("", 1), ("--json", 1), ("-f --json", 1)])
def test_ctrl_c_in_the_middle_of_a_view_is_a_success_only_when_following(
    world, monkeypatch, flags, exit_code
):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(top, "view", interrupted)
    assert CliRunner().invoke(night, f"top {flags}").exit_code == exit_code


@pytest.mark.slow
def test_top_redraws_on_a_terminal_until_ctrl_c(world, tmux):
    # The shell tells the exit code, since tmux sometimes loses a dead pane's.
    terminal = tmux.start("sh", "-c", 'trap : INT; night top -f; echo "exit code $?"; read line')
    terminal.shows("Conversations: none")
    Talk(world).start()
    terminal.shows("idle")
    assert terminal.tmux("capture-pane", "-p", "-t", terminal.name).count("Today:") <= 1
    terminal.press("C-c")
    terminal.shows("exit code 0")
