"""The logbook's formats. `PRAGMA user_version` is how many of `MIGRATIONS` a file has been through.

A released migration is never edited: a change of format is a new function at the end of the list.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from pm.errors import NightError


def create_tables(db: sqlite3.Connection) -> None:
    for script in sorted(Path(__file__).with_name("v1").glob("*.sql")):
        for statement in script.read_text().split(";\n"):
            db.execute(statement)


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [create_tables]


def require_known_format(db: sqlite3.Connection, path: Path) -> None:
    if _version(db) > len(MIGRATIONS):
        raise NightError(
            f"{path} was written by a later version of Night Orders (format {_version(db)}).",
            "Upgrade Night Orders; the file has not been changed.",
        )


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring a logbook up to date, all or nothing. One from a later version is refused untouched."""
    require_known_format(db, path)
    if _version(db) < len(MIGRATIONS):
        with db:
            db.execute("BEGIN IMMEDIATE")
            for migration in MIGRATIONS[_version(db) :]:  # asked again: another process may have been first
                migration(db)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
