"""The cost ledger that Loops kept. Each row becomes one charge, however often the file is read."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date as Date
from typing import Annotated

import msgspec

from pm import clock
from pm.book.schema import Charter, Problem
from pm.logbook import Logbook
from pm.records import Charge
from pm.workspace import Workspace

LEDGER = "00-ops/night/cost-ledger.jsonl"
_LONGEST_CAP = 31  # days


class _Row(msgspec.Struct):
    date: Date
    cost_usd: Annotated[float, msgspec.Meta(ge=0, le=1e9)]
    finished: object = ""
    model: object = ""


class _Reading(msgspec.Struct):
    stamp: tuple[int, int]
    unreadable: dict[str, int]  # a line for each date that has such rows


def count_ledger(workspace: Workspace, logbook: Logbook, charter: Charter, date: str) -> list[Problem]:
    """Bring the charges up to date. A row that cannot be read counts as a whole night, with a warning."""
    path = workspace.root / LEDGER
    if not path.exists():
        return []
    stamp, reading = (path.stat().st_mtime_ns, path.stat().st_size), logbook.recall("ledger", _Reading)
    if not reading or reading.stamp != stamp:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        with logbook.together():
            reading = _Reading(stamp, _charge(logbook, lines, charter, date))
            logbook.remember("ledger", reading)
    return [
        Problem(
            LEDGER,
            line,
            f"This row has no readable `date` and `cost_usd`, so the night of {day} is counted at the "
            "night's whole cap. Mend the row, or delete it.",
            "warning",
        )
        for day, line in reading.unreadable.items()
        if day >= clock.days_after(date, -_LONGEST_CAP)
    ]


def _charge(logbook: Logbook, lines: list[str], charter: Charter, tonight: str) -> dict[str, int]:
    """Rows that have left the file stay charged; a guess goes when its row is mended."""
    logbook.forget_imported_rows("unreadable ")
    known, seen = logbook.imported_rows(), Counter[str]()
    unreadable: dict[str, int] = {}
    for number, day, row in _rows(lines, tonight):
        charge = Charge(date=day, at=f"{day}T12:00:00+00:00", kind="imported", reserved_usd=0)
        if row:
            run = f"{day} {row.finished}"
            seen[run] += 1
            name, charge.cost_usd, charge.model = f"{run} {seen[run]}", row.cost_usd, str(row.model or "")
        else:
            unreadable.setdefault(day, number)
            name = f"unreadable {day}"
            charge.cost_usd, charge.basis = charter.cost_cap_per_night_usd, "unknown"
        charge.id, charge.billed = known.get(name, 0), charter.billing == "api"
        known[name] = logbook.save(charge).id
        logbook.note_imported_row(name, charge.id)
    return unreadable


def _rows(lines: list[str], tonight: str) -> Iterator[tuple[int, str, _Row | None]]:
    """Each row with its line and date. One that shows no date takes that of the row above."""
    day = next(filter(None, map(_date_in, lines)), tonight)
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = msgspec.json.decode(line, type=_Row, strict=False)
            except msgspec.DecodeError:
                row = None
            day = row.date.isoformat() if row else _date_in(line) or day
            yield number, day, row


def _date_in(line: str) -> str | None:
    found = re.search(r"\d{4}-\d\d-\d\d", line)
    try:
        return Date.fromisoformat(found[0]).isoformat() if found else None
    except ValueError:
        return None
