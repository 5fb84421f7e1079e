"""The runner's connection to Dask's scheduler: who is there, and calls to them."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec

from ops import plain
from ops.workers import certificates
from ops.workers.calls import PIECE, Message, Reply, advance
from pm.book.schema import Charter
from pm.errors import NightError
from pm.job import Interrupted, Reason
from pm.text import duration, one_line
from pm.workers import NoWorker, Worker

_LONGEST_GREETING = 5  # seconds
_WINDING_DOWN = 8  # seconds that an agent may take to stop
_LISTING_LASTS = 0.5


class Lost(Interrupted):
    def __init__(self, worker: Worker, why: str) -> None:
        super().__init__(Reason.WORKER_LOST, f"The worker {worker.name} was lost. {why}")


class Cluster:
    def __init__(self, charter: Charter, gives_up: Callable[[], object]) -> None:
        """Raises NoWorker if the scheduler is not reached in time, or by when `gives_up` says so."""
        self.address, self.patience = charter.workers, charter.worker_timeout_seconds
        self._short = min(_LONGEST_GREETING, self.patience)
        self._lock = threading.Lock()
        self._client: Any = None
        self._listed_at = float("-inf")
        self._listing: dict[Worker, tuple[str, float]] = {}  # each with its address and last heartbeat
        try:
            self._security = certificates.security(self.address)
        except NightError as error:
            raise NoWorker(str(error)) from None
        for library in ("distributed", "tornado", "asyncio"):  # they log each failure that we report
            logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        until = time.monotonic() + self.patience
        while not self._list():
            if gives_up() or time.monotonic() > until:
                raise NoWorker(
                    f"The scheduler at {self.address} cannot be reached. Start it with "
                    "`night worker scheduler`. If it runs, check the network, and that both machines have "
                    f"the same {certificates.folder()}."
                )
            time.sleep(_LISTING_LASTS)

    def workers(self) -> dict[Worker, float]:
        """The oldest first, each with its last heartbeat. None while the scheduler is away."""
        self._list()
        return {worker: heartbeat for worker, (_, heartbeat) in self._listing.items()}

    def send(self, worker: Worker, message: Message, seconds: float) -> Reply | None:
        """None if no reply came. Whether the message arrived is then unknown."""
        if listed := self._listing.get(worker):
            with contextlib.suppress(Exception):  # Dask has many ways to say that a connection broke
                task = self._client.submit(advance, plain.dumps(message), workers=[listed[0]], pure=False)
                return plain.loads(task.result(seconds), Reply)
        time.sleep(0.1)
        self._list()
        return None

    def greets(self, worker: Worker) -> bool:
        reply = self.send(worker, Message(boot=worker.boot), self._short)
        return bool(reply and not reply.refusal)

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(Exception):
                self._client.close(self._short)

    def _list(self) -> bool:
        from distributed import Client

        with self._lock:
            if time.monotonic() - self._listed_at < _LISTING_LASTS:
                return bool(self._client)
            try:
                if not (self._client and self._client.status == "running"):
                    self.close()
                    self._client = Client(
                        self.address, security=self._security, timeout=self._short, set_as_default=False
                    )
                known = self._client.sync(
                    self._client.scheduler.identity, n_workers=-1, callback_timeout=self._short
                )
                self._listing = _ours(known["workers"])
            except Exception:
                self.close()
                self._listing, self._client = {}, None
            self._listed_at = time.monotonic()
            return bool(self._client)


def _ours(listed: dict[str, Any]) -> dict[Worker, tuple[str, float]]:
    """One that has joined again counts at its new address, though the scheduler may still list the old."""
    found = {}
    for address, facts in sorted(listed.items(), key=lambda each: each[1]["last_seen"]):
        with contextlib.suppress(KeyError, msgspec.ValidationError):  # one of Dask's own
            found[msgspec.convert(facts["night"], Worker)] = address, facts["last_seen"]
    return dict(sorted(found.items(), key=lambda each: each[0].started))


class Line:
    """The calls to one copy on a worker, one at a time."""

    def __init__(self, cluster: Cluster, worker: Worker, name: str) -> None:
        self._cluster, self._worker, self._name = cluster, worker, name
        self._echo, self._number = float("-inf"), 0
        self._lost: Lost | None = None

    def call(self, request: bytes, look: Callable[[bytes | None], str | None]) -> bytes:
        """`look` gets each event, and None between them. Its answer stops the call.

        Raises Lost only once the worker must have stopped by itself, so a job never has two agents.
        """
        patience, self._number = self._cluster.patience, max(self._number + 1, time.time_ns())
        sent, seen, stop, answer, heard = 0, 0, "", bytearray(), time.monotonic()
        while not self._lost:
            stop = stop or look(None) or ""
            message = Message(
                boot=self._worker.boot,
                line=self._name,
                call=self._number,
                echo=self._echo,
                patience=patience,
                size=len(request),
                offset=sent,
                piece=request[sent : sent + PIECE],
                events_seen=seen,
                received=len(answer),
                stop=stop,
            )
            if not (reply := self._cluster.send(self._worker, message, patience / 2)):
                if (silence := time.monotonic() - heard) > patience + min(_WINDING_DOWN, patience):
                    self._lost = Lost(self._worker, f"It was silent for {duration(silence)}.")
            elif reply.refusal:
                self._lost = Lost(self._worker, one_line(reply.refusal))
            else:
                heard, self._echo = time.monotonic(), reply.clock
                sent = reply.received
                seen += len(reply.events)
                stop = next(filter(None, [stop, *map(look, reply.events)]), "")
                answer += reply.piece
                if len(answer) == reply.size:
                    return bytes(answer)
        raise self._lost
