import json
import logging
import shutil
import socket

import pytest

from ops import notify as notifier
from ops.notify import notify, ping
from pm.book.schema import Charter
from pm.workspace import Workspace
from tests.machine import Tools, inbox

TITLE, BODY = '-t "$(touch pwned)"', 'end run" <b>& \\n `id`\nsecond line'


def test_text_reaches_an_apprise_url_as_it_is(tmp_path):
    with inbox() as (address, received):
        notify(Workspace(tmp_path), Charter(notify=(f"json://{address}/hook",)), TITLE, BODY)
    [(path, sent)] = received
    assert (path, json.loads(sent)["title"], json.loads(sent)["message"]) == ("/hook", TITLE, BODY)


def test_text_reaches_a_mac_as_arguments(tmp_path, monkeypatch):
    tools = Tools(tmp_path / "bin", monkeypatch)
    tools.add("osascript")
    notify(Workspace(tmp_path), Charter(), TITLE, BODY)
    notify(Workspace(tmp_path), Charter(notify=("off",)), "silenced", "")
    [call] = tools.calls("osascript")
    assert call[-3:] == ["--", BODY, TITLE]


def test_text_reaches_a_linux_desktop_with_its_markup_escaped(tmp_path, monkeypatch):
    tools = Tools(tmp_path / "bin", monkeypatch)
    tools.add("notify-send")
    for real in ("sed", "id"):
        (tools.folder / real).symlink_to(shutil.which(real))
    monkeypatch.setenv("PATH", str(tools.folder))
    notify(Workspace(tmp_path), Charter(), TITLE, BODY)
    [call] = tools.calls("notify-send")
    assert call[-3:] == ["--", TITLE, 'end run" &lt;b&gt;&amp; \\\\n `id`\nsecond line']


def test_a_failure_only_warns_and_shows_no_secret(tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    with inbox(status=403) as (address, received):
        targets = (f"json://me:s3cret@{address}/s3cret", "s3cret", "nonesuch://s3cret")
        charter = Charter(notify=targets, ping_url=f"http://{address}/s3cret")
        notify(Workspace(tmp_path), charter, "title", "body")
        ping(charter, "fail")
    said = "".join(capfd.readouterr()) + caplog.text + (tmp_path / ".night/logs/notify.log").read_text()
    assert len(received) == 2
    assert said.count("could not be reached") == 4
    assert "s3cret" not in said


def test_a_server_that_never_answers_holds_nothing_up(monkeypatch, capfd):
    monkeypatch.setattr(notifier, "PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        ping(Charter(ping_url=f"http://127.0.0.1:{mute.getsockname()[1]}/x"), "start")
    assert "ping_url could not be reached" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("event", "path"), [("start", "/id/start"), ("success", "/id"), ("fail", "/id/fail")]
)
def test_pings_follow_healthchecks(event, path):
    with inbox() as (address, received):
        ping(Charter(ping_url=f"http://{address}/id/?create=1"), event)
    assert received == [(f"{path}?create=1", "")]
