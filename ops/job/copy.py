"""A job's private copy: how it is made, and how commands run in it.

Setup is paid for once a night in each folder, and its result is put back at the very same path, because a
`.venv` that is moved goes on importing the source of the place where it was made. The clean copy for a
deciding check stands at that path too, while the agent's copy waits beside it.
"""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ops import process
from ops.git import submodules
from ops.git.files import Files, Taken
from ops.git.objects import Objects
from ops.job import folders
from ops.job.stops import Stop, TurnedDown, interrupted
from ops.sandbox.command import run_fenced
from ops.sandbox.site import Purpose, Site, open_site
from pm import clock
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.files import write_whole
from pm.logbook.records import Check, Checked
from pm.text import code, fenced, one_line
from pm.workspace import Workspace

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+|Pipfile"
    r"|package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|Cargo\.toml|Gemfile"
    r"|go\.(mod|sum|work)|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|[^/]+\.lockb?)$"
)


def manifests(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _MANIFEST.search(path)]


@dataclass(frozen=True)
class Ran:
    passed: bool
    tail: str
    seconds: float


@dataclass(kw_only=True)
class Copy:
    workspace: Workspace
    charter: Charter
    repo: Repo
    objects: Objects
    base: str  # the person's own commit: the only one on which setup gets their credentials
    folder: Path
    logs: Path
    hosts: tuple[str, ...] = ()
    online: Callable[[str], bool] = lambda commit: False  # may setup have the network on this night work?
    watch: process.Watch = lambda: None
    tell: Callable[[str], None] = lambda remark: None

    @property
    def path(self) -> Path:
        return self.folder / "copy"

    @property
    def lent(self) -> Path:
        """What the job is given to read: a plan, another repository's work."""
        return self._beside("lent")

    @property
    def files(self) -> Files:
        return Files(self.objects, self.path, self.folder / "index")

    def build(self, commit: str) -> None:
        """A fresh copy at `commit`, set up. Raises Stop if setup fails."""
        self._from_base(commit)
        changed = self.repo.setup and manifests([e.path for e in self.objects.differences(self.base, commit)])
        if not changed:
            return
        online = self.online(commit)
        again = self._set_up("resetup", online)
        if not again.passed and not online:
            # Some setups need the network even when nothing changed; then this failure proves nothing.
            self._from_base(self.base)
            if not self._set_up("resetup", False).passed:
                self.tell(
                    f"{changed[0]} changed, but setup cannot run offline, so the base's packages were used."
                )
                self._from_base(commit)
                return
        if not again.passed:
            how = "" if online else ", with no network since no order that changed it has `Network`"
            raise TurnedDown(
                "setup", f"Setup fails now that {changed[0]} has changed{how}.", fenced(again.tail)
            )
        self.files.show(commit)

    def hand_over(self, uid: str, tree: str) -> None:
        """Ready it for the agent: tracked files as in `tree`, and all else noted as not its work."""
        self.files.show(tree)
        write_whole(self.folder / "handed.json", json.dumps({"job": uid, "left": self.files.untracked()}))

    def handed_to(self, uid: str) -> bool:
        self._put_back()
        (self.folder / "index.lock").unlink(missing_ok=True)  # of a git that died with the machine
        note = self.folder / "handed.json"
        return note.exists() and json.loads(note.read_text())["job"] == uid

    def take(self) -> Taken:
        left = set(json.loads((self.folder / "handed.json").read_text())["left"])
        ceiling = int(max(200, 2 * self.charter.max_diff_mb) * 2**20)
        taken = self.files.take(lambda path: path in left or self._is_placeholder(path), ceiling)
        return replace(taken, nested=taken.nested + submodules.edited(self.files, self.repo.path))

    def check(self, checks: Sequence[Check], commit: str) -> Checked:
        """Run `checks` here, up to the first that fails."""
        seconds, tail = 0.0, ""
        for check in checks:
            ran = self.run("check", check.command, self.charter.check_timeout_minutes, dir=check.dir)
            seconds, tail = seconds + ran.seconds, ran.tail
            if not ran.passed:
                return Checked(False, commit, check, tail, seconds)
        return Checked(True, commit, None, tail[-500:], seconds)

    def check_clean(self, checks: Sequence[Check], commit: str) -> Checked:
        """Run `checks` on exactly `commit`, out of reach of anything else that the agent left behind."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.rename(self._beside("aside"))
        try:
            self.build(commit)
            return self.check(checks, commit)
        finally:
            self._put_back()

    @contextlib.contextmanager
    def site(self, purpose: Purpose = "work", hosts: tuple[str, ...] | None = None) -> Iterator[Site]:
        lent = [self.lent] if self.lent.exists() else []
        hosts = self.hosts if hosts is None else hosts
        opening = open_site(
            self.workspace, self.charter, self.repo, self.folder, hosts=hosts, lent=lent, purpose=purpose
        )
        with contextlib.ExitStack() as stack:
            try:
                site = stack.enter_context(opening)
            except NightError as error:  # a service did not start
                raise Stop("failed", "setup", str(error)) from error
            yield site

    def run(
        self,
        name: str,
        command: str,
        minutes: float,
        *,
        dir: str = "",
        purpose: Purpose = "work",
        hosts: tuple[str, ...] | None = None,
    ) -> Ran:
        """One fenced command, with its output kept among the job's logs."""
        logs = (self.logs / f"{name}-{number}.log" for number in itertools.count(1))
        output = next(log for log in logs if not log.exists())
        with self.site(purpose, hosts) as site:
            ended = run_fenced(site, command, dir=dir, seconds=minutes * 60, output=output, watch=self.watch)
        tail = process.tail(output)
        if output.stat().st_size > 2**20:
            write_whole(output, "[cut]\n" + process.tail(output, 2**20))
        if ended.stopped in ("timeout", "flood"):
            why = f"ran past {minutes:g} minutes" if ended.stopped == "timeout" else "flooded the machine"
            return Ran(False, f"{tail}\n[stopped: it {why}]".strip(), ended.seconds)
        if reason := ended.stopped or (ended.exit_code and self.watch()):
            raise interrupted(reason)
        return Ran(ended.exit_code == 0, tail, ended.seconds)

    def remove(self, *, setup_too: bool = False) -> None:
        for folder in (self._beside("aside"), self.folder, self.lent, *[self._beside("ready")] * setup_too):
            folders.remove(folder)

    def _from_base(self, commit: str) -> None:
        folders.remove(self.folder)
        if not self.repo.setup:
            self.files.clone(commit)
            return self._furnish()
        recipe = repr((self.base, self.repo, clock.night_date(clock.now())))
        ready = self._beside("ready") / hashlib.sha256(recipe.encode()).hexdigest()[:16]
        if ready.exists():
            folders.duplicate(ready, self.folder)
        else:
            self.files.clone(self.base)
            self._furnish()
            if not (ran := self._set_up("setup", True)).passed:
                raise Stop(
                    "failed",
                    "setup",
                    f"Setup ({code(self.repo.setup)}) failed: {one_line(ran.tail[-400:], 400)}",
                )
            folders.remove(ready.parent)
            ready.parent.mkdir()
            folders.duplicate(self.folder, ready.with_name("draft"))
            ready.with_name("draft").rename(ready)
        self.files.move_to(commit)
        return self._furnish()

    def _set_up(self, purpose: Purpose, online: bool) -> Ran:
        minutes = self.charter.setup_timeout_minutes
        return self.run("setup", self.repo.setup, minutes, purpose=purpose, hosts=("any",) if online else ())

    def _furnish(self) -> None:
        """Add what the person's checkout has beyond the commit."""
        submodules.fill(self.files, self.repo.path)
        for pattern in self.repo.carry:
            if not folders.carry(self.repo.path, pattern, self.path):
                self.tell(f"`carry` names {pattern}, which is not in {self.repo.path}.")

    def _is_placeholder(self, path: str) -> bool:
        """An agent's sandbox covers dot-files with empty read-only ones, which stay if it is killed."""
        facts = (self.path / path).lstat()
        return path.startswith(".") and not facts.st_size and not facts.st_mode & 0o222

    def _put_back(self) -> None:
        if self._beside("aside").exists():
            folders.remove(self.folder)
            self._beside("aside").rename(self.folder)

    def _beside(self, name: str) -> Path:
        return self.folder.with_name(f"{self.folder.name}.{name}")
