"""A job's private copy: how it is made, and what is taken back from it.

Setup gets the network and the person's credentials once a night in each folder, on their own commit. Any
other commit is set up again from the caches which that left. All of it happens at the very same path, because
a `.venv` that is moved goes on importing the source of the place where it was made. The clean copy for a
deciding check stands at that path too, while the agent's copy waits beside it.
"""

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, cast

from fence import claude, codex
from ops.git import submodules
from ops.git.agents_git import AgentsGit
from ops.git.command import GitError
from ops.git.files import Files, Taken
from ops.git.objects import Objects
from ops.git.repository import NoBase, NoCheckout, Repository
from ops.job.workbench import Ran, Workbench
from ops.machine import folders
from ops.sandbox import wheels
from ops.sandbox.agent_site import deliver, for_an_agent, outbox
from ops.sandbox.site import Purpose, Site
from pm import clock
from pm.files import write_whole
from pm.job import Check, Checked, Job, Reason, SetupFailed, TurnedDown
from pm.text import code, fenced, one_line

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+|Pipfile"
    r"|package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|Cargo\.toml|Gemfile"
    r"|go\.(mod|sum|work)|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|[^/]+\.lockb?)$"
)
_INCIDENTAL = re.compile(r"(^|/)(__pycache__|\.cache|[^/]+\.dist-info)/|\.log$")
_NETWORK_TROUBLE = re.compile(
    r"(?i)(?:http|error|status|code|\bE)\W*(?:429|50[0234])\b|service unavailable|bad gateway"
    r"|too many requests|connection reset|timed out|temporary failure|ECONNRESET|ETIMEDOUT|EAI_AGAIN"
)
_PAUSE_SECONDS = 20

# How setup can be run again with no network and no credentials: in a bare clone; over what it made of the
# base; over that, but it then writes nothing; or not at all.
Way = Literal["anew", "over", "idle", "never"]
_WHY_NOT = {"idle": "finds nothing to do when run again, and cannot start anew", "never": "cannot run again"}
_CANNOT_KNOW = (
    "The setup of {repo} {why} without the network and your credentials, so its checks may see what setup "
    "built from your base, not from the night's work. If it builds or generates anything from the source, "
    "put that step at the start of `check`. If it uses a private registry, name the address in `env`."
)


def manifests(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _MANIFEST.search(path)]


class BrokeSetup(TurnedDown):
    """With the base's dependencies, so it is the code that does not build: as good as a failed check."""

    def __init__(self, checked: Checked) -> None:
        detail = (
            f"Setup passes on the base, but fails with the night's work: {one_line(checked.tail[-400:], 400)}"
        )
        super().__init__(Reason.SETUP, detail, fenced(checked.tail))
        self.checked = checked


