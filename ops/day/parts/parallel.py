"""Two conversations in one checkout: each hears of the other, and neither destroys the other's edits.

A live conversation holds a file that it was the last to edit, for as long as that file is uncommitted.
A file that only changed while a command of its ran is probably its work, but could be the person's. So that
is kept from git's sweeping commands, and may still be edited.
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
    from ops.day.losses import Loss

    Change = tuple[str, str, str]
    """A checkout, a file's name in it, and what `git status` says of that."""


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
        conversations.end_the_dead(event.conversation)  # now, since a tool call's hook has no time for it
        _introduce(event, others)


def _introduce(event: Event, others: list[Conversation]) -> None:
    own = event.conversation
    told = [] if event.name == "SessionStart" else own.told_of  # a compaction loses what was said
    near = (each for each in others if own.checkout and each.checkout == own.checkout)
    if not (new := [each for each in near if each.id not in told and each.is_live()]):
        return
    from ops.day.losses import Loss
    from pm.day.lines import some

    for other in new:
        files = some(_lost([Loss(own.checkout, own.checkout)], other, own, others)) or "none so far"
        event.tell_claude(
            f"Another Claude Code conversation ({_name(other)}) is live in this checkout. Its uncommitted "
            f"files: {files}. Leave its files alone, and stage and commit only your own, by name."
        )
    with event.changing() as conversation:
        conversation.told_of = [*told, *(each.id for each in new)]


def _protect(event: Event, others: list[Conversation]) -> None:
    if not any(each.ran or any(each.edited.values()) for each in others):
        return
    from ops.day.losses import losses

    if not (found := losses(event)):
        return
    own = conversations.load(event.session)
    for other in others:
        if lost := _lost(found, other, own, others):
            from pm.day.lines import some

            event.refuse_tool(
                f"night-hook (parallel): this would destroy uncommitted work of another live conversation "
                f"({_name(other)}): {some(lost, 12)}. Name only your own files, work in a git "
                "worktree, or ask the person to have that conversation commit or end."
            )


def _lost(found: list[Loss], other: Conversation, own: Conversation, others: list[Conversation]) -> list[str]:
    """The names of the files of `other` that these losses would take."""
    edited = {path for path in other.edited_after(own) if any(loss.reaches(path) for loss in found)}
    sweeping = [loss for loss in found if other.ran and loss.checkout and loss.checkout == other.checkout]
    lost = []
    for path, change in _uncommitted([*edited, *(f"{loss.checkout}/." for loss in sweeping)]).items():
        if path in edited:
            theirs = any(loss.takes(*change) for loss in found) and _is_held(change, other.edited[path])
        else:
            at_risk = not own.edited.get(path) and any(loss.takes(*change) for loss in sweeping)
            theirs = at_risk and _who_ran_at(_changed(path), [own, *others]) == other.id
        lost += [change[1]] if theirs else []
    return lost


def _is_held(change: Change, edited_at: float) -> bool:
    """Not if that edit was committed while its conversation rested, and the file has changed again."""
    top, name, _ = change
    if _changed(f"{top}/{name}") < edited_at:
        return True
    from ops.day.checkout import committed_since

    return not committed_since(top, name, edited_at)


def _who_ran_at(moment: float, everyone: list[Conversation]) -> str:
    """Of several, the one whose command ended first: a formatter's run, say, within a long run of tests."""
    ends = ((ended, each.id) for each in everyone for began, ended in each.ran if began <= moment <= ended)
    return min(ends, default=(0, ""))[1]


def _changed(path: str) -> float:
    """Unlike the time of modification, no `cp -p` or `mv` carries this over. A removed file's is unknown."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return float("inf")


def _let_go(event: Event) -> None:
    """Of what is committed by now, since any later change to such a file is somebody else's."""
    if not (held := {path: at for path, at in event.conversation.edited.items() if at}):
        return
    uncommitted = _uncommitted(held)
    with event.changing() as conversation:
        for path, at in held.items():
            if path not in uncommitted and conversation.edited.get(path) == at:
                conversation.edited[path] = 0


def _uncommitted(paths: Iterable[str]) -> dict[str, Change]:
    """By its whole path. Git is asked about `paths` alone, since a checkout can be a whole home folder."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        by_folder.setdefault(path.rpartition("/")[0], []).append(path)
    asked: dict[str, list[str]] = {}
    for folder, files in by_folder.items():
        if top := nearest(folder, ".git"):
            asked.setdefault(top, []).extend(file[len(top) + 1 :] for file in files)
    if not asked:
        return {}
    from ops.day.uncommitted import changes

    found = ((top, changes(top, *(["."] if "." in names else names))) for top, names in asked.items())
    return {f"{top}/{name}": (top, name, how) for top, files in found for name, how in files.items()}


def _name(other: Conversation) -> str:
    return f"{other.id[:8]}, process {other.pid}"
