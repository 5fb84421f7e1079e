"""Shows the person what `night day` has to say, since the terminal is Claude Code's."""

import os

from ops.day.event import Event

AT_THE_START = "NIGHT_NOTICE"  # a variable, for what it knows before there is a conversation


def handle(event: Event) -> None:
    if event.name == "SessionStart" and event.text("source") in ("startup", "resume", "fork"):
        event.tell_person(os.environ.get(AT_THE_START, ""))
    if event.conversation.notice:
        with event.changing() as conversation:
            event.tell_person(conversation.notice)
            conversation.notice = ""
