"""The runner's stand-in for a copy on a worker. Objects go there as needed, and records come back."""

import contextlib
import dataclasses
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from health.results.record import Run
from ops import plain
from ops.agents.protocol import Progress, Request, Result, RunAgent
from ops.agents.run_folder import RunFolder
from ops.git import packs, submodules
from ops.git.files import Taken
from ops.git.objects import Objects
from ops.job.copy import Copy, Ran
from ops.job.local import LocalCopy
from ops.machine import folders
from ops.workers.cluster import Line, Lost
from ops.workers.parcels import (
    Answered,
    Asked,
    File,
    Opening,
    Store,
    Unusable,
    as_error,
    read_files,
    write_files,
)
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.job import Check, Checked, Interrupted, NotAccepted, Reason, SetupFailed
from pm.text import first_few
from pm.workers import Worker

Look = Callable[[bytes | None], str | None]


class NotSetUp(Interrupted):
    """Setup or a service failed on this worker, and another is to try."""


@dataclasses.dataclass
class Peer:
    """A worker, as all of the runner's copies on it share it."""

    worker: Worker
    answers: bool = False  # it has been greeted since it last failed a call
    heartbeat: float = 0  # when that was last tried
    fault: str = ""  # why it gets no more work in this run
    fails_at: set[str] = dataclasses.field(default_factory=set)  # repositories, whose jobs then avoid it
    # So that nothing is sent twice.
    sending: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def does_well_at(self, repo: str) -> bool:
        return self.answers and not self.fault and repo not in self.fails_at


