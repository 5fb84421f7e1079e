"""Asking the person's QMD index beside our own, and giving it the records. Nothing depends on its answer."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ops.machine import process, supervising
from pm import search
from pm.book.schema import Charter, Repo
from pm.errors import CannotDo, NightError
from pm.logbook import Logbook
from pm.qmd import folders, quoting, searching
from pm.search import Hit
from pm.text import one_line, without_colours
from pm.workspace import Workspace

# A schedule records these too, so a night and a terminal mean the same index. No login is among them.
_VARIABLES = ("PATH", "HOME", "LANG", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
_FAILURE = "qmd-failure"
_MOST_NOTES = 3


class Qmd:
    """Whatever goes wrong with it is a NightError."""

    def __init__(self, workspace: Workspace, charter: Charter) -> None:
        self.workspace, self.charter = workspace, charter
        self.collections = folders.read_collections()

    def search(self, words: list[str], names: list[str], limit: int) -> list[Hit]:
        """In the collections with these names; with none, in those that QMD searches by default."""
        scope = [f"--collection={name}" for name in names]
        answer = self._run("search", "--json", "-n", str(limit), *scope, "--", searching.query(words))
        return list(searching.hits(answer, self.collections))

    def notes(self, words: list[str], limit: int) -> list[Hit]:
        """Leaves out the workspace's records, of which our own index is never out of date."""
        names = [
            name
            for name, each in self.collections.items()
            if each.include_by_default and not each.is_records_of(self.workspace)
        ]
        return [hit for hit in self.search(words, names, limit) if hit.collection in names]

    def about(self, repo: Repo, title: str, definition: str) -> Iterator[Hit]:
        """What a job in `repo` may be quoted, best first. A note may come twice."""
        names = quoting.quotable(self.charter, repo, self.collections)
        for query in searching.queries_about(title, definition) if names else ():
            for hit in self.search([query], names, 4 * _MOST_NOTES):
                if quoting.may_quote(self.workspace, self.charter, repo, self.collections, hit):
                    yield hit

    def take_records(self) -> None:
        """Added anew, since `qmd update` would also run every collection's own command, such as a pull."""
        name, is_included = f"night-{self.workspace.id}", True
        for known, each in self.collections.items():
            if each.is_records_of(self.workspace):
                name, is_included = known, each.include_by_default
                self._run("collection", "remove", name)
        self._run(
            "collection", "add", self.workspace.decisions.parent, "--name", name, "--mask", folders.RECORDS
        )
        if not is_included:
            self._run("collection", "exclude", name)

    def _run(self, *args: str | Path) -> bytes:
        if not (program := shutil.which("qmd")):
            raise CannotDo(
                "`qmd` is not on PATH.",
                "Install QMD, and run `night schedule on` again so that a schedule has its folder too.",
            )
        seconds = self.charter.qmd_timeout_seconds
        try:
            with tempfile.TemporaryDirectory(dir=self.workspace.private) as scratch:  # which no job reads
                output, errors = Path(scratch, "output"), Path(scratch, "errors")
                ended = supervising.supervise(
                    [Path(program).absolute(), *args],
                    cwd=Path("/"),  # elsewhere, a project's own `.qmd/` could take the index's place
                    env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
                    output=output,
                    errors=errors,
                    seconds=seconds,
                )
                if ended.stopped == "timeout":
                    raise CannotDo(f"QMD did not answer in {seconds:g} s.", "Raise `qmd_timeout_seconds`.")
                if not (ended.stopped or ended.exit_code):
                    return output.read_bytes()
                said = one_line(without_colours(process.tail(errors))) or f"exit code {ended.exit_code}"
        except OSError as error:
            said = str(error)
        raise CannotDo(f"QMD failed ({said}).", "Try `qmd status`; it needs Node 22 or later.")


def find(workspace: Workspace, charter: Charter, words: list[str], limit: int) -> tuple[list[Hit], str]:
    """Our hits and QMD's in turns, since their scores do not compare; and why QMD gave none, if it failed."""
    logbook = Logbook(workspace, preview=True)
    search.refresh(workspace, logbook)
    ours = search.search(logbook, words, limit)
    if not (charter.qmd and searching.query(words).strip()):
        return ours, ""
    try:
        notes = Qmd(workspace, charter).notes(words, limit)
    except NightError as error:
        return ours, str(error)
    known = {str((workspace.root / hit.file).resolve()) for hit in ours}
    by_file = {hit.file: hit for hit in notes if hit.file not in known}  # collections may overlap
    return [hit for pair in zip_longest(ours, by_file.values()) for hit in pair if hit][:limit], ""


def for_a_job(
    logbook: Logbook, charter: Charter, repo: Repo, date: str, title: str, definition: str
) -> list[Hit]:
    """A failure is kept for `conclude`, and until then no other job waits for QMD."""
    if not (charter.qmd and repo.qmd_collections) or _failure(logbook, date):
        return []
    found: dict[str, Hit] = {}
    try:
        for hit in Qmd(Workspace.find(), charter).about(repo, title, definition):
            found.setdefault(hit.file, hit)
            if len(found) == _MOST_NOTES:
                break
    except NightError as error:
        logbook.remember(_FAILURE, (date, str(error)))
    return list(found.values())


def conclude(workspace: Workspace, logbook: Logbook, charter: Charter, date: str) -> list[str]:
    """Give QMD the records, unless it has failed tonight. Returns what the report must say."""
    if failure := _failure(logbook, date):
        logbook.remember(_FAILURE, None)
        return [f"The night went on without QMD. {failure}"]
    try:
        index = Qmd(workspace, charter)
        index.take_records()
    except NightError as error:
        return [f"QMD did not get the records; the next night tries again. {error}"]
    return list(quoting.withheld(charter, index.collections))


def _failure(logbook: Logbook, date: str) -> str:
    when, what = logbook.recall(_FAILURE, tuple[str, str]) or ("", "")
    return what if when == date else ""
