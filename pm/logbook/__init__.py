"""The runner's own records. All SQL is in this package: lookups by field in `Store.find`, the rest here."""

from collections.abc import Iterable, Sequence
from typing import Any

from pm import clock
from pm.job import ACCEPTED, ENDED, UNMERGED, Job
from pm.logbook.store import R, Store
from pm.records import Charge, Event, Record

__all__ = ["Logbook", "Record"]

_FLAKY_KEPT = 30
_OURS = "json_extract(body, '$.kind') != 'imported'"
_STARTED = "+outcome NOT IN ('skipped', 'queued')"
# It started, no revision has replaced it, and it is not itself a revision that has replaced nothing.
_STANDS = (
    f"{_STARTED} AND +landing IS NOT 'revised' "
    "AND (json_extract(body, '$.revises') IS NULL OR +outcome IN ('done', 'unchecked'))"
)


class Logbook(Store):
    def log(self, date: str, text: str, key: str = "") -> None:
        self.save(Event(date=date, at=clock.timestamp(), key=key, text=text))

    def events_after(self, date: str, seen: int) -> list[Event]:
        return self.select(Event, "date = ? AND id > ?", date, seen)

    def dates_with_events(self, before: str) -> list[str]:
        return self._column("SELECT DISTINCT date FROM events WHERE date < ?", before)

    def forget_events(self, date: str, key: str | None = None) -> None:
        of_key = "(?2 IS NULL OR json_extract(body, '$.key') = ?2)"
        self.query(f"DELETE FROM events WHERE date = ?1 AND {of_key}", date, key)

    def dates_run(self, before: str, count: int) -> list[str]:
        """Newest first."""
        return self._column(
            "SELECT DISTINCT date FROM runs WHERE date < ? ORDER BY 1 DESC LIMIT ?", before, count
        )

    # Jobs

    def open_jobs(self) -> list[Job]:
        """Unmerged work, and the latest job of each order that is still open."""
        jobs = self.select(Job, "live = 1 OR landing IN (?, ?, ?)", *UNMERGED)
        return sorted(jobs, key=lambda job: job.place.id)

    def with_uid(self, uid: str, *, after: int = 0) -> Job | None:
        return self.newest(Job, "id > ? AND json_extract(body, '$.uid') = ?", after, uid)

    def last_started(self, key: str) -> Job | None:
        return self.newest(Job, f"key = ? AND {_STANDS}", key)

    def last_accepted(self, key: str) -> Job | None:
        return self.latest(Job, key=key, outcome=ACCEPTED)

    def last_before(self, job: Job) -> Job | None:
        """The latest earlier job of its key that started."""
        return self.newest(Job, f"key = ? AND id < ? AND {_STARTED}", job.key, job.id)

    def ended_after(self, seen: int) -> list[Job]:
        return self.select(Job, "id > ? AND +outcome IN (?, ?, ?, ?)", seen, *ENDED)

    def started_after(self, key: str, seen: int) -> list[Job]:
        return self.select(Job, f"key = ? AND id > ? AND {_STARTED}", key, seen)

    def started_under(self, name: str) -> list[Job]:
        """With this key, or as items of this plan, in any case of letters."""
        had_it = "? COLLATE NOCASE IN (key, json_extract(body, '$.parent'))"
        return self.select(Job, f"{had_it} AND {_STANDS}", name)

    def jobs_since(self, date: str) -> list[Job]:
        return self.select(Job, "date >= ?", date)

    def last_given(self, name: str, *, since: str) -> Job | None:
        """The latest job that a loop was handed this for."""
        given = "? IN (SELECT value FROM json_each(body, '$.given'))"
        jobs = self.select(Job, f"date >= ? AND {_STANDS} AND {given}", since, name)
        return jobs[-1] if jobs else None

    def skipped_since(self, key: str, date: str) -> list[Job]:
        return self.select(Job, "date >= ? AND +key = ? AND +outcome = 'skipped'", date, key)

    def ended_items(self, plan: str, *, absent: bool = False) -> list[Job]:
        of_plan = "key > ? AND key < ?" + (" AND json_extract(body, '$.absent')" if absent else "")
        return self.select(Job, f"{of_plan} AND +outcome IN (?, ?, ?, ?)", f"{plan}.", f"{plan}/", *ENDED)

    def unmerged_items(self, plan: str) -> list[Job]:
        return self.select(
            Job, "key > ? AND key < ? AND +landing IN (?, ?, ?)", f"{plan}.", f"{plan}/", *UNMERGED
        )

    def started_items(self, plan: str) -> list[Job]:
        return self.select(Job, f"key > ? AND key < ? AND {_STARTED}", f"{plan}.", f"{plan}/")

    def unsettled_jobs(self) -> list[Job]:
        """All that started, and are neither merged nor dropped."""
        return self.select(
            Job, "landing IN (?, ?, ?) OR (landing IS NULL AND outcome != 'skipped')", *UNMERGED
        )

    def merged_uids(self) -> set[str]:
        return set(self._column("SELECT json_extract(body, '$.uid') FROM jobs WHERE landing = 'merged'"))

    def keys_used(self) -> list[str]:
        return self._column("SELECT DISTINCT key FROM jobs")

    def repos_with_a_branch(self) -> list[str]:
        return self._column("SELECT substr(name, 8) FROM facts WHERE name GLOB 'branch:*'")

    def rename_repo(self, old: str, new: str) -> None:
        self.query("UPDATE jobs SET body = json_set(body, '$.repo', ?) WHERE repo = ?", new, old)
        self.query("UPDATE passages SET repo = ? WHERE repo = ?", new, old)
        for names, field in (("inbox:*", "$.cause.repo"), ("bench:*", "$.repo")):
            of_it = "name GLOB ?1 AND json_extract(body, ?2) = ?3"
            self.query(
                f"UPDATE facts SET body = json_set(body, ?2, ?4) WHERE {of_it}", names, field, old, new
            )
        for fact in ("branch", "passed", "flaky", "pull-request", "pulls", "bench"):
            self.query(
                "UPDATE OR REPLACE facts SET name = ? WHERE name = ?", f"{fact}:{new}", f"{fact}:{old}"
            )

    def flaky(self, repo: str) -> list[str]:
        """The tests that last failed and passed on the same files, oldest first."""
        return self.recall(f"flaky:{repo}", list[str]) or []

    def note_flaky(self, repo: str, names: Sequence[str]) -> None:
        if names:
            others = [name for name in self.flaky(repo) if name not in names]
            self.remember(f"flaky:{repo}", [*others, *names][-_FLAKY_KEPT:])

    # Money. An open charge counts at its reservation.

    def own_charges(self, date: str) -> list[Charge]:
        """What another tool spent counts towards the caps, but is not a night's cost."""
        return self.select(Charge, f"date = ? AND {_OURS}", date)

    def spent_by_job(self, since: str) -> dict[str, float]:
        """By uid, with its judge."""
        return dict(self.query("SELECT job, total(usd) FROM charges WHERE date >= ? GROUP BY +job", since))

    def spent_by_date(self, since: str) -> dict[str, float]:
        return dict(self.query("SELECT date, total(usd) FROM charges WHERE date >= ? GROUP BY 1", since))

    def last_dates_spent(self, after: str, count: int) -> list[str]:
        """Newest first, and without what another tool spent."""
        dates = f"SELECT DISTINCT date FROM charges WHERE date > ? AND {_OURS}"
        return self._column(f"{dates} ORDER BY date DESC LIMIT ?", after, count)

    def imported_rows(self) -> dict[str, int]:
        """The charge that each row of the imported ledger became."""
        return dict(self.query("SELECT name, charge FROM ledger_rows"))

    def note_imported_row(self, name: str, charge: int) -> None:
        self.query("INSERT OR REPLACE INTO ledger_rows VALUES (?, ?)", name, charge)

    def forget_imported_rows(self, prefix: str) -> None:
        rows = "FROM ledger_rows WHERE name LIKE ? || '%'"
        self.query(f"DELETE FROM charges WHERE id IN (SELECT charge {rows})", prefix)
        self.query(f"DELETE {rows}", prefix)

    # Quota

    def freshest_readings(self, kind: type[R], account: str, until: float) -> list[R]:
        """One for each of the account's windows."""
        names = self._column("SELECT DISTINCT name FROM readings WHERE account = ?", account)
        of_window = "SELECT id FROM readings WHERE account = ? AND name = ? AND at <= ?"
        freshest = f"id = ({of_window} ORDER BY at DESC, id DESC LIMIT 1)"
        return [found for name in names for found in self.select(kind, freshest, account, name, until)]

    def readings_of_night(self, kind: type[R], account: str, window: str, date: str) -> list[R]:
        return self.select(
            kind, "account = ? AND name = ? AND json_extract(body, '$.date') = ?", account, window, date
        )

    def forget_readings(self, before: float) -> None:
        self.query("DELETE FROM readings WHERE at < ?", before)

    def holds_in_force(self, kind: type[R], now: float) -> list[R]:
        return self.select(kind, "until IS NULL OR until > ?", now)

    # Decisions and findings

    def last_decision_number(self) -> int:
        return self._column("SELECT max(number) FROM decisions")[0] or 0

    def retire_decisions(self, key: str) -> None:
        """What was said about an order is not said about the next one to have its key."""
        self.query("UPDATE decisions SET body = json_set(body, '$.stale', json('true')) WHERE key = ?", key)

    def assessed_since(self, kind: type[R], date: str) -> list[R]:
        return self.select(kind, "date >= ?", date)

    def finding_counts(self, since: str) -> list[tuple[str, str, Any, int]]:
        """Each date, rule and severity, with how often it was found."""
        return self.query(
            "SELECT date, json_extract(value, '$.rule'), json_extract(value, '$.severity'), count(*) FROM"
            " assessments, json_each(body, '$.findings') WHERE date >= ? GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
            since,
        )

    # The search index

    def indexed_files(self) -> dict[str, str]:
        """The stamp of each."""
        return dict(self.query("SELECT path, stamp FROM indexed"))

    def index(self, path: str, stamp: str, passages: Iterable[tuple[int, str, str, str, str, str]]) -> None:
        """A passage is its line, date, key, repository, title and text."""
        self.unindex(path)
        self.query("INSERT INTO indexed VALUES (?, ?)", path, stamp)
        for passage in passages:
            self.query("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", path, *passage)

    def unindex(self, path: str) -> None:
        self.query("DELETE FROM passages WHERE path = ?", path)
        self.query("DELETE FROM indexed WHERE path = ?", path)

    def passages(
        self, match: str, limit: int, repo: str | None = None, but_for: str | None = None
    ) -> list[Any]:
        """The path, line, date, key, title and excerpt of the best matches."""
        return self.query(
            "SELECT path, line, date, key, passages.title, snippet(words, 1, '', '', '…', 48) "
            "FROM words CROSS JOIN passages ON passages.id = words.rowid WHERE words MATCH ?1 "
            "AND (?2 IS NULL OR repo = ?2) AND key IS NOT ?3 ORDER BY rank LIMIT ?4",
            *(match, repo, but_for, limit),
        )

    def _column(self, sql: str, *values: object) -> list[Any]:
        return [value for (value,) in self.query(sql, *values)]
