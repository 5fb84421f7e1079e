"""Writes a checkpoint before a compaction, and points Claude to a new one when the conversation goes on."""

from ops.day import checkpoint
from ops.day.event import Event


def handle(event: Event) -> None:
    known = event.conversation
    if event.name == "PreCompact":
        checkpoint.write(known.id, "a compaction")
    elif known.checkpoint_unread:
        event.tell_claude(checkpoint.pointer(known))
        with event.changing() as conversation:
            conversation.checkpoint_unread = False
