"""The saved pages: `.night/watch/<source>/<hash>.txt`, each as old as its file."""

import hashlib
import time
from pathlib import Path

from msgspec.structs import replace

from ops.agents import AGENTS
from pm import clock, watching
from pm.book.schema import Charter
from pm.files import write_whole
from pm.logbook import Logbook
from pm.quota.candidates import accounts_in_use
from pm.watching import Change, Look, Source
from pm.workspace import Workspace


def look(workspace: Workspace, logbook: Logbook, charter: Charter, date: str) -> Look:
    """Fetch and save every source. One that cannot be read keeps its last page."""
    from ops.watch import fetching

    changelogs = [AGENTS[account.agent].CLI.changelog for account in accounts_in_use(charter)]
    urls = list(
        dict.fromkeys(url for each in charter.watch for url in (changelogs if each == "agents" else [each]))
    )
    known, sources = {each.key: each for each in watching.last_look(logbook).sources}, []
    for url, text in zip(urls, fetching.fetch_all(urls), strict=True):
        source = known.get(_hash(url)) or Source(key=_hash(url), name=fetching.name_of(url))
        if isinstance(text, str):
            write_whole(_file(workspace, source, new := _hash(text)), text)
            saved = source.saved if new == source.hash else clock.timestamp()
            source = replace(source, hash=new, saved=saved, first=source.first or new)
        sources.append(replace(source, trouble="" if isinstance(text, str) else str(text)))
    logbook.remember("watch", seen := Look(date, tuple(sources)))
    _clear_old_pages(workspace, logbook, charter, seen)
    return seen


def changes(workspace: Workspace, logbook: Logbook, seen: Look, client: str) -> list[Change]:
    def text(source: Source, hash: str) -> str:
        file = _file(workspace, source, hash)
        return file.read_text(encoding="utf-8") if file.exists() else ""

    unread = watching.unread(logbook, seen, client)
    return [Change(source, text(source, old), text(source, source.hash)) for source, old in unread.items()]


def _clear_old_pages(workspace: Workspace, logbook: Logbook, charter: Charter, seen: Look) -> None:
    needed = {source.hash for source in seen.sources}
    for client in {repo.client.casefold() for repo in charter.repos}:
        needed |= set(watching.unread(logbook, seen, client).values())
    for file in (workspace.private / "watch").glob("*/*.txt"):
        if file.stem not in needed and time.time() - file.stat().st_mtime > charter.retention_days * 86400:
            file.unlink()


def _file(workspace: Workspace, source: Source, hash: str) -> Path:
    return workspace.private / "watch" / source.key / f"{hash}.txt"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
