"""A file of the book that is being edited. Every other byte stays, line endings included."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from graph.markdown import LINE_END
from pm.book.source import Source
from pm.errors import NightError
from pm.files import write_whole
from pm.workspace import Workspace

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

    def with_lines(self, new: list[str], after: int, *, replacing: int = 0) -> "Draft":
        """With `new` inserted after that many lines, in place of the next `replacing` lines."""
        body = self.text.removeprefix(_BOM)
        lines, end = _LINE.findall(body), after + replacing
        above, old, below = "".join(lines[:after]), "".join(lines[after:end]), "".join(lines[end:])
        ending = found[0] if (found := LINE_END.search(old) or LINE_END.search(body)) else "\n"
        if above and not above.endswith(("\n", "\r")):
            above += ending
        added = "".join(line + ending for line in new)
        if old and not old.endswith(("\n", "\r")):
            added = added.removesuffix(ending)
        return Draft(self.name, self.text[: len(self.text) - len(body)] + above + added + below)


@contextlib.contextmanager
def writing(workspace: Workspace) -> Iterator[Callable[[Draft], None]]:
    """The one way to change the book, so that two commands never overwrite each other's edits.

    It holds the book's lock, and gives a function that saves a file. Read that file inside the block.
    """
    with FileLock(workspace.private / "book.lock"):
        yield lambda draft: write_whole(workspace.root / draft.name, draft.text)
