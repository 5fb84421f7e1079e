"""The logbook's own backup: a copy from the last time that it was found sound, and the writes since.

A logbook that is damaged or gone must never pass for an empty one, which would mean that nothing is spent.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from pm.errors import CannotDo
from pm.logbook.migrations import migrate, require_known_format


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damage_in(path: Path) -> str:
    """What is wrong with the file, if anything."""
    bodies = "SELECT body FROM charges UNION ALL SELECT body FROM jobs"
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as db:
            require_known_format(db, path)
            [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
            if verdict != "ok":
                return str(verdict)
            garbled = db.execute(f"SELECT 1 FROM ({bodies}) WHERE NOT json_valid(body)").fetchall()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return "a record is garbled" if garbled else ""


class Backup:
    def __init__(self, logbook: Path) -> None:
        self.logbook = logbook
        self.copy = logbook.with_suffix(".backup")
        self.journal = logbook.with_suffix(".since")

    def exists(self) -> bool:
        return self.copy.exists() or self.journal.exists()

    def note(self, sql: str, *values: object) -> None:
        """Add a write. A line that a crash tore spoils no other."""
        with self.journal.open("a", encoding="utf-8") as journal:
            journal.write(f"\n{json.dumps([sql, values])}")

    def renew(self, db: sqlite3.Connection) -> None:
        if not self.journal.exists():
            return
        draft = self.logbook.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(draft)) as target:
            db.backup(target)
        draft.replace(self.copy)
        self.journal.unlink()

    def restore(self) -> None:
        """Rebuild the logbook, and keep what was there beside it as `.damaged`."""
        draft = self.logbook.with_suffix(".restored")
        draft.unlink(missing_ok=True)
        if self.copy.exists():
            shutil.copyfile(self.copy, draft)
        with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as db:
            if not self.exists() or (self.copy.exists() and damage_in(self.copy)):
                raise CannotDo(
                    f"{self.logbook} is damaged and has no sound backup, so what was spent is unknown.",
                    f"Restore it yourself, or move {self.logbook.parent} away to count from zero.",
                )
            migrate(db, self.copy)
            self._replay(db)
        if self.logbook.exists():
            shutil.copyfile(self.logbook, self.logbook.with_suffix(".damaged"))
        self.logbook.with_name(f"{self.logbook.name}-journal").unlink(missing_ok=True)
        draft.replace(self.logbook)

    def _replay(self, db: sqlite3.Connection) -> None:
        if not self.journal.exists():
            return
        with db, self.journal.open("rb") as lines:
            db.execute("BEGIN")
            for line in lines:
                with contextlib.suppress(ValueError, sqlite3.IntegrityError):  # torn, or in the copy already
                    db.execute(*json.loads(line))
