"""A diff as the judge meets it: in portions that fit a prompt, and as the text that its quotes must be in."""

import re
from functools import cached_property

from health.scorers.patch import read_patch
from pm.text import printable

PORTION = 100_000  # characters

_LOCK_FILE = re.compile(r"[.-]lock(\.json|\.yaml|b)?$|go\.sum$")


class Diff:
    def __init__(self, patch: str) -> None:
        sections = re.split(r"(?<=\n)(?=diff --git )", patch)
        self._files = [(file, text) for text in sections for file in read_patch(text)]
        self.paths = [file.path for file, _ in self._files]

    def portions(self) -> list[str]:
        """Whole files where they fit. Lock files come last, so that the money goes on the code first."""
        portions = [""]
        for _, text in sorted(self._files, key=lambda pair: bool(_LOCK_FILE.search(pair[0].path))):
            for piece in _pieces(text):
                if portions[-1] and len(portions[-1]) + len(piece) > PORTION:
                    portions.append("")
                portions[-1] += piece
        return portions

    def locate(self, quote: str, likely: str) -> str | None:
        """The file whose diff holds `quote`, with or without its + and - signs. Spacing is not compared."""
        wanted = _plain(quote)
        paths = [path for path, readings in self._readings if any(wanted in text for text in readings)]
        return likely if likely in paths else next(iter(paths), None)

    @cached_property
    def _readings(self) -> list[tuple[str, list[str]]]:
        readings = []
        for file, text in self._files:
            sides = [[line.text for hunk in file.hunks for line in hunk.side(sign)] for sign in "+-"]
            readings.append((file.path, [_plain(text), *(_plain("\n".join(side)) for side in sides)]))
        return readings


def _pieces(text: str) -> list[str]:
    """One file's diff, cut at the ends of lines where it can be. Each piece names the file."""
    heading, pieces = text.partition("\n")[0], []
    while len(text) > PORTION:
        cut = text.rfind("\n", PORTION // 2, PORTION) + 1 or PORTION
        pieces.append(text[:cut])
        text = f"{heading}\n@@ continued @@\n{text[cut:]}"
    return [*pieces, text]


def _plain(text: str) -> str:
    return " ".join(printable(text).split())
