"""`night day`: the choice of an account, the notice near a limit, and the move to another account."""

import json
import os
import re
import time
from pathlib import Path

import pytest

from ops.agents.protocol import QuotaWindow
from ops.day import conversations, store
from ops.rehearsal.model import Turn
from pm.places import day_path
from pm.quota.readings import Reading
from tests.models import all_said
from tests.terminal import past_the_dialogs
from tests.world import fingerprint, make_repo

pytestmark = pytest.mark.plan

ID = "4495e7c3-1156-425b-bce6-cb9deb4c2d19"
# Says how it was started.
ECHO = """#!/bin/sh
[ "$1" = --version ] && { echo "2.1.300 (Claude Code)"; exit; }
pwd; env; printf '%s\\n' "$@"; exit 7
"""


@pytest.fixture
def folders(world, tmp_path, monkeypatch):
    """Two accounts of the pool, of which `two` has more room, and a client's with the most."""
    del world.env["NIGHT_NOW"]
    folders = {name: tmp_path / name for name in ("one", "two", "acme")}
    accounts = []
    for (name, folder), used in zip(folders.items(), (60, 10, 0), strict=True):
        folder.mkdir()
        pays = {"client": "acme"} if name == "acme" else {"pool": True}
        accounts.append({"id": name, "config_dir": str(folder), **pays})
        now = time.time()
        world.logbook.save(
            Reading(account=name, name="five_hour", percent=used, resets_at=now + 9000, at=now, source="run")
        )
    world.charter(accounts=accounts)
    monkeypatch.chdir(world.repo)
    return folders


@pytest.fixture
def echo(world, tmp_path):
    (tmp_path / "claude").write_text(ECHO)
    (tmp_path / "claude").chmod(0o755)
    world.env["CLAUDE_BIN"] = str(tmp_path / "claude")


def test_it_starts_on_the_roomiest_account_that_may_pay_and_on_no_key(world, folders, echo):
    started = world.night("day", "--", "install", "-p", exits=7, ANTHROPIC_API_KEY="made-up", EDITOR="ed")

    folder, *lines = started.stdout.splitlines()
    assert folder == str(world.repo) and lines[-2:] == ["install", "-p"]
    assert {f"CLAUDE_CONFIG_DIR={folders['two']}", "EDITOR=ed", f"--plugin-dir={day_path('plugin')}"} < set(
        lines
    )
    assert "made-up" not in started.stdout and "permission" not in started.stdout
    assert "ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN" in started.stderr and "out of date" in started.stderr
    assert "acme may not pay for app" in world.night("day", "--account=acme", exits=None).stderr


def test_a_clients_work_is_paid_by_the_client_alone_in_any_of_its_worktrees(
    world, folders, tmp_path, monkeypatch
):
    world.charter(app={"client": "Acme"})
    world.git("worktree", "add", "-q", tmp_path / "tree")
    for folder, paying in ((tmp_path / "tree", ["acme"]), (make_repo(tmp_path / "other"), ["two", "one"])):
        monkeypatch.chdir(folder)
        assert [account["id"] for account in world.json("day")["accounts"]] == paying


def test_a_resume_gets_the_latest_transcript_unless_the_conversation_is_open(world, folders, echo):
    transcript = f"projects/{re.sub(r'[^a-zA-Z0-9]', '-', str(world.repo))}/{ID}.jsonl"

    def resumed(*args):
        for name, text in (("two", "1\n"), ("one", "1\n2\n"), ("acme", "a client's\n")):
            (file := folders[name] / transcript).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            os.utime(file, (len(text), len(text)))
        world.night("day", "--", *args, exits=7)
        return (folders["two"] / transcript).read_text()

    assert resumed("--resume", ID) == resumed("-c") == "1\n2\n"

    with conversations.changing(ID) as conversation:
        conversation.pid, conversation.pid_seen = os.getpid(), time.time()
    assert "open in another terminal" in world.night("day", "--", "--resume", ID, exits=None).stderr
    assert resumed("--resume", ID, "--fork-session") == "1\n2\n"


@pytest.mark.parametrize(
    "written",
    [
        None,
        "{}",
        '\ufeff{\r\n\t"env": {"statusLine": "é"},\r\n\t"allow": ["a", "b"]\r\n}',
        '{ "statusLine" : {\n "type":"command", "command":"mine"}, "model": "opus"}\n',
    ],
)
def test_install_shows_the_change_first_and_uninstall_puts_every_byte_back(world, folders, written):
    file = folders["one"] / "settings.json"
    if written:
        file.write_bytes(written.encode())
    before = fingerprint(folders["one"])
    shown = world.night("day", "install", exits=None)
    assert shown.returncode and "night statusline" in shown.stdout and fingerprint(folders["one"]) == before
    if "mine" in (written or ""):
        assert "keeps its own" in world.night("day", "install", "--yes").stdout
        assert file.read_bytes() == written.encode()

    world.night("day", "install", "--yes", "--replace-statusline")
    assert json.loads(file.read_bytes())["statusLine"]["command"] == "night statusline"
    assert all((each / "skills/night-orders/skills/handover/SKILL.md").exists() for each in folders.values())

    world.charter(accounts=[])
    world.night("day", "uninstall", "--yes")
    assert fingerprint(folders["one"]) == before and not any(folders["acme"].iterdir())


