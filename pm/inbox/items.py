"""The inbox's items, as the logbook keeps them. One cause is one item, under one id for good."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pm.errors import NightError
from pm.logbook import Logbook
from pm.severity import SEVERITIES, Severity
from pm.text import one_line


class Cause(Struct, frozen=True):
    rule: str  # of the scan; or `by-hand`, `watch` or `bench`
    repo: str = ""  # empty: it is about no one repository
    subject: str = ""  # the test, host or note, where a rule can find several


class Edit(Struct, frozen=True):
    """A dial's new value. A list gets it as one more entry."""

    dial: str
    value: str | float
    loop: str = ""  # empty: the dial is the charter's


class Item(Struct, frozen=True, kw_only=True):
    """`title` and `evidence` may quote an agent or a page. `remedy` is our words or the person's."""

    id: str = ""  # as in `I-3`
    title: str
    severity: Severity = "warn"
    evidence: str = ""
    state: Literal["open", "closed"] = "open"
    cause: Cause
    remedy: str
    edits: tuple[Edit, ...] = ()  # the remedy, if it is a patch to the book
    is_work: bool = False  # the remedy is an order's definition of done
    check: str = ""  # of that order
    safe: bool = False  # an `improve` loop may take it unasked
    opened: str = ""  # the night on which it last was
    closed: str = ""
    closed_because: str = ""
    by_merge: bool = False  # so it is closed only for as long as the base has that work

    @property
    def number(self) -> int:
        return int(self.id[2:])

    def closed_on(self, date: str, because: str) -> "Item":
        return replace(self, state="closed", closed=date, closed_because=because)

    def reopened(self) -> "Item":
        return replace(self, state="open", closed="", closed_because="", by_merge=False)


def every(logbook: Logbook) -> list[Item]:
    """The worst first, and of those the oldest."""
    items = logbook.recall_each("inbox:", Item)
    return sorted(items, key=lambda item: (-SEVERITIES.index(item.severity), item.number))


def find(logbook: Logbook, id: str) -> Item:
    """`id` may be typed as `I-3`, `i03` or `3`."""
    typed = re.fullmatch(r"(?:[Ii]-?)?0*([0-9]{1,9})", id)
    if not (item := typed and logbook.recall(f"inbox:I-{typed[1]}", Item)):
        raise NightError(f"The inbox has no item {one_line(id)}.", "`night inbox --all` lists them.")
    return item


def of_cause(logbook: Logbook, cause: Cause) -> Item | None:
    return next((item for item in every(logbook) if item.cause == cause), None)


def save(logbook: Logbook, item: Item) -> Item:
    logbook.remember(f"inbox:{item.id}", item)
    return item


def add(logbook: Logbook, new: Item, date: str) -> Item:
    """Open an item for its cause. If there is one, it is brought up to date and keeps the person's mark."""
    with logbook.together():
        if old := of_cause(logbook, new.cause):
            opened = old.opened if old.state == "open" else date
            return save(logbook, replace(new, id=old.id, safe=old.safe, opened=opened))
        return save(logbook, replace(new, id=f"I-{len(every(logbook)) + 1}", opened=date))
