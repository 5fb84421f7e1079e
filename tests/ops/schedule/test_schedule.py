"""`night schedule` against stand-ins for launchctl, systemctl and crontab. No test reaches a real one."""

import json
import os
import plistlib
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from ops import schedule, served
from ops.capture import launch, poller
from ops.cli import night
from ops.cli import schedule as schedule_command
from ops.schedule import launchd, proof, scheduler
from pm.alerts import alerts, raise_alert
from pm.errors import NightError
from tests.machine import Tools, bare_workspace
from tests.world import wait_for

CRONTAB = """
if [ "$1" = - ]; then cat >"$0.table"
elif [ -f "$0.table" ]; then cat "$0.table"
else echo "no crontab for $USER" >&2; exit 1
fi"""
AWKWARD = """é "100%" $HOME's \\ night"""


@pytest.fixture(autouse=True)
def tools(home, monkeypatch):
    tools = Tools(home / "tools", monkeypatch)
    for name in ("launchctl", "systemctl", "osascript"):
        tools.add(name)
    tools.add("crontab", CRONTAB)
    tools.add("loginctl", "echo yes")
    return tools


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHT_HOME", str(tmp_path / AWKWARD))
    return bare_workspace(tmp_path / AWKWARD)


@pytest.fixture(autouse=True)
def canary(monkeypatch):
    """The scheduler's tick comes as soon as `on` waits for it, and the canary says what is in this list."""
    answers = [None]
    monkeypatch.setattr(launch, "run_canary", lambda workspace: answers[0])
    wait = proof._answer
    monkeypatch.setattr(proof, "_answer", lambda *args: poller.tick(args[0]) and wait(*args))
    return answers


def run(*arguments, **options):
    result = CliRunner().invoke(night, ["schedule", *arguments], catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result


def printed(system):
    files = json.loads(run("on", "--print", "--system", system, "--json").stdout)["files"]
    return {Path(file["path"]): file["text"] for file in files}


@pytest.mark.parametrize("system", schedule.SYSTEMS)
def test_print_loads_nothing_and_shows_no_secret(workspace, tools, monkeypatch, system):
    for name in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "s3cret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:s3cret@127.0.0.1:9")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/config/of/claude")
    files = printed(system)
    text = "".join(files.values())
    assert all(word in text for word in ("PATH", "sleeper", "CLAUDE_BIN", "/config/of/claude"))
    assert "s3cret" not in text
    assert not any(file.exists() for file in files)
    assert not list(tools.folder.glob("*.calls"))


def test_plists_round_trip(workspace):
    polls, watches = (plistlib.loads(text.encode()) for text in printed("launchd").values())
    assert [plistlib.dumps(each).decode() for each in (polls, watches)] == list(printed("launchd").values())
    assert polls["ProgramArguments"][2:] == [str(workspace.root), sys.executable]
    assert polls["ProcessType"] == "Interactive"
    assert len(polls["StartCalendarInterval"]) == 6
    assert watches["StartCalendarInterval"] == polls["StartCalendarInterval"][:1]


