"""A worker's side of a copy: a `LocalCopy`, made from what the runner has sent instead of from a checkout."""

import dataclasses
import hashlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import get_type_hints

from msgspec.structs import replace

from ops import downloads, plain
from ops.agents.protocol import Progress, Request, Result
from ops.git import packs
from ops.git.command import git
from ops.git.files import Taken
from ops.git.objects import NO_CONFIG, Objects
from ops.job.local import LocalCopy
from ops.machine import folders
from ops.probe import ensure_proved
from ops.sandbox.command import NoSandbox
from ops.workers.calls import Call
from ops.workers.parcels import (
    Answered,
    Asked,
    File,
    Opening,
    Store,
    Unusable,
    of_error,
    read_files,
    write_files,
)
from pm.book.schema import AgentName, Charter
from pm.errors import NightError, print_if_bug
from pm.files import write_whole
from pm.job import Interrupted, NotAccepted, Reason
from pm.quota.candidates import accounts_of
from pm.workers import Login
from pm.workspace import Workspace

_RECENT = 20  # commits that the runner is told of, to leave out what they lead to
_ONLY_OF_USE_HERE = ("resumes", "input")  # among a run's records
_PROVING, _MAKING = threading.Lock(), threading.Lock()


def _with_own_dials(charter: Charter, own: Charter) -> Charter:
    """The runner's limits, with this machine's logins. What either of the two hides stays hidden."""
    hidden = tuple(dict.fromkeys((*charter.deny_read, *own.deny_read)))
    kept = {
        name: getattr(own, name) for name in ("accounts", "pass_env", "repos", "qmd", "knowledge_folders")
    }
    return replace(charter, deny_read=hidden, **kept)


class HostedCopy(LocalCopy):
    """The runner calls its methods by name. Those below add what must travel."""

    stop_or_tell: Callable[[Progress], str | None]

    def holds(self, store: Store, names: list[str]) -> list[str]:
        """Those of `names` that have arrived whole, then the latest others."""
        arrived = _arrivals(_objects(self.repo.path, store)).read_text().split()
        return [*set(names).intersection(arrived), *arrived[-_RECENT:]]

    def receive(self, store: Store, packed: bytes, names: list[str]) -> None:
        objects = _objects(self.repo.path, store)
        packs.unpack(objects, packed)
        with _arrivals(objects).open("a") as file:
            file.write("".join(f"{name}\n" for name in names))

    def borrow(self, files: dict[str, File]) -> Path:
        for name in {Path(path).parts[0] for path in files}:
            folders.remove(self.lent / name)
        return self.lend(lambda folder: write_files(folder, files))

    def run_agent(self, request: Request) -> Result:
        account = next(
            each for each in accounts_of(self.charter) if Login.of(each) == Login.of(request.account)
        )
        root = self.workspace.root
        resume = request.resume and root / request.resume
        here = dataclasses.replace(
            request, charter=self.charter, account=account, records=root / request.records, resume=resume
        )
        with self.agent() as run:
            return run(here, self.stop_or_tell)

    def take_packed(self, formatted: bool) -> tuple[Taken, bytes]:
        taken = self.take(formatted=formatted)
        return taken, packs.pack(self.objects, [taken.tree], [self.objects.tree(self.files.head())])

    def discard(self) -> None:
        self.remove()
        folders.remove(self.beside("sent"))


