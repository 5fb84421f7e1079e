"""Two conversations in one checkout: each hears of the other, and neither destroys the other's edits.

A live conversation holds a file that it was the last to edit, for as long as that file is uncommitted.
"""

from __future__ import annotations

import os

from ops.day import conversations
from pm.places import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ops.day.conversations import Conversation
    from ops.day.event import Event


def handle(event: Event) -> None:
    if event.name == "Stop":
        _let_go(event)
        return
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
    if not any(any(each.edited.values()) for each in others):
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
            os.path.relpath(path, nearest(path, ".git"))
            for path, letters in _uncommitted(at_risk).items()
            if path in at_risk and any(loss.reaches(path) and loss.takes(letters) for loss in found)
        ]
        if lost:
            event.refuse_tool(
                f"night-hook (parallel): this would destroy uncommitted work of another live conversation "
                f"({_name(other)}): {checkout.some(lost, 12)}. Name only your own files, work in a git "
                "worktree, or ask the person to have that conversation commit or end."
            )


def _let_go(event: Event) -> None:
    """Of what is committed by now, since any later change to such a file is somebody else's."""
    if not (held := {path: at for path, at in event.conversation.edited.items() if at}):
        return
    uncommitted = _uncommitted(held)
    with event.changing() as conversation:
        for path, at in held.items():
            if path not in uncommitted and conversation.edited.get(path) == at:
                conversation.edited[path] = 0


def _uncommitted(paths: Iterable[str]) -> dict[str, str]:
    """Git's two letters for each uncommitted file of the checkouts that hold `paths`, by its whole path."""
    from ops.day import checkout

    tops = {nearest(folder, ".git") for folder in set(map(os.path.dirname, paths))} - {""}
    return {f"{top}/{name}": how for top in sorted(tops) for name, how in checkout.changes(top).items()}


def _edited_last(other: Conversation, own: Conversation) -> list[str]:
    return [path for path, at in other.edited.items() if at > own.edited.get(path, 0)]


def _name(other: Conversation) -> str:
    return f"{other.id[:8]}, process {other.pid}"