def test_doctor_notices_drift_and_broken_settings_are_left_alone(world, folders):
    def drift():
        lines = world.json("doctor", "--no-login", "--no-trial", exits=None)["checks"]
        return [line["message"] for line in lines if line["check"] == "day" and line["status"] != "ok"]

    (folders["acme"] / "settings.json").write_text('{"model": ')
    assert "not valid JSON at line 1" in world.night("day", "install", "--yes", exits=None).stderr
    assert not any(folders["one"].iterdir())
    (folders["acme"] / "settings.json").write_text('{"enabledPlugins": {"night-orders@night-orders": true}}')
    assert "from a marketplace" in world.night("day", "install", "--yes").stdout
    assert not (folders["acme"] / "skills").exists()
    (folders["one"] / "skills/night-orders").unlink()
    (folders["two"] / "settings.json").write_text("{}")
    Path(day_path("plugin", "skills/pm/SKILL.md")).write_text("An older one.")

    old, link, line = drift()
    assert (
        "not this release's" in old and "one lacks the plugin" in link and "no longer has the status" in line
    )
    world.night("day", "install", "--yes")
    assert not drift()


@pytest.mark.slow
def test_a_conversation_moves_between_two_accounts_under_one_id(world, folders, tmux, tmp_path):
    for name, account in zip(folders, world.dials["accounts"], strict=True):
        past_the_dialogs(folders[name], world.repo)
        (tmp_path / f"{name}.token").write_text(f"made-up-{name}\n")
        account["token_file"] = str(tmp_path / f"{name}.token")
    world.charter()

    def used(percent):
        return [QuotaWindow("five_hour", percent, time.time() + 9000)]

    world.model.converse("First", Turn("Answer one.", windows=used(91)))
    world.model.converse("Second", Turn("Answer two.", windows=used(92)))
    world.model.converse("Third", Turn("Answer three.", windows=used(93)))
    world.model.converse("Fourth", Turn("Answer four.", windows=used(11)))
    script = 'was=$(stty -g); night day -- --permission-mode=acceptEdits First; echo "exit $?"; '
    day = tmux.start("sh", "-c", script + '[ "$was" = "$(stty -g)" ] && echo same modes; sleep 99')
    day.shows("1 two 90% left 2 one 40% left Account")
    day.press("one", "Enter")
    day.shows("Answer one.")
    first = day.waits_until(lambda: (known := day.conversation) and known.notice and known)
    day.type("Second")
    day.shows("Answer two.")
    day.waits_until(lambda: day.conversation.limits["five_hour"]["percent"] == 92)
    assert day.screen().count("five-hour window of one is") == 1  # and with `failover` off, it stays
    assert f"{first.id} is open in another terminal" in world.night("day", "--", "-c", exits=None).stderr

    day.press("BTab")
    day.shows("plan mode on")
    world.charter(failover="auto")
    day.type("Third")
    second = day.waits_until(lambda: (known := day.conversation) and known.account == "two" and known)
    day.shows("Moved from one to two.")
    day.shows("plan mode on")
    day.type("Fourth")
    day.shows("Answer four.")

    turns = [request for request in world.model.requests if request.body.get("tools")]
    assert [turn.login for turn in turns] == ["made-up-one"] * 3 + ["made-up-two"]
    assert second.id == first.id and all(first.id in turn.session for turn in turns)
    assert "Answer three." in all_said(turns[-1]) and "checkpoint.md" in all_said(turns[-1])
    assert f"moved {first.id} from one to two" in store.read(day_path("day.log"))

    [carried] = folders["two"].glob(f"projects/*/{first.id}.jsonl")
    day.waits_until(lambda: "Answer four." in carried.read_text())
    os.kill(second.pid, 9)
    day.shows("exit 137")
    day.shows("same modes")
    assert (day.fact("alternate_on"), day.fact("cursor_flag"), day.fact("mouse_any_flag")) == ("0", "1", "0")
    assert (folders["one"] / carried.relative_to(folders["two"])).read_text() == carried.read_text()


@pytest.mark.slow
def test_the_person_answers_the_other_accounts_question_and_a_refused_turn_goes_on(
    world, folders, tmux, tmp_path
):
    """Logged in by their config folders, and behind a wrapper script."""
    for name, trusted in (("one", [world.repo]), ("two", [])):
        past_the_dialogs(folders[name], *trusted)
        login = {"accessToken": f"made-up-{name}", "expiresAt": 4e12, "scopes": ["user:inference"]}
        (folders[name] / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (wrapper := tmp_path / "claude").write_text(f'#!/bin/sh\n"{os.environ["CLAUDE_BIN"]}" "$@"\nexit $?\n')
    wrapper.chmod(0o755)
    world.charter(failover="auto")
    world.model.converse("Work", Turn(limit=True, login="made-up-one"), Turn("Done.", login="made-up-two"))
    args = ("--account=one", "--", "--permission-mode=default", "Work")
    day = tmux.start("night", "day", *args, CLAUDE_BIN=wrapper)

    day.shows("❯ No, exit")
    assert not [request for request in world.model.requests if request.login == "made-up-two"]
    day.waits_until(lambda: "❯ Yes" in day.screen() or day.press("Down") or time.sleep(0.5))
    day.press("Enter")

    day.shows("Moved from one to two. The five-hour window of one is 100% used")
    day.shows("Done.")
