"""Keeps a conversation's record current: whether it works, asks or rests, and which files it has edited."""

from __future__ import annotations

import time

from ops.day import conversations, store
from ops.day.event import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_FILES = 1000
_MOST_COMMANDS = 300
_LATE_SECONDS = 0.5  # by which this hook may follow a command's end


def handle(event: Event) -> None:
    known = event.conversation
    if event.name.startswith("PostToolUse") and store.names_in(known.file(conversations.QUESTIONS)):
        from ops.day.questions import close_about

        close_about(known, event.text("tool_name"), event.payload["tool_input"])
    edited, ran = _edited(event), _ran(event)
    same_state = _state(event, known) == known.state and event.name not in ("SessionStart", "Stop")
    if same_state and not (edited or ran):
        return
    with event.changing() as conversation:
        state = _state(event, conversation)
        if state != conversation.state or event.name in ("SessionStart", "Stop"):
            conversation.state, conversation.since = state, store.now()
        for path in edited:
            conversation.edited.pop(path, None)
            conversation.edited[path] = time.time()
        conversation.edited = dict(list(conversation.edited.items())[-_MOST_FILES:])
        conversation.ran = [*conversation.ran, *ran][-_MOST_COMMANDS:]
        if event.name in ("Stop", "StopFailure"):
            conversation.finished = conversation.since
        if event.name == "Stop":
            conversation.background = len(event.payload.get("background_tasks") or ())
            conversation.scheduled = [cron["prompt"] for cron in event.payload.get("session_crons") or ()]
        if event.name == "SessionStart" and event.text("source") != "compact":
            conversation.source, conversation.background = event.text("source"), 0
            conversation.limits = {}  # it may have another account now


def _state(event: Event, conversation: conversations.Conversation) -> Any:
    """Esc fires no hook, so an interrupted turn counts as working until Claude Code calls it idle."""
    was = conversation.state
    match event.name:
        case "SessionStart":
            return was if event.text("source") == "compact" else "idle"
        case "SessionEnd":
            return "ended"
        case "UserPromptSubmit":  # even after an end, which may have been another process's with this id
            return "working"
        case _ if was == "ended":  # a hook that was still on its way
            return was
        case "PermissionRequest":
            return "asking"
        case "Stop":
            return "working" if event.goes_on else "idle"
        case "StopFailure":
            return "limited" if _is_the_plans_limit(event, conversation) else "idle"
        case "Notification":
            idle = event.text("notification_type") == "idle_prompt"
            return "idle" if idle and was != "limited" else was
        case _ if event.text("agent_id") and was != "asking":  # a subagent may outlast the turn
            return was
    return "working"


def _is_the_plans_limit(event: Event, conversation: conversations.Conversation) -> bool:
    """A busy server gives the same `error`, and says so as an API error."""
    full = any(window["percent"] >= 100 for window in conversation.limits.values())
    busy = event.text("last_assistant_message").startswith("API Error")
    return event.text("error") == "rate_limit" and (full or not busy)


def _ran(event: Event) -> list[list[float]]:
    if event.text("tool_name") != "Bash" or not (took := event.payload.get("duration_ms")):
        return []
    now = time.time()
    return [[now - took / 1000 - _LATE_SECONDS, now]]


def _edited(event: Event) -> list[str]:
    failed = event.name == "PostToolUseFailure"
    if event.name != "PostToolUse" and not (failed and event.text("tool_name") == "Bash"):
        return []
    from ops.day.tool_calls import files_written

    return files_written(event)
