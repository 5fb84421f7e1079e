"""From references as written (`T001–T004`, a line of a `deps` block) to the items that they name."""

import re
from collections import Counter
from collections.abc import Iterator

from graph.checklist import Entry
from graph.clauses import EDGE_WORD, KINDS, RANGE_SIGN, Edge, spelling
from graph.ids import family, key, slug
from graph.markdown import Line
from graph.problems import LineProblem, did_you_mean

_DEPS_LINE = re.compile(rf"(?:[-*]\s+)?(\S+?):?\s+({EDGE_WORD})(?::\s*|\s+)(\S.*)", re.IGNORECASE)
_COMPARISONS = 50_000  # to spend on suggestions, so that a file full of errors is still refused quickly


class Names:
    """The ids of a checklist's entries, by index."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._index: dict[str, int] = {}
        self._comparisons = 0
        self.duplicates: list[LineProblem] = []
        for index, entry in enumerate(entries):
            if entry.id and (first := self._index.setdefault(key(entry.id), index)) != index:
                message = f"duplicate id {entry.id}, first used on line {entries[first].line}. Rename one."
                self.duplicates.append(LineProblem(entry.line, message))
        self._repeats: Counter[str] = Counter()
        self.ids = [entry.id or self._invent(index) for index, entry in enumerate(entries)]

    def find(self, reference: str, source: int | None = None) -> list[int] | None:
        """What an id, a title or a range names, or None. A range that runs backwards names nothing."""
        if (index := self._index.get(key(reference))) is not None:
            return [index]
        for first, last in _splits(reference):
            start, end = self._index.get(key(first)), self._index.get(key(last))
            if start is not None and end is not None:
                # A group that the range only enters would bring in items from beyond its end.
                entered = {*self.ancestors(end), *(self.ancestors(source) if source is not None else ())}
                return [index for index in range(start, end + 1) if index not in entered]
        name = slug(reference)
        # A title must be unique. An id that is spelled the same counts as a repeat of it.
        return [self._index[name]] if self._repeats[name] == 1 else None

    def ancestors(self, index: int) -> Iterator[int]:
        while (parent := self._entries[index].parent) is not None:
            yield (index := parent)

    def unknown(self, reference: str, line: int) -> LineProblem:
        for first, last in _splits(reference):
            if (key(first) in self._index) != (key(last) in self._index):
                reference = last if key(first) in self._index else first
                break
        hint = did_you_mean(reference, self.ids) if self._comparisons < _COMPARISONS else ""
        self._comparisons += len(self.ids)
        return LineProblem(line, f"unknown id {reference}.{hint or ' Name an item of this plan.'}")

    def _invent(self, index: int) -> str:
        stem = slug(self._entries[index].title)
        while True:
            self._repeats[stem] += 1
            name = stem if self._repeats[stem] == 1 else f"{stem}-{self._repeats[stem]}"
            if self._index.setdefault(name, index) == index:
                return name


def _splits(reference: str) -> Iterator[tuple[str, str]]:
    """Each way to read a range, since ids hold hyphens too. `T001-004` ends at T004."""
    for sign in RANGE_SIGN.finditer(reference[:200]):
        first, last = reference[: sign.start()], reference[sign.end() :]
        if not first[-1:].isalpha() or last[:1].isalpha():
            yield first, first[: len(family(first))] + last if last[:1].isdigit() else last


def read_deps(lines: list[Line], problems: list[LineProblem]) -> Iterator[tuple[str, Edge]]:
    """The edges of a `deps` block, each with the id that it starts from."""
    for line in lines:
        text = re.sub(r"(?:^|\s)(?:#(?!\d)|//).*", "", line.text).strip()
        if not text:
            continue
        match = _DEPS_LINE.fullmatch(text)
        references = [part.strip() for part in match[3].split(",")] if match else []
        if not match or not all(re.fullmatch(r"\S+(?: [-–—] \S+)?", part) for part in references):
            fix = "Write ID needs ID, ID after ID or ID requires_terminal ID."
            problems.append(LineProblem(line.number, f"unreadable deps line {text[:80]!r}. {fix}"))
            continue
        word = spelling(match[2])
        for reference in references:
            yield match[1], Edge(KINDS[word], reference, line.number, word)
