"""A file of the book that is being added to. Every byte that was there stays, line endings included."""

import re
from dataclasses import dataclass
from pathlib import Path

from pm.book.source import Source
from pm.errors import NightError

_BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Draft:
    name: str
    text: str  # exactly as it is stored

    @classmethod
    def read(cls, path: Path, root: Path) -> "Draft":
        source = Source.read(path, root)
        if source.problems:
            raise NightError(str(source.problems[0]))
        return cls(source.name, path.read_bytes().decode() if path.exists() else "")

    def source(self) -> Source:
        """As the readers would get it from the disk."""
        return Source(self.name, re.sub(r"\r\n?", "\n", self.text.removeprefix(_BOM)))

    def with_lines(self, new: list[str], after: int) -> "Draft":
        """With `new` inserted after that many lines."""
        body = self.text.removeprefix(_BOM)
        ending = found[0] if (found := re.search(r"\r\n|\r|\n", body)) else "\n"
        lines = _LINE.findall(body)
        above, below = "".join(lines[:after]), "".join(lines[after:])
        if above and not above.endswith(("\n", "\r")):
            above += ending
        added = "".join(line + ending for line in new)
        return Draft(self.name, self.text[: len(self.text) - len(body)] + above + added + below)
