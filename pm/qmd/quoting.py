"""Which notes a job may be quoted. One client's never reach another's."""

import os
from collections.abc import Iterator
from pathlib import Path

from pm.book.schema import Charter, Repo
from pm.checkouts import checkouts
from pm.qmd.folders import RECORDS, Collections
from pm.search import Hit
from pm.text import code
from pm.workspace import Workspace


def quotable(charter: Charter, repo: Repo, collections: Collections) -> list[str]:
    return [name for name in repo.qmd_collections if not _why_withheld(charter, repo, name, collections)]


def withheld(charter: Charter, collections: Collections) -> Iterator[str]:
    """Why a repository does not get a collection that it names, with the fix."""
    for repo in charter.repos:
        for name in repo.qmd_collections:
            if why := _why_withheld(charter, repo, name, collections):
                yield f"Jobs in {repo.name} are quoted nothing from the collection {code(name)}: {why}"


def _why_withheld(charter: Charter, repo: Repo, name: str, collections: Collections) -> str:
    if name not in collections:
        return "QMD has none of that name. See `qmd collection list`."
    if collections[name].pattern == RECORDS:
        return "it holds every client's records, and a job gets its own repository's anyway. Take it out."
    for other in _of_other_clients(charter, repo):
        if collections[name].folder in _named_folders(other, collections):
            return f"{other.name}, of another client, names the same folder. Give each client its own."
    return ""


def may_quote(workspace: Workspace, charter: Charter, repo: Repo, collections: Collections, hit: Hit) -> bool:
    """A collection may hold the records, or another client's folder, which stays that client's."""
    if hit.collection not in quotable(charter, repo, collections):
        return False
    file, own = Path(os.path.realpath(hit.file)), collections[hit.collection].folder
    theirs = [
        folder
        for other in _of_other_clients(charter, repo)
        for folder in (*map(Path.resolve, checkouts(other.path)), *_named_folders(other, collections))
    ]
    records = [workspace.decisions.parent.resolve(), workspace.nights.resolve(), workspace.private.resolve()]
    records += [each.folder for each in collections.values() if each.pattern == RECORDS]  # any workspace's
    return (
        file.is_relative_to(own)
        and file.parent != workspace.root.resolve()  # REPORT.md and ALERT.md tell of every client
        and not any(map(file.is_relative_to, records))
        and not any(file.is_relative_to(folder) and folder.is_relative_to(own) for folder in theirs)
    )


def _of_other_clients(charter: Charter, repo: Repo) -> list[Repo]:
    """As with accounts, the repositories without a client count as one more client."""
    return [other for other in charter.repos if other.client.casefold() != repo.client.casefold()]


def _named_folders(repo: Repo, collections: Collections) -> list[Path]:
    return [collections[name].folder for name in repo.qmd_collections if name in collections]
