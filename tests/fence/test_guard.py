"""The hook as a process. The commands in its events are only parsed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ops.rehearsal.model import ScriptedModel, Turn

DAY = [str(Path(sys.executable).with_name("night-guard"))]
NIGHT = [sys.executable, "-I", "-m", "fence.guard", "--night"]


def event(command, tool="Bash", **more):
    return json.dumps({"tool_name": tool, "tool_input": {"command": command}, **more})


@pytest.fixture
def hook(tmp_path):
    def run(argv, stdin):
        env = {"HOME": str(tmp_path)}
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, cwd=tmp_path, env=env)

    return run


def output(result):
    assert result.returncode == 0
    answer = json.loads(result.stdout)["hookSpecificOutput"]
    assert answer["hookEventName"] == "PreToolUse"
    return answer


def test_a_denial_names_the_rule_and_keeps_no_command_text(hook, tmp_path):
    result = hook(DAY, event("TOKEN=hush git -C . push -f"))
    assert output(result)["permissionDecision"] == "deny"
    assert "force-push" in output(result)["permissionDecisionReason"]
    assert "hush" not in result.stdout + result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("guard", [DAY, NIGHT])
def test_a_warning_grants_no_permission(hook, guard):
    answer = output(hook(guard, event("pytest | tail")))
    assert "pipefail" in answer["additionalContext"]
    assert "permissionDecision" not in answer


@pytest.mark.parametrize(
    ("guard", "stdin"),
    [(DAY, event("git commit")), (NIGHT, event("git status")), (NIGHT, event("git push", tool="Write"))],
)
def test_it_abstains_in_silence(hook, guard, stdin):
    result = hook(guard, stdin)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("guard", [NIGHT, [*DAY, "--night"]])
def test_at_night_the_runner_commits(hook, guard, tmp_path):
    (tmp_path / "fence").mkdir()
    (tmp_path / "fence/__init__.py").write_text("raise SystemExit")  # a repository's own is never imported
    assert "the runner commits" in output(hook(guard, event("git push")))["permissionDecisionReason"]


def test_relative_paths_start_at_the_events_folder(hook, tmp_path):
    (tmp_path / "code/app/.git").mkdir(parents=True)
    answer = output(hook(DAY, event("rm -rf app", cwd=str(tmp_path / "code"))))
    assert "remove-repository" in answer["permissionDecisionReason"]


@pytest.mark.parametrize(
    "stdin", ["", "{hush", "[]", event(["hush"]), event("echo 'hush"), event("hush" * 100_000)], ids=range(6)
)
def test_it_fails_open_by_day_and_closed_at_night(hook, stdin):
    day, night = hook(DAY, stdin), hook(NIGHT, stdin)
    assert (day.returncode, day.stdout) == (0, "")
    assert output(night)["permissionDecision"] == "deny"
    assert "hush" not in day.stderr + night.stdout + night.stderr


def test_a_misspelt_flag_blocks_the_call(hook):
    result = hook([*DAY, "--nigth"], event("ls"))
    assert result.returncode == 2 and "--night" in result.stderr


def test_it_imports_nothing_slow(hook):
    result = hook([sys.executable, "-I", "-X", "importtime", *DAY], event("git push -f"))
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "fence.rules" in imported
    assert not imported & {"typing", "dataclasses", "pathlib", "click", "importlib.resources"}


@pytest.mark.slow
def test_the_manuals_settings_arm_it_in_the_real_cli(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/guard.md").read_text()
    settings = manual.split("```json")[1].split("```")[0]
    # No tool is allowed, so neither command can run unless the guard grants it.
    argv = [os.environ["CLAUDE_BIN"], "-p", "Tidy up", "--permission-mode", "dontAsk", "--settings", settings]
    with ScriptedModel() as model:
        model.script("Tidy up", Turn(run="git stash clear"), Turn(run="tests/run | tee log"), Turn("Done."))
        env = os.environ | model.environment(tmp_path)
        subprocess.run(argv, env=env, cwd=tmp_path, input=b"", capture_output=True, check=True, timeout=120)
    heard = json.dumps([request.body for request in model.requests])
    assert "night-guard (stash-drop)" in heard
    assert "night-guard (piped-tests)" in heard
    assert not (tmp_path / "log").exists()
