"""Ids whose numbering starts again under each heading, told apart by that heading: `phase-2.1`."""

import re
from collections import defaultdict
from dataclasses import replace

from graph.checklist import Entry
from graph.clauses import RANGE_SIGN
from graph.headings import read_heading
from graph.ids import family, key, slug

Path = tuple[str, ...]


def scoped(entries: list[Entry]) -> list[Entry]:
    """An edge means the id under its own heading, else the only one of that number. A lone repeat stays."""
    firsts: dict[str, dict[Path, str]] = defaultdict(dict)
    for entry in entries:
        if entry.id:
            firsts[family(entry.id)].setdefault(entry.headings, key(entry.id))
    scopes = {
        series: _scopes(list(first))
        for series, first in firsts.items()
        if len(set(first.values())) < len(first)
    }
    if not scopes:
        return entries
    names: dict[str, dict[Path, str]] = defaultdict(dict)
    for entry in entries:
        if entry.id and family(entry.id) in scopes:
            scope = scopes[family(entry.id)][entry.headings]
            names[key(entry.id)][entry.headings] = f"{scope}.{entry.id.removeprefix('#')}".lstrip(".")

    def meant(reference: str, headings: Path) -> str:
        if named := names.get(key(reference)):
            return named.get(headings) or (next(iter(named.values())) if len(named) == 1 else reference)
        ends = re.fullmatch(rf"(.*?\d)(?:{RANGE_SIGN.pattern})(.+)", reference)
        if ends and all(key(end) in names for end in ends.groups()):
            return " to ".join(meant(end, headings) for end in ends.groups())
        return reference

    return [
        replace(
            entry,
            id=entry.id and meant(entry.id, entry.headings),
            edges=[replace(edge, reference=meant(edge.reference, entry.headings)) for edge in entry.edges],
        )
        for entry in entries
    ]


def _scopes(paths: list[Path]) -> dict[Path, str]:
    """A name for each path, from the headings that not all of them have."""
    shared = set(paths[0]).intersection(*paths)
    return {path: ".".join(_short(text) for text in path if text not in shared) for path in paths}


def _short(text: str) -> str:
    heading = read_heading(text)
    return slug(f"{heading.word} {heading.id}" if heading.id else heading.title.partition(":")[0])
