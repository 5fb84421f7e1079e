"""The plugin in the pinned, interactive Claude Code."""

import re
from pathlib import Path

import pytest

from ops.day import conversations
from ops.rehearsal.model import Turn
from tests.hooks import SPECIFICATION, day_log
from tests.world import commit

pytestmark = pytest.mark.slow


def heard(world):
    """By the model, in the latest turn."""
    return next(request for request in reversed(world.model.requests) if request.body.get("tools")).heard


def test_each_hook_acts_and_the_request_survives_a_compaction(world, tmux):
    commit(world.repo, {"PLAN.md": "- [x] T1 Read rows\n- [ ] T2 Write rows\n", "CLAUDE.md": "x " * 13_000})
    write = ("Write", {"file_path": str(world.repo / "export.py"), "content": "rows = []\n"})
    world.model.converse("CSV", Turn(tools=[write]), Turn(run="git clean -fd"), Turn("First part done."))
    claude = tmux.claude()
    claude.shows("over the budget of 24 KB")

    claude.type(SPECIFICATION)
    claude.shows("First part done.")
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
    overwrite = ("Write", {"file_path": str(world.repo / "draft.py"), "content": "Overwritten.\n"})
    read = ("Read", {"file_path": str(world.repo / "draft.py")})
    world.model.converse("Draft it", Turn(run="echo mine >draft.py; false"), Turn("Drafted."))
    tries = Turn(run="git stash -u"), Turn(tools=[read]), Turn(tools=[overwrite]), Turn("Refused twice.")
    world.model.converse("Tidy up", *tries, Turn(tools=[overwrite]), Turn("Written now."))
    first = tmux.claude()
    first.type("Draft it")
    first.shows("Drafted.")

    second = tmux.claude()
    second.type("Tidy up")
    second.shows("Refused twice.")
    assert "is live in this checkout. Its uncommitted files: draft.py." in heard(world)
    assert heard(world).count("would destroy uncommitted work") == 2
    assert (world.repo / "draft.py").read_text() == "mine\n"

    first.process.kill()
    second.type("Try again")
    second.shows("Written now.")
    assert (world.repo / "draft.py").read_text() == "Overwritten.\n" and not day_log()
