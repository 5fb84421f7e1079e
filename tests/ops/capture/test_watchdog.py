import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ops import capture, stamps
from pm.alerts import alerts, clear_alert, raise_alert
from tests.machine import bare_workspace, inbox
from tests.world import wait_for

SCRIPTS = Path(capture.__file__).parent


@pytest.fixture
def workspace(tmp_path):
    return bare_workspace(tmp_path / "é 'night' $HOME")


def stamp(workspace, name, text):
    stamps.path(workspace, name).parent.mkdir(exist_ok=True)
    stamps.path(workspace, name).write_text(f"{text}\n")


def watch(workspace, python="/deleted/python"):
    """A tick, an hour after the one before."""
    stamp(workspace, "watched", int(time.time()) - 3600)
    done = subprocess.run(["/bin/sh", SCRIPTS / "watchdog.sh", workspace.root, python], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_runner_and_the_watchdog_write_one_page_and_keep_each_others_alerts(workspace):
    page = workspace.root / "ALERT.md"
    raise_alert(workspace, "auth-failed", "Log in.\n\n    claude auth login %s \\n")
    watch(workspace)
    by_the_watchdog = page.read_text()
    assert list(alerts(workspace)) == ["auth-failed", "watchdog-silent"]
    clear_alert(workspace, "something-else")
    assert page.read_text() == by_the_watchdog
    stamp(workspace, "polled", int(time.time()))
    watch(workspace)
    assert "claude auth login" in page.read_text() and "poller" not in page.read_text()


def test_with_a_working_python_the_alarm_goes_to_the_charters_targets_once(workspace, tools):
    with inbox() as (address, received):
        bare_workspace(workspace.root, f"notify: json://{address}/hook\nping_url: http://{address}/ping")
        watch(workspace, sys.executable)
        watch(workspace, sys.executable)
    assert [path for path, _ in received] == ["/hook", "/ping/fail"]
    assert json.loads(received[0][1])["title"] == "The poller has stopped"
    assert tools.calls("osascript") == []


def test_a_damaged_stamp_is_no_sign_of_life_and_is_never_run(workspace):
    for name in ("polled", "poll-failed", "window", "concluded"):
        stamp(workspace, name, "x[$(touch pwned)] 1e9")
    watch(workspace)
    assert list(alerts(workspace)) == ["watchdog-silent"]
    assert not (workspace.root / "pwned").exists()


def test_logs_rotate(workspace):
    log = workspace.private / "logs/poller.log"
    log.parent.mkdir()
    log.write_text("x" * 1_000_001)
    watch(workspace)
    assert not log.exists() and log.with_suffix(".log.1").stat().st_size == 1_000_001


def test_the_poller_script_passes_on_secrets_and_the_schedulers_stop(workspace, tools):
    (workspace.private / "env").write_text("\ufeffOTHER=1\rKEY=made\\\r\n' up'\r\n")
    python = tools.add("python", "trap 'echo wound down; exit' TERM; echo $KEY; while :; do sleep 0.05; done")
    log = workspace.private / "logs/poller.log"
    with subprocess.Popen(["/bin/sh", SCRIPTS / "poller.sh", workspace.root, python]) as tick:
        try:
            wait_for(lambda: log.exists() and log.read_text())
        finally:
            tick.send_signal(signal.SIGTERM)
    assert log.read_bytes() == b"made up\nwound down\n"


@pytest.mark.parametrize("line", ["KEY= s3cret", "KEY='s3cret", "KEY=$(cat s3cret)"])
def test_a_mistyped_secret_fails_the_tick_and_stays_out_of_the_log(workspace, line):
    (workspace.private / "env").write_text(f"{line}\nOTHER=fine\n")
    assert subprocess.run(["/bin/sh", SCRIPTS / "poller.sh", workspace.root, "true"]).returncode
    log = (workspace.private / "logs/poller.log").read_text()
    assert "NAME=value" in log and "s3cret" not in log
    assert stamps.read_time(workspace, "poll-failed")
