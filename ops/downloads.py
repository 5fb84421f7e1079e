"""What setup downloaded on the person's own commit, kept for every slot and for later nights.

Only a setup with the network writes it, and a job only ever gets a duplicate, so no job can alter another's.
"""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from datetime import date as Date
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct

from ops import plain
from ops.machine import folders
from pm import clock
from pm.files import write_whole
from pm.job import Interrupted, Reason
from pm.workspace import Workspace

_LIFE = timedelta(days=7)  # after which a dependency that is not pinned is fetched anew


class Note(Struct):
    date: str
    size: int  # bytes
    made: list[str]  # the files that setup made in the copy
    suffices: bool = True  # until setup is seen to need the network even so


class Downloads:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cache, self._note = folder, folder / "cache", folder / "note"

    @classmethod
    def of(cls, workspace: Workspace, recipe: object) -> "Downloads":
        """`recipe` is all that decides what is downloaded."""
        return cls(_root(workspace) / hashlib.sha256(repr(recipe).encode()).hexdigest()[:16])

    def note(self) -> Note | None:
        """None unless they are whole, and young enough."""
        note = plain.loads(self._note.read_bytes(), Note) if self._note.exists() else None
        is_young = note and Date.fromisoformat(clock.tonight()) - Date.fromisoformat(note.date) < _LIFE
        return note if is_young else None

    @contextlib.contextmanager
    def alone(self, watch: Callable[[], str | None]) -> Iterator[None]:
        """So that the other slots wait for one download, and do not each make their own."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder.with_suffix(".lock"))
        while not lock.is_locked:
            if reason := watch():
                raise Interrupted(Reason(reason))
            with contextlib.suppress(Timeout):
                lock.acquire(timeout=0.2)
        try:
            yield
        finally:
            lock.release()

    def keep(self, cache: Path, made: set[str]) -> None:
        self.remove()
        self.folder.mkdir()
        folders.duplicate(cache, self.cache)
        size = sum(file.lstat().st_size for file in self.cache.rglob("*"))
        write_whole(self._note, plain.dumps(Note(clock.tonight(), size, sorted(made))))

    def suffice_for(self, stamp: str) -> None:
        (self.folder / f"enough-for-{stamp}").touch()

    def sufficed_for(self, stamp: str) -> bool:
        note = (self.folder / f"enough-for-{stamp}").exists() and self.note()
        return bool(note and note.suffices)

    def fall_short(self, note: Note) -> None:
        write_whole(self._note, plain.dumps(Note(note.date, note.size, [], suffices=False)))

    def remove(self) -> None:
        self._note.unlink(missing_ok=True)  # first, or half of them would pass for all
        folders.remove(self.folder)


def clear_away(workspace: Workspace, most_gb: float) -> None:
    """Those that are too old, and the oldest of the others until the rest fit; none that is being made."""
    room = most_gb * 2**30
    found = [(each, each.note()) for each in map(Downloads, _root(workspace).glob("?" * 16))]
    for each, note in sorted(found, key=lambda pair: pair[1].date if pair[1] else "", reverse=True):
        if note and note.size <= room:
            room -= note.size
        else:
            with contextlib.suppress(Timeout), FileLock(lock := each.folder.with_suffix(".lock"), timeout=0):
                each.remove()
                lock.unlink()


def _root(workspace: Workspace) -> Path:
    return workspace.copies / "downloads"
