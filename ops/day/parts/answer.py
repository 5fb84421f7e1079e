"""While `night serve --terminals` runs, waits for the page to answer a dialog. The first answer wins."""

import os
import secrets
import time
from pathlib import Path

from ops import served
from ops.day import conversations, questions, store, terminals
from ops.day.event import Event
from pm.workspace import Workspace

_TICK = 0.25


def handle(event: Event) -> None:
    terminal = next((each for each in terminals.running() if each.conversation_id == event.session), None)
    # A subagent's dialog may be held back until its hooks have ended.
    if not terminal or event.text("agent_id") or not _is_served(terminal):
        return
    conversation = event.conversation
    question = questions.Question(
        secrets.token_hex(6), os.getpid(), event.text("tool_name"), event.payload["tool_input"]
    )
    questions.ask(conversation, question)
    try:
        while not (answer := questions.answer_to(conversation, question)):
            time.sleep(_TICK)
            stands = questions.asked(conversations.load(event.session)) == question
            if not (stands and terminal.is_running() and _is_served(terminal)):
                return
        event.pass_on(answer)
        with event.changing() as record:
            record.state, record.since = "working", store.now()
    finally:
        questions.close(conversation, question)


def _is_served(terminal: terminals.Terminal) -> bool:
    server = served.running(Workspace(Path(terminal.workspace)))
    return bool(server and server.terminals)
