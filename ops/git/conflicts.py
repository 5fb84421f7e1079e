"""A change that conflicts with a newer tip: all of it that fits is merged, and the rest is marked."""

import operator
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from ops.git.command import split_z
from ops.git.objects import ChangedPath, Objects

_LABELS = ("accepted meanwhile", "before either", "your work")
_MARKERS = tuple(f"{sign * 7} {label}" for sign, label in zip("<|>", _LABELS, strict=True))
_HUNK = re.compile(rf"^{_MARKERS[0]}\r?$.*?^{_MARKERS[2]}\r?$", re.MULTILINE | re.DOTALL)
_BOTH_ONLY_ADD = re.compile(
    rf"^{_MARKERS[0]}\r?\n((?:(?!\|{{7}} ).*\n)*){re.escape(_MARKERS[1])}\r?\n=======\r?\n"
    rf"((?:.*\n)*?){_MARKERS[2]}\r?\n".encode(),
    re.MULTILINE,
)
# Entries in these files stand alone. In code, two additions may clash unseen, as two tests of one name do.
_LIST_OF_ENTRIES = re.compile(
    r"(?i)(^|/)((change[-_]?log|changes|history|news|release[-_]?notes|releases|whats[-_]?new|authors|contributors)"
    r"(\.(md|markdown|rst|txt|adoc|rdoc))?|\.gitignore)$"
)
_LARGEST = 8 * 2**20  # bytes of a file that is merged by its lines
_OURS, _BASE, _THEIRS = "2", "1", "3"  # git's stages


@dataclass(frozen=True)
class Merge:
    tree: str
    hunks: dict[str, list[str]]  # by path, as they stand in `tree`
    others: list[str]  # git's words for conflicts that no marker can show, such as a deleted file

    @property
    def is_clean(self) -> bool:
        return not (self.hunks or self.others)


def merge_what_fits(objects: Objects, old: str, new: str, onto: str) -> Merge:
    """`onto` with the change from `old` to `new`. Where both only add to a changelog, both additions stay."""
    ours, theirs = objects.siblings(old, onto, new)
    tree, *rows = split_z(objects.git("merge-tree", "--write-tree", "-z", ours, theirs, ok=(0, 1)))
    staged = rows[: rows.index("")] if rows else []
    stages: dict[str, dict[str, str]] = defaultdict(dict)
    for row in staged:
        facts, path = row.split("\t", 1)
        _, blob, stage = facts.split()
        stages[path][stage] = blob
    listing = objects.listing(tree) if staged else {}
    texts = [path for path, blobs in stages.items() if _is_text(objects, blobs, listing.get(path))]
    unions = {path for path, driver in objects.attribute(onto, "merge", texts) if driver == "union"}
    hunks, entries = {}, []
    for path in texts:
        sides = [objects.read(stages[path].get(stage)) for stage in (_OURS, _BASE, _THEIRS)]
        if path in unions:
            text = _merged(objects, _ended(sides), "--union")
        elif _LIST_OF_ENTRIES.search(path):
            text = _BOTH_ONLY_ADD.sub(_both, _merged(objects, _ended(sides), "--diff3"))
        else:
            text = _merged(objects, sides, "--diff3")
        if found := _HUNK.findall(text.decode(errors="replace")):
            hunks[path] = found
        entries.append(ChangedPath(path, None, objects.store(text), listing[path][0]))
    others = [
        said.strip().replace(ours, "the accepted work").replace(theirs, _LABELS[2])
        for paths, kind, said in _messages(rows[len(staged) + 1 :])
        if kind.startswith("CONFLICT") and not (kind == "CONFLICT (contents)" and paths[0] in texts)
    ]
    return Merge(objects.with_entries(tree, entries) if entries else tree, hunks, others)


def still_marked(objects: Objects, tree: str) -> list[str]:
    """The files in which a marker of `merge_what_fits` is left."""
    return sorted({path for path, line in objects.lines_with(tree, _MARKERS) if line.strip() in _MARKERS})


def _is_text(objects: Objects, blobs: dict[str, str], merged: tuple[str, str] | None) -> bool:
    if not (merged and merged[0].startswith("100") and _OURS in blobs and _THEIRS in blobs):
        return False
    small = all(size <= _LARGEST for size in objects.sizes(list(blobs.values())).values())
    return small and not any(b"\0" in objects.read(blob) for blob in blobs.values())


def _ended(sides: list[bytes]) -> list[bytes]:
    """Adding to a file that lacks its last newline is no edit of its last line."""
    return [side + b"\n" if side and not side.endswith(b"\n") else side for side in sides]


def _both(hunk: re.Match[bytes]) -> bytes:
    """Both additions, under the heading that they share. Git's union drops a last line that they share."""
    ours, theirs = (side.splitlines(keepends=True) for side in hunk.groups())
    shared = len(list(takewhile(bool, map(operator.eq, ours, theirs))))
    if 0 < shared < min(len(ours), len(theirs)) and not (ours[-1] + theirs[-1]).strip():
        ours.pop()  # the blank line that ends their section
    return b"".join(ours + theirs[shared:])


def _merged(objects: Objects, sides: list[bytes], style: str) -> bytes:
    with tempfile.TemporaryDirectory(dir=objects.git_dir) as folder:
        files = [Path(folder, str(number)) for number in range(len(sides))]
        for file, side in zip(files, sides, strict=True):
            file.write_bytes(side)
        labels = [word for label in _LABELS for word in ("-L", label)]
        objects.git("merge-file", style, *labels, *files, ok=tuple(range(128)))  # the number of conflicts
        return files[0].read_bytes()


def _messages(rows: list[str]) -> list[tuple[list[str], str, str]]:
    """Each is a count, that many paths, a fixed name for its kind, and a sentence."""
    messages = []
    while rows and rows[0].isdigit():
        end = int(rows[0]) + 1
        messages.append((rows[1:end], rows[end], rows[end + 1]))
        rows = rows[end + 2 :]
    return messages