@dataclass(kw_only=True)
class Copy(Workbench):
    objects: Objects
    base: str  # the person's own commit: the only one on which setup gets their credentials
    patient: bool = False  # nobody is waiting, so a setup that fails with the network is tried again
    sealed: bool = False  # it gets no branch of the person's, since one may lead past `base`
    made_by: Callable[[], Sequence[Job]] = lambda: ()  # the jobs whose work is in it
    tell: Callable[[str], None] = lambda remark: None  # about the job
    tell_once: Callable[[str], None] = lambda remark: None  # about the repository

    @property
    def files(self) -> Files:
        return Files(self.objects, self.path, self.folder / "index")

    @property
    def _note(self) -> Path:
        """Whose the copy is, and what in it is not their work."""
        return self.folder / "handed.json"

    @property
    def ignored_sources(self) -> Path:
        """Where new source files that an ignore rule kept out of the commit outlive the copy."""
        return self.logs / "ignored"

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self.repo.path)

    @cached_property
    def _landmarks(self) -> dict[str, str]:
        try:
            name = self.repo.base or self._repository.default_branch()
        except (NoBase, NoCheckout):  # as in CI, where a checkout may have no branch
            name = ""
        return self._repository.landmarks("" if self.sealed else name, self.base)

    def build(self, commit: str) -> None:
        """A fresh copy at `commit`, as setup leaves it. Raises NotAccepted if setup fails."""
        if not self.repo.setup:
            folders.remove(self.folder)
            return self._check_out(commit)
        base = self._base_of(commit)
        if commit == base:
            return self._from_base(base, base)
        changed = self._manifests_between(base, commit)
        changers = [job for job in self.made_by() if manifests(job.files)]
        online = bool(changed and changers) and all(job.hosts for job in changers)
        way = self._way(base)
        if way == "idle" or (way == "never" and not online):
            self.tell_once(_CANNOT_KNOW.format(repo=self.repo.name, why=_WHY_NOT[way]))
        if way == "never" and not online:
            if changed:
                self.tell(
                    f"{changed[0]} changed, but setup cannot run offline, so the base's packages were used."
                )
            return self._from_base(base, commit)
        if way == "anew":
            self._from_caches(base, commit)
        else:
            self._from_base(base, commit)
        again = self._set_up("resetup", online)
        if online and not again.passed and self._waited_for_the_network(again):
            again = self._set_up("resetup", online)
        if again.passed:
            return None
        if not changed:
            raise BrokeSetup(Checked(False, commit, Check(self.repo.setup), again.tail, again.seconds))
        how = "" if online else ", with no network since no order that changed it has `Network`"
        raise TurnedDown(
            Reason.SETUP, f"Setup fails now that {changed[0]} has changed{how}.", fenced(again.tail)
        )

    def hand_over(self, uid: str, tree: str, *, all_tracked: bool = False) -> None:
        """Ready it for the agent: tracked files as in `tree`, and all else noted as not its work.

        With `all_tracked`, no ignore rule drops a file of `tree`: the person may have added it by force.
        """
        self.files.show(tree)
        start = tree if all_tracked else self.files.head()
        write_whole(self._note, json.dumps({"job": uid, "start": start, "left": self.files.untracked()}))

    def handed_to(self, uid: str) -> bool:
        self._put_back()
        AgentsGit(self.path).put_away()
        (self.folder / "index.lock").unlink(missing_ok=True)  # of a git that died with the machine
        return self._note.exists() and uid == str(json.loads(self._note.read_text())["job"])

    @contextlib.contextmanager
    def agents_site(self) -> Iterator[Site]:
        placeholders = [f"/{name}" for name in (*claude.PLACEHOLDERS, *codex.PLACEHOLDERS)]
        with (
            AgentsGit(self.path).in_place(excluded=placeholders),
            self.site() as site,
            for_an_agent(site, self.repo.mcp_servers) as agents,
        ):
            yield agents

    def take(self) -> Taken:
        self._deliver()
        note = json.loads(self._note.read_text())
        start, left = note["start"], set(note["left"])
        ceiling = int(max(200, 2 * self.charter.max_diff_mb) * 2**20)
        rules = self._repository.ignore_files()

        def leave(path: str) -> bool:
            return path in left or self._is_placeholder(path)

        try:
            taken = self.files.take(start, leave, ceiling, rules)
        except (GitError, PermissionError):
            folders.open_up(self.path)  # a test of permissions may leave a file that nobody can read
            taken = self.files.take(start, leave, ceiling, rules)
        delivered = set(note.get("delivered", ()))
        lost = delivered.intersection(self.files.untracked()) if delivered else ()
        ignored = sorted({*taken.ignored, *filter(self.files.is_small_file, lost)})
        for path in ignored:
            write_whole(self.ignored_sources / path, (self.path / path).read_bytes())
        nested = taken.nested + submodules.edited(self.files, self.repo.path)
        return replace(taken, ignored=ignored, nested=nested, astray=self._astray(start, taken.tree))

    def _deliver(self) -> None:
        """Make the changes that the agent handed to `night-deliver`."""
        if os.path.lexists(outbox(self.folder / "cache")):
            with self.site("resetup", hosts=()) as site:  # which has no network, and starts no service
                written, complaints = deliver(site, self._unused("deliver-{}.log"))
            self._add_to_note("delivered", written)
            if complaints:
                self.tell(
                    f"A file that the agent delivered was not put in place: {one_line(complaints, 300)}"
                )

    def _astray(self, start: str, tree: str) -> str:
        git = AgentsGit(self.path)
        if where := git.astray(start, lambda: self._landmarks):
            return f"The agent left git {where}, so the copy's files may be those of another commit."
        if git.has_stash():
            if tree == self.objects.tree(start):
                return "The agent left all of its work in `git stash`, and only the copy's files are taken."
            self.tell("The agent left something in `git stash`, which is no part of its work.")
        return ""

    def _add_to_note(self, key: str, paths: list[str]) -> None:
        note = json.loads(self._note.read_text())
        write_whole(self._note, json.dumps(note | {key: [*note.get(key, ()), *paths]}))

    def format(self) -> None:
        """Run the formatter. A file that it leaves behind, such as its cache, is not the agent's work."""
        before = set(self.files.untracked())
        try:
            if not self.run("format", self.repo.format, self.charter.check_timeout_minutes).passed:
                self.tell(f"The formatter, {code(self.repo.format)}, failed.")
        finally:
            self._add_to_note("left", [path for path in self.files.untracked() if path not in before])

    def check_clean(self, checks: Sequence[Check], commit: str, *, every: bool = False) -> Checked:
        """Run `checks` on exactly `commit`, out of reach of anything else that the agent left behind."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.rename(self._beside("aside"))
        try:
            self.build(commit)
            return self.check(checks, commit, every=every)
        except BrokeSetup as broken:
            return broken.checked
        finally:
            self._put_back()

    def remove(self, *, setup_too: bool = False) -> None:
        self._note.unlink(missing_ok=True)  # first, or a half-removed copy would pass for the agent's work
        ready = [self._beside("ready")] if setup_too else []
        for folder in (self._beside("aside"), self.folder, self.lent, *ready):
            folders.remove(folder)

    def _base_of(self, commit: str) -> str:
        """The person's commit to set up on: an earlier one, if `commit` lacks their latest dependencies."""
        fork = self.objects.merge_base(self.base, commit)
        return fork if fork and fork != self.base and self._manifests_between(fork, self.base) else self.base

    def _manifests_between(self, old: str, new: str) -> list[str]:
        return manifests([entry.path for entry in self.objects.differences(old, new)])

    def _ready(self, base: str) -> Path:
        """What setup made of `base`, kept for the night. Making it uses the folder."""
        recipe = repr((base, self.repo, clock.night_date(clock.now())))
        ready = self._beside("ready") / hashlib.sha256(recipe.encode()).hexdigest()[:16]
        if not ready.exists():
            if not (ran := self._set_up_online(base)).passed:
                raise SetupFailed(f"Setup ({code(self.repo.setup)}) failed: {one_line(ran.tail[-400:], 400)}")
            folders.remove(ready.parent)
            ready.parent.mkdir()
            self.folder.rename(ready)
        return ready

    def _set_up_online(self, base: str) -> Ran:
        """A registry fails now and then, and not every tool says so. So any failure earns a second try."""

        def once() -> Ran:
            folders.remove(self.folder)
            self._check_out(base)
            return self._set_up("setup", True)

        ran = once()
        if self.patient and not ran.passed and not ran.partial:
            ran = once()
        return once() if not ran.passed and self._waited_for_the_network(ran) else ran

    def _waited_for_the_network(self, failed: Ran) -> bool:
        """Give a registry a moment, if the output blames one."""
        if not self.patient or not _NETWORK_TROUBLE.search(failed.tail):
            return False
        until = time.monotonic() + _PAUSE_SECONDS
        while time.monotonic() < until and not self.watch():
            time.sleep(0.1)
        return True

    def _way(self, base: str) -> Way:
        """Found once, by trying on `base`, so that a failure on any other commit is that commit's fault."""
        known = self._ready(base).with_suffix(".way")
        if not known.exists():
            write_whole(known, self._try_ways(base))
        return cast(Way, known.read_text())

    def _try_ways(self, base: str) -> Way:
        self._from_caches(base, base)
        # A setup may pass although a download failed.
        if self._set_up("resetup", False).passed and self._made(self._ready(base)) <= self._made(self.folder):
            return "anew"
        self._from_base(base, base)
        before = self._last_written()
        if not self._set_up("resetup", False).passed:
            return "never"
        return "idle" if self._last_written() == before else "over"

    def _made(self, folder: Path) -> set[str]:
        """The files that setup made there, but for those that differ from run to run."""
        untracked = Files(self.objects, folder / "copy", folder / "index").untracked()
        return {path for path in untracked if not _INCIDENTAL.search(path)}

    def _last_written(self) -> dict[str, int]:
        return {path: (self.path / path).lstat().st_mtime_ns for path in self._made(self.folder)}

    def _from_caches(self, base: str, commit: str) -> None:
        """A clone with nothing of the base's setup but its caches."""
        ready = self._ready(base)
        folders.remove(self.folder)
        self._check_out(commit)
        folders.duplicate(ready / "cache", self.folder / "cache")
        made = Files(self.objects, ready / "copy", ready / "index").untracked()
        records = (ready / "copy" / path for path in made if path.endswith("/RECORD"))
        wheels.keep(ready / "copy", records, self.folder / "cache")

    def _from_base(self, base: str, commit: str) -> None:
        """What setup made of `base`, with the tracked files of `commit`.

        uv builds the project again here, since it goes by change times, which no duplicate keeps.
        """
        ready = self._ready(base)
        folders.remove(self.folder)
        folders.duplicate(ready, self.folder)
        if commit != base:
            self.files.move_to(commit)
        self._add_from_checkout()

    def _check_out(self, commit: str) -> None:
        self.files.clone(commit, self._landmarks)
        self._add_from_checkout()

    def _set_up(self, purpose: Purpose, online: bool) -> Ran:
        minutes = self.charter.setup_timeout_minutes
        return self.run(purpose, self.repo.setup, minutes, purpose=purpose, hosts=("any",) if online else ())

    def _add_from_checkout(self) -> None:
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