class RemoteCopy(Copy):
    def __init__(self, here: LocalCopy, peer: Peer, others: list[Peer], line: Line, runner: str) -> None:
        """`here` says what the copy is to be, and is never built. `others` could have its job too."""
        self.workspace, self.repo = here.workspace, here.repo
        self.objects, self.base = here.objects, here.base
        # Its own folder, or a job that has moved would get a second `check-1.log`.
        self.hosts, self.logs = here.hosts, here.logs / f"on-{peer.worker.name}"
        self._here, self._peer, self._line, self._runner = here, peer, line, runner
        self._path: Path | None = None
        self._others, self._outages = others, 0
        self._sent: set[tuple[str, str]] = set()  # by the store's path
        self._tree = ""  # one that it is known to have, and that the next is likely to resemble

    @property
    def path(self) -> Path:
        return self._open()

    def _open(self) -> Path:
        if self._path:
            return self._path
        here, stays = self._here, self.repo.carry and not self.repo.carry_to_workers
        if stays:
            here.tell_once(
                f"{self.repo.name} has no `carry_to_workers`, so jobs lack {first_few(self.repo.carry)}."
            )
        repo = replace(
            self.repo, path=Path(), forge=None, linear=None, carry=() if stays else self.repo.carry
        )
        opening = Opening(
            runner=self._runner,
            charter=_without_secrets(here.charter),
            repo=repo,
            store=_store("", self.objects),
            base=self.base,
            folder=here.folder.name,
            logs=self.workspace.relative(self.logs),
            landmarks=here.checkout.landmarks,
            ignore_rules=[file.read_bytes() for file in here.checkout.ignore_files],
            carried=_files_from(lambda to: [folders.carry(self.repo.path, each, to) for each in repo.carry]),
        )
        self._path = Path(self._ask(Asked("open", {"opening": opening})))
        return self._path

    def build(self, commit: str, *, may_be_used: bool = False) -> None:
        self._call("build", setting_up=commit, commit=commit, may_be_used=may_be_used)

    def keep_clean(self, commit: str) -> None:
        self._call("keep_clean", commit=commit)

    def run(self, name: str, command: str, minutes: float, *, dir: str = "") -> Ran:
        return plain.restore(self._call("run", name=name, command=command, minutes=minutes, dir=dir), Ran)

    def check(
        self, checks: Sequence[Check], commit: str, *, every: bool = False, known: Sequence[Run] = ()
    ) -> Checked:
        checked = self._call("check", checks=checks, commit=commit, every=every, known=known)
        return plain.restore(checked, Checked)

    def check_clean(self, checks: Sequence[Check], commit: str, *, every: bool = False) -> Checked:
        checked = self._call("check_clean", setting_up=commit, checks=checks, commit=commit, every=every)
        return plain.restore(checked, Checked)

    def hand_over(self, uid: str, tree: str, *, all_tracked: bool = False, left: Sequence[str] = ()) -> None:
        self._send("", self.objects, [tree])
        self._call("hand_over", uid=uid, tree=tree, all_tracked=all_tracked, left=left)

    def handed_to(self, uid: str) -> bool:
        return bool(self._call("handed_to", uid=uid))

    def lend(self, fill: Callable[[Path], None]) -> Path:
        return Path(self._call("borrow", files=_files_from(fill)))

    @contextlib.contextmanager
    def agent(self) -> Iterator[RunAgent]:
        """A failure is raised only after the block, which first has to count the run's money."""
        failures: list[Exception] = []

        def run(request: Request, watch: Callable[[Progress], str | None]) -> Result:
            try:
                return self._run_agent(request, watch)
            except (NotAccepted, NightError) as error:
                failures.append(error)
                # A service fails before the agent starts.
                cost = 0 if isinstance(error, SetupFailed | NotSetUp) else None
                return Result(ending="worker-lost", detail=str(error), cost_usd=cost)

        yield run
        if failures:
            raise failures[0]

    def take(self, *, formatted: bool = False) -> Taken:
        taken, packed = plain.restore(self._call("take_packed", formatted=formatted), tuple[Taken, bytes])
        packs.unpack(self.objects, packed)
        self._tree = taken.tree
        return taken

    def remove(self) -> None:
        self._call("discard")
        self._path = None  # what came with its opening is gone too

    def _is_better_elsewhere(self) -> bool:
        """For a failure that may be this worker's alone. On the last that is left, it is the job's."""
        self._peer.fails_at.add(self.repo.name)
        return any(other.does_well_at(self.repo.name) for other in self._others)

    def _run_agent(self, request: Request, watch: Callable[[Progress], str | None]) -> Result:
        # Until the worker's own result takes its place: should either of us die, the cost is unknown.
        RunFolder.begin(request).finish(
            Result(ending="worker-lost", detail="No result came from its worker.")
        )
        account, relative, progress = request.account, self.workspace.relative, Progress()

        def look(event: bytes | None) -> str | None:
            nonlocal progress
            progress = plain.loads(event, Progress) if event else progress
            return watch(progress)

        sent = dataclasses.replace(
            request,
            charter=Charter(),
            account=Account(id=account.id, agent=account.agent, client=account.client),
            records=Path(relative(request.records)),
            resume=request.resume and Path(relative(request.resume)),
        )
        result = plain.restore(self._ask(Asked("run_agent", {"request": sent}, self.hosts), look), Result)
        if result.ending in ("auth", "fence"):  # that machine's trouble, and not the account's
            self._peer.fault = (
                f"{self._peer.worker.name} can run no agent: {result.detail} {result.fix}".strip()
            )
            return replace(result, ending="worker-lost", detail=self._peer.fault)
        self._outages = self._outages + 1 if result.ending == "outage" else 0
        if self._outages > 1 and self._is_better_elsewhere():  # in between, the runner did reach the model
            detail = f"{self._peer.worker.name} cannot reach the model. {result.detail}"
            return replace(result, ending="worker-lost", detail=detail)
        if result.detail == Reason.WORKER_LOST:
            self._peer.answers = False
            detail = f"{self._peer.worker.name} lost the runner, or was shut down."
            return replace(result, ending="worker-lost", detail=detail)
        return result

    def _call(self, method: str, *, setting_up: str = "", **arguments: object) -> Any:
        if setting_up:
            landmarks = [
                name for name in self._here.checkout.landmarks.values() if not name.startswith("ref: ")
            ]
            self._send("", self.objects, [*landmarks, self.base, setting_up])
            for commit in {self.base, setting_up}:
                for path, objects, its in submodules.recorded(self.objects, commit, self.repo.path):
                    self._send(path, objects, [its])
        online = bool(setting_up and self.repo.setup) and self._here.may_go_online()
        self._open()
        return self._ask(Asked(method, arguments, self.hosts, online))

    def _send(self, path: str, objects: Objects, names: list[str]) -> None:
        """Only what the worker lacks."""
        if not (names := [name for name in dict.fromkeys(names) if (path, name) not in self._sent]):
            return
        with self._peer.sending:
            had = self._call("holds", store=_store(path, objects), names=names)
            if lacking := [name for name in names if name not in had]:
                known = [*had, self._tree] if self._tree and not path else had
                packed = packs.pack(objects, lacking, set(known) - objects.missing(*known))
                self._call("receive", store=_store(path, objects), packed=packed, names=lacking)
        self._sent.update((path, name) for name in names)
        self._tree = self._tree if path else objects.tree(names[-1])

    def _ask(self, asked: Asked, look: Look | None = None) -> Any:
        peer = self._peer
        try:
            answer = self._line.call(plain.dumps(asked), look or (lambda event: self._here.watch()))
        except Lost:
            peer.answers = False
            raise
        answered = plain.loads(answer, Answered)
        write_files(self.logs.parent, answered.files)
        for remark in answered.remarks:
            self._here.tell(remark)
        for remark in answered.remarks_once:
            self._here.tell_once(remark)
        if not answered.error:
            return answered.value
        error = as_error(*answered.error, peer.worker.name)
        if isinstance(error, Unusable):
            peer.fault = f"{peer.worker.name} cannot work: {error}"
            raise Lost(peer.worker, str(error))
        if isinstance(error, SetupFailed) and self._is_better_elsewhere():
            self._here.tell_once(error.detail)
            raise NotSetUp(Reason.WORKER_LOST, error.detail)
        peer.answers &= not (isinstance(error, NotAccepted) and error.reason == Reason.WORKER_LOST)
        raise error


def _without_secrets(charter: Charter) -> Charter:
    return replace(
        charter, prose="", accounts=(), repos=(), pass_env=(), notify=(), ping_url="", serve_url="", watch=()
    )


def _store(path: str, objects: Objects) -> Store:
    shallow = objects.origin / "shallow"
    return Store(path, objects.format, shallow.read_bytes() if shallow.exists() else b"")


def _files_from(fill: Callable[[Path], object]) -> dict[str, File]:
    with tempfile.TemporaryDirectory() as name:
        fill(folder := Path(name))
        return read_files(folder, folder.rglob("*"))
