"""From `night schedule on` to a commit, with the real scripts, runner and CLI. launchd is a stand-in."""

import json
import os
import plistlib
import shlex
import subprocess
import sys

import pytest

from ops import schedule, stamps
from ops.rehearsal.model import PASSED, Turn, closing
from pm.alerts import alerts
from tests.machine import bare_workspace, inbox
from tests.models import ScriptedModel
from tests.world import wait_for

pytestmark = pytest.mark.slow

BARE_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
KICKSTART = """
import os, pathlib, plistlib, sys
plist = pathlib.Path.home() / f"Library/LaunchAgents/{sys.argv[1].split('/')[-1]}.plist"
job = plistlib.loads(plist.read_bytes())
os.execve("/bin/sh", job["ProgramArguments"], job["EnvironmentVariables"])
"""
ORDERS = """## Tonight

- [ ] N-1 Write the greeting
  - Definition of done: hello.txt exists.
  - Out of scope: all else.
  - If blocked: stop.
  - Check: `test -f hello.txt`
"""


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def monitor():
    with inbox() as server:
        yield server


@pytest.fixture
def workspace(tmp_path, home, tools, model, monitor):
    app = tmp_path / "app"
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", "init", "-q", "-b", "main", app], check=True)
    subprocess.run(["git", "-C", app, *identity, "commit", "-qm", "Start", "--allow-empty"], check=True)
    workspace = bare_workspace(
        tmp_path / "my night",
        f"billing: api\njudge: off\nkeep_awake: off\nmin_battery_percent: 0\n"
        f"pass_env: [{', '.join(PASSED)}]\n"
        f"notify: json://{monitor[0]}/told\nping_url: http://{monitor[0]}/ping\n"
        f"repos:\n  app:\n    path: {app}",
    )
    workspace.orders.write_text(ORDERS)
    os.utime(workspace.orders, (1, 1))
    secrets = model.environment(home / "logins")
    (workspace.private / "env").write_text("".join(f"{k}={shlex.quote(v)}\n" for k, v in secrets.items()))
    kickstart = shlex.join([sys.executable, "-I", "-c", KICKSTART])
    tools.add("launchctl", f'[ "$1" != kickstart ] || {kickstart} "$2" >/dev/null 2>&1 &')
    return workspace


def night(workspace, *arguments):
    return subprocess.run(["night", *arguments, "--home", workspace.root], capture_output=True, text=True)


def tick(home, workspace, stop_when=None):
    """The poller's job as launchd would start it, had no PATH been recorded."""
    [plist] = (home / "Library/LaunchAgents").glob("*.poller.plist")
    job = plistlib.loads(plist.read_bytes())
    env = [f"{name}={value}" for name, value in (job["EnvironmentVariables"] | {"PATH": BARE_PATH}).items()]
    with subprocess.Popen(["env", "-i", *env, *job["ProgramArguments"]], cwd="/") as done:
        if stop_when:
            wait_for(stop_when)
            done.terminate()
    log = (workspace.private / "logs/poller.log").read_text()
    assert done.returncode == 0, log
    return log.splitlines()[-1]


def test_the_schedule_proves_its_login_and_the_poller_runs_one_real_night(workspace, home, model, monitor):
    turned_on = night(workspace, "schedule", "on")
    assert turned_on.returncode == 0, turned_on.stderr
    assert len(model.requests) == 1
    wait_for(lambda: "tested the login" in (workspace.private / "logs/poller.log").read_text())

    model.script("Write the greeting", Turn(run="echo hello > hello.txt"), Turn(closing()))
    assert tick(home, workspace).endswith("night lane ran: ok")
    [job] = json.loads(night(workspace, "status", "--json").stdout)["jobs"]
    assert (job["id"], job["outcome"]) == ("N-1", "done")
    assert stamps.read_time(workspace, "concluded") >= stamps.read_time(workspace, "window")
    assert sorted(path for path, _ in monitor[1]) == ["/ping", "/ping/start", "/told"]

    asked, outlook = len(model.requests), stamps.path(workspace, "outlook.json")
    assert "night lane: nothing to do" in tick(home, workspace)
    tick(home, workspace)  # reading the logbook may have changed it
    surveyed = outlook.stat().st_mtime_ns
    tick(home, workspace)
    assert (len(model.requests), outlook.stat().st_mtime_ns, alerts(workspace)) == (asked, surveyed, {})


def test_stopping_the_job_winds_its_night_down(workspace, home, model):
    schedule.turn_on(workspace, "launchd")
    model.script("Write the greeting", Turn(closing(), delay=600))
    last_line = tick(home, workspace, stop_when=lambda: model.prompts("Write the greeting"))
    assert last_line.endswith("night lane ran: interrupted")
    assert not (workspace.private / "heartbeat").exists()


def test_a_login_that_only_the_terminal_has_is_found_out_and_alerts_once(
    workspace, home, model, monitor, monkeypatch
):
    own = workspace.private / "env"
    own.write_text("".join(line for line in own.read_text().splitlines(True) if "_KEY=" not in line))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    turned_on = night(workspace, "schedule", "on")
    assert turned_on.returncode == 1
    assert "ANTHROPIC_API_KEY" in turned_on.stderr and "login failed" in turned_on.stderr
    wait_for(lambda: "tested the login" in (workspace.private / "logs/poller.log").read_text())

    assert tick(home, workspace).endswith("night lane ran: auth-failed")
    assert "the next try is after" in tick(home, workspace)
    stamps.remove(workspace, "poller.json")  # as if that time had come
    assert tick(home, workspace).endswith("night lane ran: auth-failed")
    assert [path for path, _ in monitor[1]].count("/told") == 1
    assert not model.requests
