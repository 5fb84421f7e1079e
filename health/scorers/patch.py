"""The output of `git diff` as files, hunks and lines."""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

# From some words, the path and the text of each line that holds one of them.
Search = Callable[[Sequence[str]], Iterable[tuple[str, str]]]


class DiffLine(NamedTuple):
    sign: str  # "+", "-" or " "
    text: str


class Hunk(Struct):
    heading: str  # the line that git shows after the @@, from somewhere above the hunk
    lines: list[DiffLine] = []
    old_start: int = 1  # the number of its first line, before and after
    new_start: int = 1

    def side(self, sign: str) -> list[DiffLine]:
        """The lines as they were ("-") or as they are now ("+")."""
        return [line for line in self.lines if line.sign in (sign, " ")]


class FileDiff(Struct):
    old_path: str
    path: str
    created: bool = False
    deleted: bool = False
    hunks: list[Hunk] = []

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def side(self, sign: str) -> list[DiffLine]:
        return [line for hunk in self.hunks for line in hunk.side(sign)]

    def changed(self, sign: str) -> list[str]:
        return [line.text for hunk in self.hunks for line in hunk.lines if line.sign == sign]


def read_patch(patch: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    for text in re.split(r"\r?\n", patch.removesuffix("\n")):
        if text.startswith("diff --git "):
            names = text.removeprefix("diff --git ")
            # Unless it was renamed, the two names are the same, so the second starts in the middle.
            path = _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")
            files.append(FileDiff(path, path))
        elif not files:
            continue
        elif text.startswith("@@ "):
            ranges, _, heading = text[3:].partition("@@")
            starts = map(int, re.findall(r"[-+](\d+)", ranges)[:2])
            files[-1].hunks.append(Hunk(heading.strip(), [], *starts))
        elif not files[-1].hunks:
            _read_header(files[-1], text)
        elif not text.startswith("\\"):
            files[-1].hunks[-1].lines.append(DiffLine(text[:1] or " ", text[1:]))
    return files


def _read_header(file: FileDiff, text: str) -> None:
    file.created |= text.startswith("new file mode")
    file.deleted |= text.startswith("deleted file mode")
    if moved := re.match(r"(?:rename|copy) (from|to) (.+)", text):
        setattr(file, "old_path" if moved[1] == "from" else "path", _unquoted(moved[2]))


def _unquoted(path: str) -> str:
    if not (path.startswith('"') and path.endswith('"')):
        return path
    return codecs.decode(path[1:-1], "unicode_escape").encode("latin-1").decode(errors="replace")
