"""While `night serve --terminals` runs, waits for the page to answer a dialog. The first answer wins."""

import os
import time
from pathlib import Path

from ops import served
from ops.day import conversations, questions, terminals
from ops.day.event import Event
from pm.workspace import Workspace

_TICK = 0.25
_SECONDS_WITH_NO_DIALOG = 3  # it opens a moment after this hook starts, and closes between two of a kind


def handle(event: Event) -> None:
    terminal = next((each for each in terminals.running() if each.conversation_id == event.session), None)
    # A subagent's dialog may be held back until its hooks have ended.
    if not terminal or event.text("agent_id") or not _is_served(terminal):
        return
    conversation = event.conversation
    question = questions.Question(
        str(time.time_ns()), os.getpid(), event.text("tool_name"), event.payload["tool_input"]
    )
    questions.ask(conversation, question)
    last_shown = time.monotonic()
    try:
        while not (answer := questions.answer_to(conversation, question)):
            time.sleep(_TICK)
            if conversations.load(event.session).shows_a_dialog():
                last_shown = time.monotonic()
            is_shown = time.monotonic() - last_shown < _SECONDS_WITH_NO_DIALOG
            stands = is_shown and question in questions.asked(conversation)
            if not (stands and terminal.is_running() and _is_served(terminal)):
                return
        event.pass_on(answer)
    finally:
        questions.close(conversation, question)


def _is_served(terminal: terminals.Terminal) -> bool:
    server = served.running(Workspace(Path(terminal.workspace)))
    return bool(server and server.terminals)
