"""`night doctor`, and completion in a real shell."""

import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from ops.doctor import machine
from ops.rehearsal.model import Turn
from pm.records import Charge, Run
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