@pytest.mark.linux("systemd")
def test_units_pass_systemd_analyze_silently(workspace, tmp_path):
    files = json.loads(run("on", "--system", "systemd", "--serve", "--json").stdout)["files"]
    units = [file for file in files if not file.endswith(".sh")]
    checked = subprocess.run(
        ["systemd-analyze", "--user", "--recursive-errors=no", "verify", *units],
        env={**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
    )
    assert (len(units), checked.returncode, checked.stdout, checked.stderr) == (5, 0, b"", b"")


def test_launchd_is_asked_again_while_it_is_still_unloading(workspace, fp, monkeypatch):
    monkeypatch.setattr(launchd.time, "sleep", lambda seconds: None)
    domain, plists = f"gui/{os.getuid()}", list(printed("launchd"))
    for plist in plists:
        fp.register(["launchctl", "bootout", f"{domain}/{plist.stem}"], returncode=3)
        fp.register(["launchctl", "enable", f"{domain}/{plist.stem}"])
        fp.register(["launchctl", "bootstrap", domain, str(plist)], returncode=5, occurrences=2)
        fp.register(["launchctl", "bootstrap", domain, str(plist)])
        fp.register(["launchctl", "print", f"{domain}/{plist.stem}"])
    kick = fp.register(["launchctl", "kickstart", f"{domain}/{plists[0].stem}"])
    status = json.loads(run("on", "--json").stdout)
    assert (status["system"], status["loaded"], status["problems"]) == ("launchd", True, [])
    assert kick.call_count() == 1 and fp.call_count(["launchctl", "bootstrap", fp.any()]) == 6


@pytest.mark.parametrize(("answer", "retired"), [("y\n", True), ("n\n", False), (None, False)])
def test_the_agents_of_loops_are_unloaded_only_when_asked(
    workspace, home, tools, monkeypatch, answer, retired
):
    old = home / "Library/LaunchAgents/com.ventures.capture.watchdog.plist"
    old.parent.mkdir(parents=True)
    old.touch()
    monkeypatch.setattr(schedule_command, "attended", lambda: answer is not None)
    assert "an agent of Loops" in run("on", input=answer).stderr
    assert (["bootout", f"gui/{os.getuid()}/{old.stem}"] in tools.calls("launchctl")) is retired
    assert old.with_suffix(".plist.off").exists() is retired


def test_cron_keeps_other_lines_and_other_workspaces(workspace, tools, tmp_path):
    table, own = tools.folder / "crontab.table", b"# caf\xe9\n5 4 * * * backup"
    table.write_bytes(own)
    run("on", "--system", "cron")
    once = table.read_bytes()
    run("on", "--system", "cron")
    assert table.read_bytes() == once and b"\n* *" not in once
    other = bare_workspace(tmp_path / "other")
    run("on", "--system", "cron", "--home", other.root)
    run("off", "--home", workspace.root)
    assert schedule.status(other).loaded and not schedule.status(workspace).system
    shutil.rmtree(other.root)
    assert str(other.root) in run("off", "--all").stdout
    assert table.read_bytes() == own + b"\n"


def test_an_unreadable_crontab_is_not_overwritten(workspace, tools):
    tools.add("crontab", "echo 'Permission denied' >&2; exit 1")
    with pytest.raises(NightError, match="Permission denied"):
        run("on", "--system", "cron")
    assert ["-"] not in tools.calls("crontab")


def test_changing_the_system_and_turning_off_leave_nothing_behind(workspace, tools):
    units = json.loads(run("on", "--system", "systemd", "--json").stdout)["files"]
    plists = json.loads(run("on", "--system", "launchd", "--json").stdout)["files"]
    assert ["--user", "disable", "--now"] in [call[:3] for call in tools.calls("systemctl")]
    raise_alert(workspace, "watchdog-silent", "The poller has stopped.")
    raise_alert(workspace, "auth-failed", "Log in.")
    run("off")
    assert not any(Path(file).exists() for file in [*units, *plists, scheduler.folder(workspace)])
    assert list(alerts(workspace)) == ["auth-failed"]
    assert run("off").stdout == "No schedule was on.\n"
    assert "is off" in run("status").stdout


def test_status_names_each_fix(workspace, tools):
    run("on", "--system", "systemd")
    tools.add("systemctl", "exit 3")
    tools.add("loginctl", "echo no")
    said = run("status").stdout
    assert "Run `night schedule on`" in said and "loginctl enable-linger" in said


def test_a_login_that_fails_inside_the_scheduler_fails_the_command(workspace, canary):
    canary[0] = "Not logged in. Run `claude auth login`."
    with pytest.raises(NightError, match="claude auth login") as failure:
        run("on")
    assert failure.value.exit_code == 1


def test_a_repository_that_the_job_cannot_read_fails_the_command(workspace, home, monkeypatch):
    repo = home / "Documents/app"
    bare_workspace(workspace.root, f"repos: {{app: {{path: {repo}}}}}")
    with pytest.raises(NightError, match=r"repository app.*Mend its `path`"):
        run("on")
    subprocess.run(["git", "init", "-q", repo], check=True)
    run("on")

    def as_on_a_mac(folder, listing=Path.iterdir):  # where it can still be stat-ed
        if "Documents" in folder.parts:
            raise PermissionError(1, "Operation not permitted", str(folder))
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", as_on_a_mac)
    with pytest.raises(NightError, match=r"repository app.*macOS hides") as failure:
        run("on")
    assert failure.value.exit_code == 1


def test_secrets_left_behind_are_named(workspace, monkeypatch):
    bare_workspace(workspace.root, "billing: api\npass_env: [AWS_*]")
    for name in ("ANTHROPIC_API_KEY", "AWS_SECRET", "AWS_REGION"):
        monkeypatch.setenv(name, "s3cret")
    (workspace.private / "env").write_text("AWS_REGION=x\n")
    said = run("on").output
    assert "ANTHROPIC_API_KEY, AWS_SECRET." in said and "s3cret" not in said


def test_a_running_night_is_not_cut_short(workspace, tools):
    (workspace.private / "heartbeat").touch()
    with pytest.raises(NightError, match="A night is running"):
        run("on")
    assert tools.calls("launchctl") == []


def test_the_watchdog_says_once_that_its_workspace_is_gone(workspace, tools):
    run("on", "--system", "cron")
    shutil.rmtree(workspace.root)
    for _ in range(2):
        subprocess.run(
            ["/bin/sh", scheduler.folder(workspace) / "cron-watchdog.sh"], env={}, capture_output=True
        )
    [call] = tools.calls("osascript")
    assert f"{workspace.root} cannot be opened" in call[-2]
    assert not workspace.root.exists()


def test_the_page_is_kept_served_until_that_is_called_off(workspace, tools):
    def plists(*flags):
        files = json.loads(run("on", "--system", "launchd", "--json", *flags).stdout)["files"]
        return {Path(file).suffixes[-2]: Path(file) for file in files if file.endswith(".plist")}

    server = plists("--serve", "--port", "7001", "--terminals")[".server"]
    assert plistlib.loads(server.read_bytes())["KeepAlive"]
    assert ["bootstrap", f"gui/{os.getuid()}", str(server)] in tools.calls("launchctl")
    assert ".server" in plists() and "keeps the page served" in run("status").stdout
    assert "--port 7001 --terminals" in scheduler.script(workspace, "server").read_text()

    assert ".server" not in plists("--no-serve") and not server.exists()
    assert tools.calls("launchctl").count(["bootout", f"gui/{os.getuid()}/{server.stem}"]) == 3


def test_crons_server_starts_once_logs_no_token_and_ends_with_the_schedule(workspace, tools):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run("on", "--system", "cron", "--serve", "--port", port)
    line = (tools.folder / "crontab.table").read_text().splitlines()[-2].split(maxsplit=5)[-1]
    server = subprocess.Popen(f"exec {line}", shell=True)
    try:
        wait_for(lambda: served.running(workspace))
        assert subprocess.run(line, shell=True).returncode == 0
        url = json.loads(CliRunner().invoke(night, ["serve", "--json"]).stdout)["url"]
        with httpx2.Client(follow_redirects=True, trust_env=False) as client:
            assert "Your first morning" in client.get(url).text
        run("off")
        assert server.wait(30) == 0
    finally:
        server.kill()
    assert (workspace.private / "logs/serve.log").read_text() == f"Serving at http://127.0.0.1:{port}\n"
