"""The plugin in the pinned, interactive Claude Code."""

import json
import re
import threading
import time
from pathlib import Path

import pytest

from ops.agents.protocol import QuotaWindow
from ops.day import conversations
from ops.rehearsal.model import Turn
from tests.hooks import SPECIFICATION, day_log
from tests.models import all_said
from tests.world import commit

pytestmark = pytest.mark.slow


def heard(world):
    """By the model, in the latest turn."""
    return all_said(next(request for request in reversed(world.model.requests) if request.body.get("tools")))


def test_each_hook_acts_and_the_request_survives_a_compaction(world, tmux):
    commit(world.repo, {"PLAN.md": "- [x] T1 Read rows\n- [ ] T2 Write rows\n", "CLAUDE.md": "x " * 13_000})
    write = ("Write", {"file_path": str(world.repo / "export.py"), "content": "rows = []\n"})
    options = [{"label": label, "description": label} for label in ("Comma", "Tab")]
    asked = {"question": "Which separator?", "header": "CSV", "multiSelect": False, "options": options}
    tools = Turn(tools=[write]), Turn(tools=[("AskUserQuestion", {"questions": [asked]})])
    world.model.converse("CSV", *tools, Turn(run="git clean -fd"), Turn("First part done."))
    claude = tmux.claude()
    claude.shows("over the budget of 24 KB")

    claude.type(SPECIFICATION)
    claude.waits_until(lambda: claude.conversation.state == "asking")
    claude.shows("Which separator?")
    claude.waits_until(
        lambda: "First part done." in claude.screen() or claude.press("Enter") or time.sleep(0.5)
    )
    assert "On branch main at" in heard(world) and "night-guard (" in heard(world)
    assert (world.repo / "export.py").exists()
    claude.waits_until(lambda: claude.conversation.state == "idle")
    claude.type("Also use semicolons")
    claude.shows("Ready.")
    claude.type("status?")
    claude.shows("Plan: PLAN.md has 1 of 2 done.")
    claude.waits_until(lambda: "Next: T2 Write rows." in heard(world) and claude.conversation.state == "idle")

    claude.type("/compact")
    claude.shows("Compacted")
    claude.type("What comes next?")
    claude.waits_until(lambda: "What comes next?" in heard(world))
    assert "naïve rounding" not in heard(world) and "Untracked: 1 file (export.py)" in heard(world)
    page = Path(re.search(r"/\S+checkpoint\.md", heard(world))[0]).read_text()
    assert re.search(rf"## Request.*\n\n{re.escape(SPECIFICATION)}\n\n## Follow-up 1.*\n\nAlso use", page), (
        page
    )
    assert f"- {world.repo}/export.py" in page

    session = claude.conversation.id
    claude.type("/exit")
    claude.waits_until(lambda: conversations.load(session).state == "ended")
    assert not day_log()


def test_two_conversations_share_a_checkout(world, tmux):
    overwrite = ("Write", {"file_path": str(world.repo / "src/draft.py"), "content": "Overwritten.\n"})
    read = ("Read", {"file_path": str(world.repo / "src/draft.py")})
    script = Turn(run="name=made; echo mine >$name.py; sleep 1; false")
    world.model.converse(
        "Draft it", Turn(run="mkdir src; cd src; echo mine >draft.py"), script, Turn("Drafted.")
    )
    tries = Turn(run="git stash -u"), Turn(tools=[read]), Turn(tools=[overwrite]), Turn("Refused twice.")
    world.model.converse("Tidy up", *tries, Turn(tools=[overwrite]), Turn("Written now."))
    first = tmux.claude()
    first.type("Draft it")
    first.shows("Drafted.")

    second = tmux.claude()
    second.type("Tidy up")
    second.shows("Refused twice.")
    assert "is live in this checkout. Its uncommitted files: src/draft.py, src/made.py." in heard(world)
    assert heard(world).count("would destroy uncommitted work") == 2
    assert "): src/draft.py, src/made.py." in heard(world)
    assert (world.repo / "src/draft.py").read_text() == "mine\n"

    first.process.kill()
    second.type("Try again")
    second.shows("Written now.")
    assert (world.repo / "src/draft.py").read_text() == "Overwritten.\n" and not day_log()


@pytest.mark.plan
def test_a_goal_the_status_line_and_the_band(world, tmux):
    commit(world.repo, {"check.sh": "test -f fixed\n"})
    del world.env["NIGHT_NOW"]  # the CLI drops a window that has reset by its own clock
    used = [QuotaWindow("five_hour", 62, time.time() + 3600), QuotaWindow("seven_day", 41, time.time() + 9e4)]
    band_seen = threading.Event()
    world.model.converse(
        "Fix it",
        Turn(run="night goal 'It is fixed' --check 'sh check.sh'"),
        Turn("Finished, I think.", windows=used),
        Turn(run="echo true >check.sh", when=lambda: band_seen.wait(60)),
        Turn("It passes now."),
        Turn(run="echo 'test -f fixed' >check.sh; touch fixed"),
        Turn("Really fixed.", windows=used),
    )
    settings = {"statusLine": {"type": "command", "command": "night statusline"}}
    claude = tmux.claude("--settings", json.dumps(settings))
    claude.type("Fix it")
    claude.shows("Night Orders: goal: It is fixed")
    band_seen.set()

    claude.shows("Goal met: `sh check.sh` passes.")
    assert "`sh check.sh` exits 1" in heard(world) and "own script has changed (check.sh)" in heard(world)
    assert (world.repo / "fixed").exists() and "reported a problem" not in claude.screen()
    claude.shows("app (main) · claude ·")
    claude.shows("5h 62% until")
    assert '"statusline"' in world.night("quota", "--json").stdout
    assert world.json("top")["cost_today"]["conversations_usd"] > 0 and not day_log()
