"""Each job's diff, cut to what a page can carry, with the lines that the judge quoted marked."""

from dataclasses import dataclass, replace
from pathlib import Path

from health.assessment import Point
from health.desk.facts import Facts
from health.scorers.patch import FileDiff, read_patch

_MOST_BYTES, _MOST_FILES, _MOST_LINES, _MOST_LETTERS = 1_000_000, 40, 400, 300
_MOST_LINES_ON_A_PAGE = 8000
_KINDS = {"+": "add", "-": "del", " ": "same"}


@dataclass(frozen=True)
class DiffRow:
    kind: str  # add, del, same or hunk
    text: str
    quoted: bool = False
    number: int = 0  # of its line in the new file, or for `del` in the old one


@dataclass(frozen=True)
class File:
    source: FileDiff
    rows: list[DiffRow]
    left_out: int  # rows


@dataclass(frozen=True)
class ShownDiff:
    files: list[File]
    added: int
    removed: int
    whole: bool


def diffs(facts: Facts) -> dict[int, ShownDiff]:
    """By the job's id. A job whose saved patch is gone has none."""
    saved = {
        case.job.id: case.assessment for case in facts.cases if case.assessment and case.assessment.patch
    }
    room = min(_MOST_LINES, _MOST_LINES_ON_A_PAGE // max(1, len(saved)))
    return {
        job: _diff(path, assessment.judgement.points if assessment.judgement else [], room)
        for job, assessment in saved.items()
        if (path := facts.workspace.root / assessment.patch).is_file()
    }


def _diff(path: Path, points: list[Point], room: int) -> ShownDiff:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as saved:
        sources, more = read_patch(saved.read(_MOST_BYTES)), saved.read(1)
    # What the judge objects to comes first, so that it is not what gets cut.
    sources.sort(key=lambda source: not quotes_in(source, points))
    rows = [[*map(_short, rows_of(source, points))] for source in sources[:_MOST_FILES]]
    shares = _shares([len(each) for each in rows], room)
    files = [
        File(source, _cut(each, share), len(each) - share)
        for source, each, share in zip(sources, rows, shares, strict=False)
    ]
    added, removed = (sum(len(source.changed(sign)) for source in sources) for sign in "+-")
    whole = not more and len(files) == len(sources) and not any(file.left_out for file in files)
    return ShownDiff(files, added, removed, whole)


def _shares(sizes: list[int], room: int) -> list[int]:
    """Small files whole, and the rest alike, so that a lock file crowds nothing out."""
    shares = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], room // (len(sizes) - done))
        room -= shares[index]
    return shares


def _cut(rows: list[DiffRow], share: int) -> list[DiffRow]:
    """From the top, or else around the first quoted line."""
    first = next((n for n, row in enumerate(rows) if row.quoted), 0)
    start = 0 if first < share else min(first - share // 2, len(rows) - share)
    return rows[start : start + share]


def _short(row: DiffRow) -> DiffRow:
    return row if len(row.text) <= _MOST_LETTERS else replace(row, text=f"{row.text[:_MOST_LETTERS]}…")


def quotes_in(source: FileDiff, points: list[Point]) -> set[str]:
    """The lines of this file that the judge objects to."""
    quotes = (point.quote for point in points if point.adverse and point.path == source.path)
    return {part for quote in quotes for line in quote.splitlines() if (part := line.lstrip("+-").strip())}


def rows_of(source: FileDiff, points: list[Point]) -> list[DiffRow]:
    quoted = quotes_in(source, points)
    rows: list[DiffRow] = []
    for hunk in source.hunks:
        if rows or hunk.heading:
            rows.append(DiffRow("hunk", hunk.heading))
        old, new = hunk.old_start, hunk.new_start
        for sign, text in hunk.lines:
            marked = sign != " " and any(part in text for part in quoted)
            rows.append(DiffRow(_KINDS.get(sign, "same"), text, marked, old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
    return rows
