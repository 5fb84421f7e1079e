"""The repository as a Claude Code plugin, and its skills in a workspace, on the pinned CLI."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ops.rehearsal.model import ScriptedModel, Turn

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
BUSINESS = {"brand", "growth", "finance", "launch-business"}
SKILLS = {"pm", "spec", "graph", "handover", *BUSINESS}
ROLES = {"scout", "researcher", "implementer", "reviewer", "verifier"}


@pytest.fixture
def model(home, monkeypatch):
    with ScriptedModel() as model:
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        for name, value in (model.environment(home / "logins") | quiet).items():
            monkeypatch.setenv(name, value)
        yield model


def claude(*args, cwd):
    argv = [os.environ["CLAUDE_BIN"], *map(str, args)]
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def session(cwd):
    """What the CLI loaded for one conversation, and how that ended."""
    printed = claude(
        "-p", "Hello.", "--output-format=stream-json", "--verbose", "--allowedTools=Bash", cwd=cwd
    )
    events = [json.loads(line) for line in printed.splitlines()]
    return next(event for event in events if event.get("subtype") == "init"), events[-1]


@pytest.mark.parametrize("manifest", [".claude-plugin/plugin.json", "tests/releases/format-1-plugin.json"])
def test_the_plugin_validates_installs_and_guards(model, tmp_path, home, manifest):
    plugin = tmp_path / "night-orders"
    for folder in (".claude-plugin", "skills", "agents"):
        shutil.copytree(ROOT / folder, plugin / folder)
    shutil.copy(ROOT / manifest, plugin / ".claude-plugin/plugin.json")
    for target in (plugin, plugin / ".claude-plugin/plugin.json"):
        assert "Validation passed" in claude("plugin", "validate", target, cwd=home)
    claude("plugin", "marketplace", "add", plugin, cwd=home)
    claude("plugin", "install", "night-orders@night-orders", cwd=home)
    subprocess.run(["git", "init", "-q", home / "app"], check=True)
    model.script("Hello.", Turn(run="git reset --hard"))

    loaded, result = session(home / "app")

    assert {f"night-orders:{name}" for name in SKILLS} <= set(loaded["skills"])
    assert {f"night-orders:{name}" for name in ROLES} <= set(loaded["agents"])
    assert result["permission_denials"] and "reset-hard" in json.dumps(model.requests[-1].body["messages"])


def test_init_puts_the_skills_where_claude_finds_them_and_keeps_an_edited_one(model, home):
    subprocess.run(["night", "init"], check=True, capture_output=True)
    assert {folder.name for folder in (home / "night/.claude/skills").iterdir()} == SKILLS - BUSINESS
    edited, deleted = (home / f"night/.claude/skills/{name}/SKILL.md" for name in ("pm", "spec"))
    mine = edited.read_text() + "Speak French.\n"
    edited.write_text(mine)
    deleted.unlink()
    subprocess.run(["night", "init", "--business-skills"], check=True, capture_output=True)

    loaded, _ = session(home / "night")

    assert set(loaded["skills"]) >= SKILLS and set(loaded["agents"]) >= ROLES
    assert edited.read_text() == mine
