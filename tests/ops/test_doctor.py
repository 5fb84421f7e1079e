"""`night doctor`, and completion in a real shell."""

import json
import os
import platform
import shutil
import sqlite3
import subprocess
import sys

import pytest
from click.testing import CliRunner

from ops.cli import night
from ops.doctor import machine
from ops.rehearsal.model import KEY, Turn
from pm.records import Charge, Run
from tests.machine import Tools
from tests.world import order


def doctor(world, *flags, exits, **env):
    result = world.json("doctor", *flags, exits=exits, **env)
    assert result["ok"] == (exits == 0)
    return {line["check"]: (line["status"], line["message"]) for line in result["checks"]}


@pytest.mark.slow
def test_a_sound_workspace_passes_and_the_login_is_counted(world):
    world.charter(app={"setup": "touch ready", "check": "test -f ready"})

    lines = doctor(world, exits=0)

    passed = {check for check, (status, _) in lines.items() if status == "ok"}
    assert passed >= {"git", "sandbox", "claude", "book", "fence", "login", "setup app", "check app"}
    assert lines["schedule"][0] == "warn" and lines["schedule"][1].endswith("Run `night schedule on`.")
    assert [charge.kind for charge in world.logbook.select(Charge)] == ["canary"]
    assert not world.logbook.select(Run) and not (world.repo / "ready").exists()

    world.charter(app={"check": "printf 'no \\033[2Jdatabase'; false"})
    world.model.script("", Turn(status=401, repeat=True))
    printed = world.night("doctor", exits=1).stdout
    login, check = (line for line in printed.splitlines() if line.startswith("fail"))
    assert "claude auth login" in login
    assert "database" in check and check.endswith("in pm/CHARTER.md.") and "\033" not in printed

    asked = len(world.model.requests)
    world.charter(cost_cap_per_night_usd=0)
    assert doctor(world, "--no-trial", exits=0)["login"][0] == "skipped"
    assert doctor(world, "--no-trial", "--no-login", exits=0)["check app"][0] == "skipped"
    assert len(world.model.requests) == asked


def test_one_fault_hides_no_other_and_nothing_is_spent_or_mended(world):
    world.charter(parallel="many", app={"base": "gone"})
    world.orders(order("N-1", budget="lots"))
    logbook = world.logbook.path
    logbook.write_text("not a database, " * 100)

    lines = doctor(world, exits=1, CLAUDE_BIN="/no/such/claude")

    failed = {check: message for check, (status, message) in lines.items() if status == "fail"}
    assert set(failed) == {"claude", "book", "logbook", "repo app"}
    assert failed["logbook"].endswith("move it away.") and failed["claude"].endswith("Mend or unset it.")
    assert lines["login"] == ("skipped", "Mend `claude` first.")
    assert not world.model.requests and logbook.read_text().startswith("not a database")

    logbook.unlink()
    sqlite3.connect(logbook).execute("PRAGMA user_version = 99").connection.close()
    assert "later version" in doctor(world, exits=1)["logbook"][1]


def test_with_no_workspace_and_no_sandbox_the_machine_is_still_examined(world, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("git", "night"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))

    lines = doctor(world, exits=1, NIGHT_HOME=str(tmp_path / "nowhere"), PATH=str(tmp_path / "bin"))

    assert lines["git"][0] == lines["claude"][0] == "ok"
    assert "night init" in lines["workspace"][1] and not (tmp_path / "nowhere").exists()
    assert sys.platform != "linux" or "apt install bubblewrap" in lines["sandbox"][1]


@pytest.mark.parametrize(
    ("agent", "old", "oldest"),
    [("claude", "2.1.99 (Claude Code)", "2.1.295"), ("codex", "codex-cli 0.149.0", "0.169.0")],
)
def test_an_old_cli_is_told_to_update_and_never_run(world, tmp_path, monkeypatch, agent, old, oldest):
    tools = Tools(tmp_path / "bin", monkeypatch)
    world.env[f"{agent.upper()}_BIN"] = str(tools.add(agent, f"echo '{old}'"))
    world.charter(agent=agent)
    world.orders(order("N-1"))
    told = f"is {old}, and a night needs {oldest} or later. Update it."

    assert doctor(world, "--no-trial", exits=1)[agent][1].endswith(told)
    assert told in world.run(exits=1)["detail"]
    assert {tuple(call) for call in tools.calls(agent)} == {("--version",)}


def test_an_old_sqlite_and_wsl_are_named(world, monkeypatch):
    for name, value in {**world.env, "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 30, 1))
    monkeypatch.setattr(platform, "release", lambda: "6.6.87.2-microsoft-standard-WSL2")

    printed = CliRunner().invoke(night, ["doctor", "--no-trial", "--json"]).stdout
    lines = {line["check"]: line for line in json.loads(printed)["checks"]}

    assert lines["sqlite"]["status"] == "fail" and "needs 3.31 or later" in lines["sqlite"]["message"]
    assert lines["logbook"]["status"] == "skipped"
    assert lines["wsl"]["status"] == "warn" and "terminal open" in lines["wsl"]["message"]
    assert "newer Python" in str(CliRunner().invoke(night, ["status"]).exception)
    assert not (world.home / ".night/logbook.sqlite").exists()


def test_a_bug_report_has_the_facts_and_nothing_that_anybody_wrote(world, tmp_path, home):
    app = world.app | {"env": {"KEY": "private"}, "check": "echo private; test ! -e made"}
    world.charter("A private rule.", repos={"private": app}, secret_allowlist=["private"], parallel=3)
    world.orders(order("private-1", "A private plan", check="false"))
    world.does("private-1", "echo private > made", did="Something private.")
    job = world.run(exits=None)["jobs"]["private-1"]
    world.charter(repos={"private": app | {"check": "echo private; false"}}, attempts="private")
    report = tmp_path / "report.json"

    doctor(world, "--no-login", "--report", report, exits=1, ANTHROPIC_AUTH_TOKEN="private")

    text = report.read_text()
    assert not [word for word in ("private", KEY, str(tmp_path), str(home)) if word in text]
    facts = json.loads(text)
    assert {"git: ok", "book: fail"} <= set(facts["checks"]) and facts["agents"]["claude"][
        "version"
    ] == "999.0.0"
    assert "ANTHROPIC_AUTH_TOKEN" in facts["agents"]["claude"]["variables_set"]
    assert (facts["dials"]["billing"], facts["dials"]["parallel"]) == ("api", 3)
    assert [each["outcome"] for each in facts["jobs"]] == [job["outcome"]]
    assert "Name a new file" in world.night("doctor", "--report", report, exits=2).stderr
    assert report.read_text() == text


def test_a_full_disk_and_a_folder_that_macos_hides(monkeypatch, home):
    usage = shutil.disk_usage(home)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=10**8))
    assert [line.status for line in machine.disk([home / "not/yet"])] == ["fail"]
    monkeypatch.setattr(sys, "platform", "darwin")
    [line] = machine.folders_hidden_by_macos([home / "code/app", home / "Documents/app"])
    assert line.status == "warn" and "Documents/app" in line.message


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("night doc", "doctor"), ("night doctor --no-l", "--no-login"), ("graph pl", "plan")],
)
@pytest.mark.linux("macOS's bash is too old for click's completion")
def test_completion_in_bash(typed, offered):
    program, *words = typed.split()
    script = f"""
        eval "$(_{program.upper()}_COMPLETE=bash_source {program})"
        COMP_WORDS=({typed}) COMP_CWORD={len(words)}
        _{program}_completion {program}
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=os.environ)
    assert done.stdout.split() == [offered], done.stderr
