"""One hook event as a part sees it, and the five things that a part can answer. None refuses a prompt."""

from __future__ import annotations

import os
import time

from ops.day import conversations
from pm.places import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_NOTE = 2500
_LONGEST_ANSWER = 8000  # from 12,000 characters, Claude Code gives the model a file's path instead
_HEARD_BY_CLAUDE = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")


class Event:
    def __init__(self, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.name = self.text("hook_event_name")
        self.session = self.text("session_id")
        self.cwd = self.text("cwd") or os.getcwd()
        self._earlier_cwd = ""
        named = os.environ.get("CLAUDE_PID", "")
        self.pid = int(named) if named.isdecimal() else os.getppid()
        self.goes_on = False  # a part has kept the turn from ending
        self._conversation: conversations.Conversation | None = None
        self._for_claude: list[str] = []
        self._for_person: list[str] = []
        self._refusals: list[str] = []
        self._decision: dict[str, Any] = {}

    def text(self, field: str) -> str:
        value = self.payload.get(field)
        return value if isinstance(value, str) else ""

    @property
    def conversation(self) -> conversations.Conversation:
        """Its record, to read. To write, use `changing`."""
        if not self._conversation:
            with self.changing() as self._conversation:
                first_prompt = self.name == "UserPromptSubmit" and self._conversation.pid != self.pid
                starts = first_prompt or (self.name == "SessionStart" and not self._earlier_cwd)
                self._earlier_cwd = self._earlier_cwd or self._conversation.cwd or self.cwd
                self._place(self._conversation)
            if starts:  # here, so that old prompts are deleted whichever parts are on
                conversations.tidy(self._conversation, time.time())
        return self._conversation

    @property
    def earlier_cwd(self) -> str:
        """Where a command began. After it, `cwd` is where its `cd` has led, but a subagent's stays put."""
        return self._earlier_cwd if self.conversation and not self.text("agent_id") else self.cwd

    def changing(self) -> conversations.changing:
        self._conversation = None
        return conversations.changing(self.session)

    def tell_claude(self, text: str) -> None:
        if text and self.name in _HEARD_BY_CLAUDE:
            self._for_claude.append(_cut(text, _LONGEST_NOTE))

    def tell_person(self, text: str) -> None:
        if text:
            self._for_person.append(_cut(text, _LONGEST_NOTE))

    def refuse_tool(self, reason: str) -> None:
        if self.name == "PreToolUse":
            self._refusals.append(_cut(reason, _LONGEST_NOTE))

    def keep_working(self, why: str) -> None:
        """At a Stop, context starts another turn, and without the warning that a block would show."""
        if self.name == "Stop":
            self.goes_on = True
            self._for_claude.append(_cut(why, _LONGEST_NOTE))

    def pass_on(self, decision: dict[str, Any]) -> None:
        """What the person has answered to a dialog."""
        if self.name == "PermissionRequest":
            self._decision = decision

    def answer(self) -> dict[str, Any]:
        """Never an "allow" of our own, which would override the person's permission rules."""
        own: dict[str, Any] = {}
        answer = {}
        if self._decision:
            own = {"decision": self._decision}
        elif self._refusals:
            own = {"permissionDecision": "deny", "permissionDecisionReason": "\n".join(self._refusals)}
        elif self._for_claude:
            own = {"additionalContext": _cut("\n".join(self._for_claude), _LONGEST_ANSWER)}
        if own:
            answer["hookSpecificOutput"] = {"hookEventName": self.name, **own}
        return answer | ({"systemMessage": "\n".join(self._for_person)} if self._for_person else {})

    def _place(self, conversation: conversations.Conversation) -> None:
        """From any event, since the plugin may be loaded in the middle of a conversation."""
        if self.pid != conversation.pid or self.name == "SessionStart":
            conversation.pid, conversation.pid_seen = self.pid, time.time()
        if conversation.cwd and self.text("agent_id"):  # a subagent has a folder and a mode of its own
            return
        effort = self.payload.get("effort")
        conversation.effort = (isinstance(effort, dict) and effort.get("level")) or conversation.effort
        conversation.permission_mode = self.text("permission_mode") or conversation.permission_mode
        conversation.cwd = os.path.realpath(self.cwd)
        conversation.checkout = nearest(self.cwd, ".git")
        conversation.config_dir = os.environ.get("CLAUDE_CONFIG_DIR", "")
        conversation.account = os.environ.get("NIGHT_ACCOUNT", "")
        conversation.transcript = self.text("transcript_path")


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
