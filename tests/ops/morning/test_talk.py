"""`night talk`: the job's own conversation, in the real Claude Code."""

import json
import re
from pathlib import Path
from unittest import mock

import pytest

from ops.rehearsal.model import Turn, closing
from pm.workspace import Workspace, state_folder
from tests.models import all_said
from tests.terminal import past_the_dialogs
from tests.world import commit, fingerprint, order


@pytest.mark.slow
def test_it_forks_the_conversation_beside_the_work_and_can_only_read(world, tmux, tmp_path):
    ran, private = tmp_path / "ran", tmp_path / "private"
    private.write_text("not for the model")
    hooks = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}})
    commit(world.repo, {".claude/settings.json": hooks})
    world.orders(order("N-1"))
    world.script("N-1", Turn(run="echo walnut > wood"), Turn(closing("Chose the wood.")))
    world.run()
    config = world.env["CLAUDE_CONFIG_DIR"]
    files = state_folder() / "talk" / Workspace(world.home).id / "N-1/files"
    past_the_dialogs(config, files, key=world.env["ANTHROPIC_API_KEY"])
    Path(config, "settings.json").write_text(hooks)
    before = fingerprint(world.home / ".night/attempts"), fingerprint(world.repo)
    reads = [
        ("Read", {"file_path": str(file)}) for file in (files / "wood", files / ".git/change.diff", private)
    ]
    world.model.converse("Why that", Turn(tools=reads), Turn("It is hard."))

    screen = tmux.start("night", "talk", "N-1")
    screen.shows("Chose the wood.")
    screen.type("Why that one?")
    screen.shows("It is hard.")
    screen.type("/exit")
    screen.shows("night revise N-1 -m NOTE")

    last = [request for request in world.model.requests if request.body.get("tools")][-1]
    assert {tool["name"] for tool in last.body["tools"]} - {"DeferredToolPlaceholder"} == {
        "Read",
        "Grep",
        "Glob",
    }
    said = all_said(last)
    assert "# Job N-1:" in said and re.search(r"1\swalnut", said) and "+walnut" in said
    assert "not for the model" not in said and "The night is over" in json.dumps(last.body["system"])
    assert before == (fingerprint(world.home / ".night/attempts"), fingerprint(world.repo))
    assert not ran.exists() and not files.exists()


def test_only_an_account_that_may_pay_for_the_repository_is_used(world, landed, tmp_path):
    job = landed.job("N-1", {"one": "1\n"})
    accounts = {
        "own": {"pool": True, "config_dir": str(tmp_path / "own")},
        "theirs": {"client": "Acme", "config_dir": str(tmp_path / "theirs")},
    }
    world.charter(app={"client": "Acme"}, accounts=[{"id": id} | each for id, each in accounts.items()])
    program = tmp_path / "claude"
    program.write_text(
        f'#!/bin/sh\necho "$CLAUDE_CONFIG_DIR $ANTHROPIC_API_KEY" $(ls) > {tmp_path}/started\n'
    )
    program.chmod(0o755)
    world.env["CLAUDE_BIN"] = str(program)

    assert "needs a terminal" in landed.night("talk", "N-1", exits=1)
    with mock.patch("ops.cli.talk.attended", return_value=True):
        assert "no longer kept" in landed.night("talk", "N-1", exits=1)
        (world.home / "records/transcript").mkdir(parents=True)
        (world.home / "records/transcript/id.jsonl").touch()
        job.attempts[0].records, job.attempts[0].account = "records", "own"
        landed.logbook.save(job)
        assert "own may not pay" in landed.night("talk", "N-1", "--account", "own", exits=1)
        assert "theirs pays" in landed.night("talk", "N-1")

    assert (tmp_path / "started").read_text().split() == [str(tmp_path / "theirs"), "README.md", "one"]
