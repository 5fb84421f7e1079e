"""Tonight's runs of checks, so that a job need not begin by repeating one."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import normpath
from typing import NamedTuple

from msgspec.structs import replace

from health.results.record import Run, undisturbed
from health.results.verdict import failures
from pm.job import Check


class Conditions(NamedTuple):
    """What a result depends on, beside its command. A repository's setup stays the same for the night."""

    repo: str
    tree: str
    machine: str
    hosts: tuple[str, ...]


_Key = tuple[Conditions, str, str]
_KEPT = 200  # runs; only those on recent tips are ever asked for


class KnownRuns:
    def __init__(self) -> None:
        self._runs: dict[_Key, Run] = {}
        self._failed: defaultdict[_Key, set[frozenset[str]]] = defaultdict(set)  # the tests, each time
        self._running: defaultdict[_Key, threading.Lock] = defaultdict(threading.Lock)
        self._guard = threading.Lock()

    def add(self, conditions: Conditions, runs: Sequence[Run], *, failed_before: bool = False) -> None:
        """A failure counts once it has been seen twice, so that one flaky run misleads no other job."""
        with self._guard:
            for run in undisturbed(runs):
                key, red = _key(conditions, run.check), frozenset(failures(run))
                if run.passed or failed_before or red in self._failed[key]:
                    self._runs[key] = run
                else:
                    self._failed[key].add(red)
                    if (earlier := self._runs.get(key)) and (earlier.passed or set(failures(earlier)) != red):
                        del self._runs[key]  # neither can be believed
            for old in list(self._runs)[:-_KEPT]:
                del self._runs[old]

    def of(self, conditions: Conditions, checks: Sequence[Check]) -> list[Run]:
        found = ((check, self._runs.get(_key(conditions, check))) for check in checks)
        return [replace(run, check=check) for check, run in found if run]

    @contextlib.contextmanager
    def taking_on(self, conditions: Conditions, checks: Sequence[Check]) -> Iterator[list[Run]]:
        """Those that are known. Whoever wants one of the others waits for the block, which is to add it."""
        with contextlib.ExitStack() as held:
            for key in sorted({_key(conditions, check) for check in checks}):  # in one order: no deadlock
                with self._guard:
                    lock = self._running[key]
                lock.acquire()
                if key in self._runs:
                    lock.release()
                else:
                    held.callback(lock.release)
            yield self.of(conditions, checks)


def _key(conditions: Conditions, check: Check) -> _Key:
    return conditions, check.command, normpath(check.dir)
