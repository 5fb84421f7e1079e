"""Sends a grep over the charter's `knowledge_folders` to `night search`, if that finds something there."""

import json
import os
import zlib

from fence.rules.files import holds
from fence.rules.greps import Grep, greps
from ops.day import store
from ops.day.event import Event
from pm.places import day_path, workspace_path

_SECONDS = 5  # with the time that ending QMD can take, less than the hook has
_RESULTS = 10  # as `night search` shows


def handle(event: Event) -> None:
    if not (found := greps(event.text("tool_name"), event.payload["tool_input"], event.cwd)):
        return
    root = workspace_path(event.cwd)
    named = _named_folders(root)
    for grep in found if named else ():
        grep.paths = [os.path.realpath(path) for path in grep.paths]
        if all(os.path.isdir(path) and any(holds(each, path) for each in named) for path in grep.paths):
            _send(event, root, grep)


def _named_folders(root: str) -> list[str]:
    """Kept in a file, so that the charter is parsed once after each edit and not before every grep."""
    if not (edited := store.modified(os.path.join(root, "pm/CHARTER.md"))):
        return []
    file = day_path("knowledge", f"{zlib.crc32(os.fsencode(root)):08x}.json")
    kept = store.read_json(file)
    if kept.get("edited") != edited:
        from pathlib import Path

        from pm.book.charter import read_charter
        from pm.qmd.folders import knowledge_folders
        from pm.workspace import Workspace

        workspace = Workspace(Path(root))
        folders = knowledge_folders(workspace, read_charter(workspace)[0])
        kept = {"edited": edited, "folders": list(map(str, folders))}
        store.write(file, json.dumps(kept))
    return list(kept["folders"])


def _send(event: Event, root: str, grep: Grep) -> None:
    """Once for the same words, since an index can lag behind its files."""
    tried, mark = event.conversation.file("greps"), f"{zlib.crc32(ascii(grep.words).encode()):08x}\n"
    if mark in store.read(tried):
        return
    store.append(tried, mark)
    if _is_answered(root, grep):
        event.refuse_tool(
            "night-hook (knowledge): these notes are indexed, and the index has matches. Run "
            "`night search -- WORDS` with the same words: it ranks them, and finds their other forms. "
            "If you need every exact match or the newest edits, repeat this call, and it will pass."
        )


def _is_answered(root: str, grep: Grep) -> bool:
    """Only the search itself can show that it works and covers these folders."""
    from pathlib import Path

    from msgspec.structs import replace

    from ops import knowledge
    from pm.book.charter import read_charter
    from pm.workspace import Workspace

    workspace = Workspace(Path(root))
    charter, _ = read_charter(workspace)
    hurried = replace(charter, qmd_timeout_seconds=min(charter.qmd_timeout_seconds, _SECONDS))
    hits, _ = knowledge.find(workspace, hurried, [grep.words], _RESULTS)
    return all(any(holds(path, os.path.join(root, hit.file)) for hit in hits) for path in grep.paths)
