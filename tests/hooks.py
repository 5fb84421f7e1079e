"""A conversation without Claude Code: its captured events, sent to `night-hook`."""

import contextlib
import json
import os
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil

from ops.day import conversations, hook
from ops.machine import process
from pm.places import day_path

SAMPLES = Path(__file__).parent / "ops/day/samples"
SPECIFICATION = """Build the CSV export.
- Dates are ISO 8601, in the customer's own time zone
- Keep the `--legacy` flag, and $HOME stays unexpanded
- A total row comes last — naïve rounding is wrong"""


def sample(name, **fields):
    return json.loads((SAMPLES / f"{name}.json").read_text()) | fields


def day_log():
    log = Path(day_path("day.log"))
    return log.read_text() if log.exists() else ""


@dataclass
class Answer:
    claude: str = ""
    person: str = ""
    refusal: str = ""


class Talk:
    """A sleeping process stands for Claude Code's, so that the conversation is live until it is killed."""

    def __init__(self, world, cwd=None, **env):
        self.id, self.cwd = str(uuid.uuid4()), cwd or world.repo
        self.process = psutil.Popen(["sleep", "600"])
        world.started.append(self.process)
        self.env = os.environ | world.env | {"CLAUDE_PID": str(self.process.pid)} | env

    @property
    def record(self):
        return conversations.load(self.id)

    def event(self, name, **fields):
        return sample(name, session_id=self.id, cwd=str(self.cwd)) | fields

    def run(self, *argv, sent=b"", **env):
        """What a command of the conversation prints. It must exit 0 and leave stderr empty."""
        sent = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
        done = subprocess.run(argv, input=sent, capture_output=True, env=self.env | env, cwd=self.cwd)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    @contextlib.contextmanager
    def _its_variables(self):
        try:
            with process.only(self.env):
                time.tzset()
                yield
        finally:
            time.tzset()

    def send(self, name, *, may_fail=False, **fields):
        """In this process, since starting Python is most of what a hook costs. `run` starts the command."""
        logged = day_log()
        with self._its_variables():
            said = json.loads(hook.dispatch(json.dumps(self.event(name, **fields)).encode()) or "{}")
        assert may_fail or day_log() == logged, day_log()
        assert set(said) <= {"hookSpecificOutput", "systemMessage"}  # nothing that could refuse a prompt
        own = said.get("hookSpecificOutput", {})
        assert own.get("permissionDecision", "deny") == "deny"
        return Answer(
            own.get("additionalContext", ""),
            said.get("systemMessage", ""),
            own.get("permissionDecisionReason", ""),
        )

    def shows(self, name="statusLine", columns=200, **fields):
        """Its status line."""
        sent = self.event(name, workspace={"current_dir": str(self.cwd)}, **fields)
        return self.run("night", "statusline", sent=sent, COLUMNS=str(columns))

    def start(self, source="startup"):
        return self.send(f"SessionStart.{source}")

    def says(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt)

    def tries(self, command):
        return self.send("PreToolUse", tool_input={"command": command})

    def runs(self, command):
        """As in Claude Code, a `cd` lasts, and the event already has the new folder."""
        began = time.time()
        self.cwd = Path(
            subprocess.check_output(f"{command}\npwd", shell=True, cwd=self.cwd, text=True).strip()
        )
        return self.send(
            "PostToolUse", tool_input={"command": command}, duration_ms=1000 * (time.time() - began)
        )

    def writes(self, name, text="Its work.\n"):
        (file := self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return self.send("PostToolUse", tool_name="Write", tool_input={"file_path": str(file)})
