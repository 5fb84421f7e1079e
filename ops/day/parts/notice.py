"""Shows the person what `night day` has to say, since the terminal is Claude Code's."""

from ops.day.event import Event


def handle(event: Event) -> None:
    if event.conversation.notice:
        with event.changing() as conversation:
            event.tell_person(conversation.notice)
            conversation.notice = ""
