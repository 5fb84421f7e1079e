"""How the logbook is stored: one SQLite file.

A record is stored whole as JSON, and the fields that queries need are generated columns. So a new field
with a default needs no migration, and `sqlite3 .night/logbook.sqlite` still answers questions.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pm import clock
from pm.alerts import clear_alert, raise_alert
from pm.errors import CannotDo
from pm.logbook.backup import Backup, damage_in, is_damage
from pm.logbook.migrations import migrate
from pm.records import Record
from pm.workspace import Workspace

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_REMEMBER = "INSERT OR REPLACE INTO facts VALUES (?, ?)"
_OLDEST_SQLITE = (3, 31)  # for generated columns. No query may need a later one.


class Store:
    """Safe to share between threads. Each write is on disk when it returns.

    A `preview` keeps none. It holds changed facts aside, and any other write moves it to a temporary copy.
    """

    def __init__(self, workspace: Workspace, *, preview: bool = False) -> None:
        require_sqlite()
        self.is_preview = preview
        self._is_a_copy = False
        self._facts_aside: dict[str, str] = {}  # any commit to the base changes one, and a copy is slow
        self._db: sqlite3.Connection
        self.path = workspace.private / "logbook.sqlite"
        self._workspace = workspace
        self._backup = Backup(self.path)
        self._unnoted: list[tuple[Any, ...]] = []
        self._lock = threading.RLock()
        if self._backup.exists() and not (self.path.exists() and self.path.stat().st_size):
            self._restore()
        else:
            self._mending(self._open)

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            rows = self._execute(sql, values)
            if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
                self._unnoted.append((sql, *values))
            elif sql == "ROLLBACK":
                self._unnoted.clear()
            self._note()
            return rows

    def save(self, record: R) -> R:
        body = msgspec.json.encode(_encodable(msgspec.to_builtins(record))).decode()
        sql = f"INSERT OR REPLACE INTO {record.table} (id, body) VALUES (?, ?)"
        with self._lock:
            self._execute(sql, (record.id or None, body))
            [(record.id,)] = self._execute("SELECT last_insert_rowid()", ())
            self._unnoted.append((sql, record.id, body))
            self._note()
        return record

    def safeguard(self) -> None:
        """Look the whole file over, restore it if it is damaged, and renew the backup. Needs the lock."""
        with self._lock:
            if damage_in(self.path):
                self._restore()
            elif self.recall("restored", str) not in (None, clock.tonight()):
                clear_alert(self._workspace, "logbook-restored")
                self.remember("restored", None)
            self._backup.renew(self._db)

    def select(self, kind: type[R], where: str = "1", *values: object, last: int = -1) -> list[R]:
        """The records that match, oldest first; with `last`, only so many of the newest."""
        order = "+id" if last < 0 else "id"  # with +, SQLite goes by the condition's index and not by the ids
        sql = f"SELECT id, body FROM {kind.table} WHERE {where} ORDER BY {order} DESC LIMIT {last}"
        found = []
        for row_id, body in reversed(self.query(sql, *values)):
            found.append(msgspec.json.decode(body, type=kind))
            found[-1].id = row_id
        return found

    def newest(self, kind: type[R], where: str = "1", *values: object) -> R | None:
        return next(iter(self.select(kind, where, *values, last=1)), None)

    def find(self, kind: type[R], *, last: int = -1, **fields: object) -> list[R]:
        """The records with these values; a tuple means any of them. The first field picks the index."""
        wanted = {name: value if isinstance(value, tuple) else (value,) for name, value in fields.items()}
        tests = (f"{name} IN ({', '.join('?' * len(values))})" for name, values in wanted.items())
        values = (value for values in wanted.values() for value in values)
        return self.select(kind, " AND +".join(tests) or "1", *values, last=last)

    def latest(self, kind: type[R], **fields: object) -> R | None:
        return next(iter(self.find(kind, last=1, **fields)), None)

    def delete(self, record: Record) -> None:
        self.query(f"DELETE FROM {record.table} WHERE id = ?", record.id)

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """All of the block's writes or none. No other process writes meanwhile."""
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        except BaseException:
            with contextlib.suppress(sqlite3.OperationalError):  # a full disk has rolled back already
                self.query("ROLLBACK")
            raise

    def recall(self, name: str, kind: type[T]) -> T | None:
        """A single fact that `remember` stored."""
        stored = self.query("SELECT body FROM facts WHERE name = ?", name)
        body = self._facts_aside.get(name, stored[0][0] if stored else "null")
        return None if body == "null" else msgspec.json.decode(body, type=kind)

    def recall_each(self, prefix: str, kind: type[T]) -> list[T]:
        """The facts whose names begin so."""
        stored = self.query("SELECT name, body FROM facts WHERE name > ?1 AND name < ?1 || '~'", prefix)
        aside = {name: body for name, body in self._facts_aside.items() if name.startswith(prefix)}
        return [msgspec.json.decode(body, type=kind) for body in (dict(stored) | aside).values()]

    def remember(self, name: str, value: object) -> None:
        body = msgspec.json.encode(value).decode()
        if self.is_preview and not self._is_a_copy:
            self._facts_aside[name] = body
        else:
            self.query(_REMEMBER, name, body)

    def _note(self) -> None:
        """The backup hears of a write only once it is committed."""
        if self.is_preview:  # or a restore would make it real
            self._unnoted.clear()
        elif not self._db.in_transaction:
            writes, self._unnoted = self._unnoted, []
            for write in writes:
                self._backup.note(*write)

    def _execute(self, sql: str, values: tuple[object, ...]) -> list[Any]:
        if self.is_preview and not self._is_a_copy and not sql.startswith("SELECT"):
            with contextlib.closing(self._db) as stored:
                self._db, self._is_a_copy = _connect(""), True  # in memory while it is small
                stored.backup(self._db)
            self._db.executemany(_REMEMBER, self._facts_aside.items())
            self._facts_aside.clear()
        return self._mending(lambda: self._db.execute(sql, values).fetchall())

    def _open(self) -> None:
        self._db = _connect(":memory:" if self.is_preview and not self.path.exists() else self.path)
        migrate(self._db, self.path)

    def _mending(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self._restore()
            elif error.sqlite_errorcode == sqlite3.SQLITE_READONLY_DBMOVED:  # another process restored it
                self._open()
            else:
                raise
        return action()

    def _restore(self) -> None:
        self._backup.restore()
        self._open()
        Store(self._workspace).remember("restored", clock.tonight())  # for good, even from a preview
        news = "The logbook was damaged or missing, and has been restored from its backup. Check the disk."
        raise_alert(self._workspace, "logbook-restored", news)


def require_sqlite() -> None:
    """It comes with Python, so the fix is another Python."""
    fix = "Install Night Orders with a newer Python, such as one from `uv python install`."
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        oldest = ".".join(map(str, _OLDEST_SQLITE))
        raise CannotDo(
            f"This Python has SQLite {sqlite3.sqlite_version}; the logbook needs {oldest} or later.", fix
        )
    try:
        with contextlib.closing(_connect(":memory:")) as db:
            db.executescript("SELECT json_valid(1); CREATE VIRTUAL TABLE words USING fts5 (text)")
    except sqlite3.OperationalError as error:
        raise CannotDo(f"This Python's SQLite lacks JSON or FTS5 ({error}).", fix) from None


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)


def _encodable(value: Any) -> Any:
    """A file's name may hold bytes that are not UTF-8, and JSON cannot."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    return [_encodable(item) for item in value] if isinstance(value, list | tuple) else value
