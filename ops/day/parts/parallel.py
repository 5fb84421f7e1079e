"""Two conversations in one checkout: each hears of the other, and neither destroys the other's edits.

A live conversation holds a file that it was the last to edit, for as long as that file is uncommitted.
"""

from __future__ import annotations

import os

from ops.day import conversations
from pm.places import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ops.day.conversations import Conversation
    from ops.day.event import Event


def handle(event: Event) -> None:
    # After `/clear` the same process has a new id, and the old one's end may not have been heard.
    others = [
        each for each in conversations.maybe_live() if event.session != each.id and event.pid != each.pid
    ]
    if others and event.name == "PreToolUse":
        _protect(event, others)
    elif others:
        _introduce(event, others)


def _introduce(event: Event, others: list[Conversation]) -> None:
    own = event.conversation
    told = [] if event.name == "SessionStart" else own.told_of  # a compaction loses what was said
    near = (each for each in others if own.checkout and each.checkout == own.checkout)
    if not (new := [each for each in near if each.id not in told and each.is_live()]):
        return
    from ops.day import checkout

    uncommitted = checkout.changes(own.checkout)
    for other in new:
        held = [os.path.relpath(path, own.checkout) for path in _edited_last(other, own)]
        files = checkout.some([path for path in held if path in uncommitted]) or "none so far"
        event.tell_claude(
            f"Another Claude Code conversation ({_name(other)}) is live in this checkout. Its uncommitted "
            f"files: {files}. Leave its files alone, and stage and commit only your own, by name."
        )
    with event.changing() as conversation:
        conversation.told_of = [*told, *(each.id for each in new)]


def _protect(event: Event, others: list[Conversation]) -> None:
    if not any(each.edited for each in others):
        return
    from ops.day.losses import losses

    if not (found := losses(event)):
        return
    own = conversations.load(event.session)
    for other in others:
        at_risk = [path for path in _edited_last(other, own) if any(loss.reaches(path) for loss in found)]
        if not at_risk or not other.is_live():
            continue
        from ops.day import checkout

        lost = [
            name
            for top in sorted({nearest(path, ".git") for path in at_risk} - {""})
            for name, letters in checkout.changes(top).items()
            if (path := os.path.join(top, name)) in at_risk
            and any(loss.reaches(path) and loss.takes(letters) for loss in found)
        ]
        if lost:
            event.refuse_tool(
                f"night-hook (parallel): this would destroy uncommitted work of another live conversation "
                f"({_name(other)}): {checkout.some(lost, 12)}. Name only your own files, work in a git "
                "worktree, or ask the person to have that conversation commit or end."
            )


def _edited_last(other: Conversation, own: Conversation) -> list[str]:
    return [path for path, at in other.edited.items() if at > own.edited.get(path, 0)]


def _name(other: Conversation) -> str:
    return f"{other.id[:8]}, process {other.pid}"