class Host:
    """Answers a worker's calls. Each runner has a workspace here that holds only objects and records."""

    def __init__(self, folder: Path, own: Charter, workspace: Workspace, agents: set[AgentName]) -> None:
        self._agents = agents
        self._folder, self._own, self._workspace = folder, own, workspace
        self._copies: dict[str, HostedCopy] = {}
        self._tidied: dict[Path, float] = {}

    def answer(self, call: Call) -> bytes:
        answered = Answered()
        try:
            if time.monotonic() > call.until:  # it waited for a slot, and the runner has gone
                raise Interrupted(Reason.WORKER_LOST)
            asked = plain.loads(bytes(call.request), Asked)
            if asked.method == "open":
                answered.value = self.open(call.line, plain.restore(asked.arguments["opening"], Opening))
            else:
                self._do(call, asked, answered)
        except Exception as error:
            print_if_bug(error, NotAccepted, Unusable)
            answered.error = of_error(Unusable(error) if isinstance(error, NoSandbox) else error)
        return plain.dumps(answered)

    def open(self, line: str, opening: Opening) -> Path:
        charter = _with_own_dials(opening.charter, self._own)
        self._prove(charter)
        workspace = Workspace(self._folder / opening.runner)
        mirror = workspace.root / "repos" / hashlib.sha256(opening.repo.name.encode()).hexdigest()[:16]
        with _MAKING:  # so that the night's other jobs wait for it
            self._tidy(workspace, charter)
        copy = self._copies[line] = HostedCopy(
            workspace=workspace,
            charter=replace(charter, deny_read=(*charter.deny_read, str(self._workspace.root))),
            repo=replace(opening.repo, path=mirror),
            objects=_objects(mirror, opening.store),
            base=opening.base,
            folder=workspace.copies / opening.folder,
            logs=workspace.root / opening.logs,
            patient=True,
        )
        folders.remove(sent := copy.beside("sent"))
        write_files(sent / "carried", opening.carried)
        copy.checkout.landmarks, copy.checkout.carried_from = opening.landmarks, sent / "carried"
        copy.checkout.ignore_files = [
            sent / f"ignore-{number}" for number in range(len(opening.ignore_rules))
        ]
        for file, rules in zip(copy.checkout.ignore_files, opening.ignore_rules, strict=True):
            write_whole(file, rules)
        workspace.copies.mkdir(parents=True, exist_ok=True)
        return copy.path

    def _prove(self, charter: Charter) -> None:
        """Again, since the runner's dials may differ, and the CLI may have been updated or removed."""
        try:
            with _PROVING:
                faults = [ensure_proved(self._workspace, charter, agent) for agent in self._agents]
        except NightError as error:
            raise Unusable(error) from None
        if fault := next(filter(None, faults), None):
            raise Unusable(fault)

    def _do(self, call: Call, asked: Asked, answered: Answered) -> None:
        copy, told = self._copies[call.line], Progress()

        def stop_or_tell(progress: Progress) -> str | None:
            nonlocal told
            if progress != told:
                call.tell(plain.dumps(told := progress))
            return call.reason_to_stop()

        copy.hosts, copy.may_go_online = asked.hosts, lambda: asked.may_go_online
        copy.watch, copy.stop_or_tell = call.reason_to_stop, stop_or_tell
        copy.tell, copy.tell_once = answered.remarks.append, answered.remarks_once.append
        method, records = getattr(copy, asked.method), copy.logs.parent
        kinds, before = get_type_hints(method), _stamps(records)
        try:
            answered.value = method(
                **{name: plain.restore(flat, kinds[name]) for name, flat in asked.arguments.items()}
            )
        finally:
            new = (file for file, stamp in _stamps(records).items() if before.get(file) != stamp)
            answered.files = read_files(records, new)

    def _tidy(self, workspace: Workspace, charter: Charter) -> None:
        """Once a day: what no job has touched for `retention_days`, and the mirrors' many small packs."""
        now = time.time()
        if now - self._tidied.get(workspace.root, 0) < 86400:
            return
        self._tidied[workspace.root] = now
        for folder in (*workspace.copies.glob("*-*"), *workspace.root.glob(".night/attempts/*")):
            if now - folder.lstat().st_mtime > max(2, charter.retention_days) * 86400:
                folders.remove(folder)
        downloads.clear_away(workspace, charter.max_cache_gb)
        for mirror in workspace.root.glob("repos/*"):
            git("repack", "-qdn", "--geometric=2", cwd=mirror, env=NO_CONFIG, ok=(0, 1, 128))


def _objects(mirror: Path, store: Store) -> Objects:
    """A mirror is laid out like the checkout, with no files: a repository in the place of each submodule."""
    own = mirror / store.path / ".git"
    with _MAKING:
        if not (own / "arrived").exists():
            own.parent.mkdir(parents=True, exist_ok=True)
            git("init", "-q", "--template=", f"--object-format={store.format}", cwd=own.parent, env=NO_CONFIG)
            (own / "arrived").touch()
        shallow = own / "shallow"
        if store.shallow != (shallow.read_bytes() if shallow.exists() else b""):
            write_whole(own / "arrived", "")  # what came before may lack history that is now expected
            write_whole(shallow, store.shallow) if store.shallow else shallow.unlink()
    return Objects(own, store.format)


def _arrivals(objects: Objects) -> Path:
    """Lists what has arrived with all that it leads to. That an object is there does not show this."""
    return objects.origin / "arrived"


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    files = (
        file for file in folder.rglob("*") if file.name not in _ONLY_OF_USE_HERE and not file.is_symlink()
    )
    return {file: (facts.st_mtime_ns, facts.st_size) for file in files if (facts := file.lstat())}
