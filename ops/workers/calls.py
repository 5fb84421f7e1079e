"""Calls that happen once and can be stopped, made of Dask tasks, which may run twice and cannot be stopped.

The runner sends one short task after another, each with all that it knows of the call. The first starts the
call in a thread of the worker's; any other, and any repeat, only asks how it is going. Each also echoes the
worker's clock from the last reply. A call stops once that echo is too old, so a message that was held up
can neither start a call nor keep one alive.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct

from ops import plain
from pm.job import Reason

PIECE = 2**20  # bytes in one message, so that a slow line is not taken for a dead one
_FORGOTTEN_SECONDS = 3600


class Message(Struct, frozen=True, kw_only=True):
    boot: str  # of the worker that it is meant for
    line: str = ""  # one for each copy; empty in a greeting
    call: int = 0  # it goes up, and a later call ends the one before
    echo: float = float("-inf")
    patience: float = 0  # seconds
    size: int = 0  # of the request
    offset: int = 0
    piece: bytes = b""
    events_seen: int = 0
    received: int = 0  # of the answer
    stop: str = ""


class Reply(Struct, frozen=True, kw_only=True):
    clock: float
    refusal: str = ""
    received: int = 0  # of the request
    events: list[bytes] = []
    size: int = -1  # of the answer, once there is one
    piece: bytes = b""


@dataclass
class Call:
    number: int
    line: str
    until: float = 0
    stop: str = ""
    received: int = 0
    request: bytearray = field(default_factory=bytearray)
    events: list[bytes] = field(default_factory=list)
    answer: bytes | None = None
    thread: threading.Thread | None = None
    news: threading.Event = field(default_factory=threading.Event)
    folder: threading.Lock = field(default_factory=threading.Lock)  # shared by all the calls of its line

    def reason_to_stop(self) -> str | None:
        if time.monotonic() > self.until:
            self.stop = self.stop or Reason.WORKER_LOST
        return self.stop or None

    def tell(self, event: bytes) -> None:
        self.events.append(event)
        self.news.set()


class Calls:
    """A worker's side. `work` turns a call into its answer, and never raises."""

    serving: "Calls | None" = None  # in this process, where a task finds it

    def __init__(self, boot: str, slots: int, work: Callable[[Call], bytes]) -> None:
        self._boot, self._work = boot, work
        self._slots, self._lock = threading.Semaphore(slots), threading.Lock()
        self._latest: dict[str, Call] = {}
        self._closing = False
        self._last_heard = 0.0

    def advance(self, message: Message) -> Reply:
        self._last_heard = time.monotonic()
        if message.boot != self._boot or (self._closing and not message.line):
            return Reply(clock=0, refusal="It was shut down.")
        with self._lock:
            call = self._hear(message) if message.line else None
        if not call:
            return Reply(clock=time.monotonic())
        if call.number != message.call:
            return Reply(clock=0, refusal="It has a later call for that copy. Was the clock here set back?")
        call.news.clear()
        if call.thread and call.answer is None and len(call.events) == message.events_seen:
            call.news.wait(min(1, message.patience / 4))
        answer = call.answer  # before the events, so that none is left behind it
        return Reply(
            clock=time.monotonic(),
            received=call.received,
            events=call.events[message.events_seen :],
            size=-1 if answer is None else len(answer),
            piece=(answer or b"")[message.received : message.received + PIECE],
        )

    def wind_down(self, seconds: float) -> None:
        """Stop all that runs, and give the runner the time to learn what it cost and to take its work."""
        self._closing, give_up = True, time.monotonic() + seconds
        for call in list(self._latest.values()):
            call.stop = Reason.WORKER_LOST
        while time.monotonic() < give_up and (
            self._is_working() or time.monotonic() < self._last_heard + 1.5
        ):
            time.sleep(0.1)

    def _is_working(self) -> bool:
        return any(call.thread and call.answer is None for call in list(self._latest.values()))

    def _hear(self, message: Message) -> Call | None:
        now, call = time.monotonic(), self._latest.get(message.line)
        if not call or call.number < message.call:
            if now - message.echo > message.patience / 2:
                return None
            call = self._follow(call, message)
        if call.number == message.call:
            call.until = max(call.until, message.echo + message.patience)
            call.stop = call.stop or message.stop
            if message.offset == call.received and not call.thread and now < call.until:
                call.request += message.piece
                call.received += len(message.piece)
                if call.received == message.size:
                    call.thread = threading.Thread(target=self._run, args=[call], daemon=True)
                    call.thread.start()
        return call

    def _follow(self, before: Call | None, message: Message) -> Call:
        long_ago = time.monotonic() - _FORGOTTEN_SECONDS
        self._latest = {line: call for line, call in self._latest.items() if call.until > long_ago}
        if before:
            before.stop = Reason.WORKER_LOST
        stop = Reason.WORKER_LOST if self._closing else ""
        call = self._latest[message.line] = Call(message.call, message.line, stop=stop)
        call.folder = before.folder if before else call.folder
        return call

    def _run(self, call: Call) -> None:
        with call.folder:
            has_slot = False
            while not (has_slot or call.reason_to_stop()):  # another runner may have them all
                has_slot = self._slots.acquire(timeout=0.1)
            call.answer = self._work(call)
            if has_slot:
                self._slots.release()
        call.request.clear()
        call.news.set()


def advance(sent: bytes) -> bytes:
    """The one task that Dask carries."""
    assert Calls.serving
    return plain.dumps(Calls.serving.advance(plain.loads(sent, Message)))
