"""Watching a running CLI: passing on its progress, and stopping it when it cannot succeed or is silent."""

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from fence.policy import MACOS
from ops.agents.protocol import Denial, Ending, Progress, QuotaWindow, Request, Result
from ops.agents.run_folder import RunFolder
from ops.machine import process, supervising
from ops.sandbox import macos
from ops.sandbox.agent_site import NO_GIT
from pm.text import duration, one_line, printable

GUARD = (sys.executable, "-I", "-m", "fence.guard", "--night")
_FIRST_RESPONSE_SECONDS = 15  # for a run with no tools, which somebody is waiting for


class EndReason(NamedTuple):
    ending: Ending
    detail: str = ""


class Observer(ABC):
    """What one CLI's output has shown so far. Each adapter fills it in from its own events."""

    def __init__(self) -> None:
        self.progress = Progress()
        self.message = ""
        self.denials: dict[str, Denial] = {}
        self.failed_servers: tuple[str, ...] = ()
        self.resets_at: float | None = None
        self.events_seen = 0  # not counting heartbeats and retries, which a hung CLI sends too
        self.commands: set[str] = set()  # running now
        self.started = False  # before this, no request was made
        self.answered = False  # the model has begun a response
        self.retrying = False
        self.must_stop: EndReason | None = None  # stops the CLI, and is the run's ending whatever follows

    @abstractmethod
    def catch_up(self) -> Iterator[Progress]:
        """Read what is new, yielding at each quota reading."""

    @abstractmethod
    def stated_ending(self) -> EndReason | None:
        """How the CLI says that the run ended, if it has said."""

    def note_step(self, doing: str) -> None:
        self.progress = replace(self.progress, steps=self.progress.steps + 1, doing=one_line(doing, 80))

    def note_quota(self, windows: list[QuotaWindow], *, overage: bool, refused: bool) -> Progress:
        latest = {window.name: window for window in (*self.progress.windows, *windows)}
        overage = overage or self.progress.overage
        self.progress = replace(
            self.progress, windows=tuple(latest.values()), overage=overage, refused=refused
        )
        return self.progress

    def conclude(self, records: RunFolder, stop: EndReason | None = None) -> Result:
        """The result, but for its cost. Work that was finished as a stop came in counts as finished."""
        for _ in self.catch_up():
            pass
        own = self.stated_ending()
        finished = own if own and own.ending == "completed" else None
        died = EndReason("error", records.last_errors() or "The CLI ended without a result.")
        ending, detail = self.must_stop or finished or stop or own or died
        return Result(
            ending=ending,
            detail=one_line(detail, 500),
            message=printable(self.message),
            denials=tuple(self.denials.values()),
            failed_servers=self.failed_servers,
            progress=self.progress,
            resets_at=self.resets_at if ending == "limit" else None,
        )


def run_watched(
    argv: process.Argv,
    env: Mapping[str, str],
    request: Request,
    observer: Observer,
    watch: Callable[[Progress], str | None],
) -> Result:
    """Run the CLI to its end. The result lacks only what the adapter alone knows, such as the cost."""
    records = RunFolder(request.records)
    stop: EndReason | None = None
    signs, last_event_at = 0, time.monotonic()

    def look() -> str | None:
        nonlocal stop, signs, last_event_at
        answers = [watch(reading) for reading in observer.catch_up()] or [watch(observer.progress)]
        if observer.events_seen != signs:
            signs, last_event_at = observer.events_seen, time.monotonic()
        allowed = _longest_silence(request, observer)
        if observer.must_stop:
            stop = observer.must_stop
        elif answer := next(filter(None, answers), None):
            stop = EndReason("stopped", answer)
        elif time.monotonic() - last_event_at > allowed:
            stop = EndReason("outage", f"Nothing came from the model for {duration(allowed)}.")
        if stop and not observer.started:
            records.kill_cli()  # it has nothing to report yet, and Codex misses a SIGINT while it starts
        return stop and stop.ending

    if request.site:
        env = {**env, "PATH": f"{NO_GIT}{os.pathsep}{env['PATH']}", "NIGHT_NO_GIT": str(NO_GIT)}
    ended = supervising.supervise(
        argv,
        cwd=request.site.policy.copy if request.site else records.folder,
        env={**env, **macos.outside_the_fence(records.folder)} if MACOS else env,
        stdin=records.input,
        output=records.stream,
        errors=records.errors,
        seconds=request.seconds,
        watch=look,
    )
    for reading in observer.catch_up():
        watch(reading)
    if ended.stopped == "flood":
        stop = EndReason("error", "It was stopped for starting too many processes or printing too much.")
    elif ended.stopped == "timeout" and observer.retrying:
        stop = EndReason("outage", "Its time ran out while the service was failing.")
    elif ended.stopped == "timeout":
        stop = EndReason("timeout", f"It was still working after {duration(request.seconds)}.")
    elif not stop and (signal := _killed_by(ended.exit_code)) and not observer.stated_ending():
        stop = EndReason("killed", f"Its agent was killed by signal {signal}, which the runner did not send.")
    return replace(observer.conclude(records, stop), seconds=ended.seconds, slept=ended.slept)


def _killed_by(exit_code: int) -> int | None:
    """A wrapper, or a CLI that catches the signal, exits with 128 more than its number."""
    return -exit_code if exit_code < 0 else exit_code - 128 if 128 < exit_code < 160 else None


def _longest_silence(request: Request, observer: Observer) -> float:
    idle = request.charter.idle_minutes * 60
    if not observer.started:
        return max(idle, 60)  # a busy machine is no outage
    if observer.commands:
        return idle + request.charter.command_timeout_minutes * 60
    return idle if request.site or observer.answered else min(idle, _FIRST_RESPONSE_SECONDS)
