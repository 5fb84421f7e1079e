"""What `night inbox` does. Only `apply` changes the book, and it does so through a decision."""

import contextlib
import secrets
import sqlite3
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from fence.credentials import masked
from health.troubles.signs import doctors_errors
from ops import decide
from ops.doctor.line import Diagnosis
from ops.recovery.current import reading
from pm import clock
from pm.book.charter import trusted_charter
from pm.book.repos import repo_named
from pm.decisions.asked import Asked
from pm.decisions.asking import ask, write_up
from pm.errors import CannotDo, NightError
from pm.inbox import items
from pm.inbox.items import Cause, Item
from pm.inbox.progress import Progress, progress_of
from pm.inbox.remedies import patch_of
from pm.logbook import Logbook
from pm.severity import Severity
from pm.text import one_line, printable
from pm.workspace import Workspace

_LONGEST_TITLE, _LONGEST_REMEDY, _LONGEST_EVIDENCE = 200, 1000, 3000


def listing(workspace: Workspace, id: str = "") -> list[Progress]:
    """As git now has it, so an item is closed the moment that its work is merged."""
    logbook = reading(workspace).logbook
    found = [items.find(logbook, id)] if id else items.every(logbook)
    return [progress_of(logbook, item, clock.tonight()) for item in found]


def add(
    workspace: Workspace, title: str, *, severity: Severity, evidence: str, remedy: str, repo: str, safe: bool
) -> Item:
    limits = {"title": _LONGEST_TITLE, "remedy": _LONGEST_REMEDY, "evidence": _LONGEST_EVIDENCE}
    for (name, most), text in zip(limits.items(), (title, remedy, evidence), strict=True):
        if len(text) > most:
            raise NightError(f"The {name} has more than {most:,} characters.", "Shorten it.")
    if not title.strip():
        raise NightError("The title is empty.", "Say what is wrong, or what is wanted.")
    item = Item(
        title=one_line(masked(title)),
        severity=severity,
        evidence=printable(masked(evidence.strip())),
        cause=Cause("by-hand", repo_named(trusted_charter(workspace), repo).name, secrets.token_hex(6)),
        remedy=one_line(masked(remedy.strip() or title), _LONGEST_REMEDY),
        is_work=True,
        safe=safe,
    )
    return items.add(Logbook(workspace), item, clock.tonight())


def close(workspace: Workspace, id: str, because: str) -> Item:
    [progress] = listing(workspace, id)
    if progress.item.state == "closed":
        return progress.item
    return items.save(Logbook(workspace), progress.item.closed_on(clock.tonight(), one_line(because, 400)))


def mark(workspace: Workspace, id: str, *, safe: bool) -> Item:
    item = _still_open(reading(workspace).logbook, id).item
    if safe and not item.is_work:
        raise CannotDo(f"No job can mend {item.id}.", item.remedy)
    return items.save(Logbook(workspace), replace(item, safe=safe))


def apply(workspace: Workspace, id: str, approve: Callable[[str], None]) -> Item:
    """`approve` is shown the patch, and raises to refuse it. The decision is asked only after that."""
    current = reading(workspace)
    progress, logbook = _still_open(current.logbook, id), Logbook(workspace)
    item = progress.item
    if progress.is_taken:
        fix = "An order would do that work twice. Let it end, then merge or drop it."
        raise CannotDo(f"A loop has taken {item.id}. {progress.waits}", fix)
    patch = patch_of(workspace, current.require_readable().book, logbook, item)
    approve(patch)
    question, source = f"Apply the remedy of {item.id}?", f"inbox {item.id} {secrets.token_hex(6)}"
    asked = Asked(date=clock.tonight(), key="", kind="inbox", source=source, question=question, patch=patch)
    ask(logbook, asked)
    write_up(workspace, logbook)
    number = max(each.number for each in logbook.find(Asked, key="") if each.patch == patch)
    decision = decide.apply(workspace, str(number), lambda change: None)
    return close(workspace, item.id, f"Its remedy was applied, as {decision.id}.")


def hear_doctor(lines: Sequence[Diagnosis]) -> None:
    """Keep its errors for the next scan. It may have found that there is nowhere to keep them."""
    with contextlib.suppress(NightError, OSError, sqlite3.Error):
        workspace = Workspace.find()
        before = doctors_errors(Logbook(workspace, preview=True))
        after = {
            line.check: before[line.check]
            for line in lines
            if line.status == "skipped" and line.check in before
        }
        after |= {
            line.check: (clock.tonight(), one_line(masked(line.message), 300))
            for line in lines
            if line.status == "fail"
        }
        if after != before:
            Logbook(workspace).remember("doctor", after)


def _still_open(reconciled: Logbook, id: str) -> Progress:
    progress = progress_of(reconciled, items.find(reconciled, id), clock.tonight())
    if (item := progress.item).state == "closed":
        raise CannotDo(f"{item.id} is closed. {item.closed_because}", "`night inbox` lists the open ones.")
    return progress
