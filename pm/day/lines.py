"""Single lines for a terminal of any width, and the words for what waits."""

from __future__ import annotations

from unicodedata import combining, east_asian_width

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Part = Sequence[tuple[int, str]]
    """Its wordings, longest first, each with how much it matters."""

_BETWEEN = " · "
_WAITS = {
    "unreadable": ("the workspace cannot be read",) * 2,
    "alert": ("{} alert", "{} alerts"),
    "book": ("the book has an error",) * 2,
    "stop": ("nights are stopped",) * 2,
    "decision": ("{} decision", "{} decisions"),
    "merge": ("{} to merge",) * 2,
    "look": ("{} to look at",) * 2,
}


def in_words(kinds: Iterable[str]) -> list[str]:
    """What waits, counted by kind."""
    listed = list(kinds)
    return [words[n > 1].format(n) for kind, words in _WAITS.items() if (n := listed.count(kind))]


def some(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(cut(_plain(name), 120) for name in names[:most]) + more


def fit(parts: Sequence[Part], columns: int) -> str:
    """Until the line fits, the wording that matters least gives way to its part's next, or to nothing."""
    left = [[(worth, _plain(text)) for worth, text in part if text] for part in parts]
    while True:
        left = [part for part in left if part]
        line = _BETWEEN.join(part[0][1] for part in left)
        if width(line) <= columns:
            return line
        if sum(map(len, left)) == 1:
            return cut(line, columns)
        min(left, key=lambda part: part[0][0]).pop(0)


def cut(line: str, columns: int) -> str:
    if width(line) <= columns:
        return line
    line = line[: 2 * columns]
    while line and width(line) >= columns:
        line = line[:-1]
    return f"{line}…"


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)


def _plain(text: str) -> str:
    """A folder's or a branch's name could otherwise break the line or repaint the terminal."""
    return "".join(each if each.isprintable() else "\ufffd" for each in " ".join(text.split()))
