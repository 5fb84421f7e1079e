"""A job's copy on this machine: handing it to the agent, and taking back what the agent left.

`workbench` runs its commands in the sandbox, `setups` makes it, and `checkout` has what it is made from.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec import structs

from health.results.record import Run
from ops.agents import AGENTS, CLIS
from ops.agents.protocol import RunAgent
from ops.git import submodules
from ops.git.agents_git import AgentsGit
from ops.git.command import GitError
from ops.git.files import Files, Taken
from ops.git.objects import Objects
from ops.job.copy import Copy
from ops.job.local.checkout import Checkout
from ops.job.local.setups import BrokeSetup, Setups
from ops.job.local.workbench import Workbench
from ops.machine import folders
from ops.sandbox.agent_site import deliver, for_an_agent, outbox
from pm.files import write_whole
from pm.job import Check, Checked
from pm.text import code, one_line


@dataclass(kw_only=True)
class LocalCopy(Workbench, Copy):
    objects: Objects
    base: str
    patient: bool = False  # as in `Setups`
    sealed: bool = False  # as in `Checkout`
    may_go_online: Callable[[], bool] = lambda: False  # to set up what jobs have changed in the manifests
    tell: Callable[[str], None] = lambda remark: None  # about the job
    tell_once: Callable[[str], None] = lambda remark: None  # about the repository
    _to_keep: str = ""

    @cached_property
    def checkout(self) -> Checkout:
        return Checkout(self.repo, self.objects, self.base, self.sealed)

    @property
    def files(self) -> Files:
        return self.checkout.files_in(self.folder)

    @property
    def _note(self) -> Path:
        """Whose the copy is, and what in it is not their work."""
        return self.folder / "handed.json"

    @property
    def _setups(self) -> Setups:
        return Setups(self, self.checkout, self.patient, self.may_go_online, self.tell, self.tell_once)

    def _spare(self, commit: str) -> Path:
        """Where a clean copy of `commit` waits for the next job."""
        return self.beside("spare") / self._setups.stamp(commit)

    def build(self, commit: str, *, may_be_used: bool = False) -> None:
        spare, self.untouched = self._spare(commit), False
        if may_be_used and spare.exists():
            folders.remove(self.folder)
            spare.rename(self.folder)
        else:
            folders.discard(spare.parent)
            self._setups.build(commit)
            self.untouched = not (self.repo.setup or self.repo.carry)

    def keep_clean(self, commit: str) -> None:
        self._to_keep = commit

    def _run_check(self, check: Check) -> tuple[Run, float]:
        earlier = self._written(check)
        run, seconds = super()._run_check(check)
        left = [path for path, at in self._written(check).items() if earlier.get(path) != at]
        return structs.replace(run, left=[quote(os.fsencode(path)) for path in left]), seconds

    def _written(self, check: Check) -> dict[str, int]:
        """When each file was written that might be taken for an agent's work, or sway a later check."""
        # Only an order's own check has others after it, and looking at tracked files takes time.
        found = dict.fromkeys(self.files.strays() + (self.files.modified() if check.named else []), 0)
        for path in found:
            with contextlib.suppress(OSError):  # a test of permissions may leave a folder that cannot be read
                found[path] = (self.path / path).lstat().st_ctime_ns
        return found

    def hand_over(self, uid: str, tree: str, *, all_tracked: bool = False, left: Sequence[str] = ()) -> None:
        if not (self.untouched and tree == self.files.head()):  # looking reads the newest files again
            self.files.show(tree)
        start = tree if all_tracked else self.files.head()
        written = {unquote(path, errors="surrogateescape") for path in left}
        tracked = self.objects.listing(tree) if left else ()
        not_its_work = [*self.files.untracked(), *written.difference(tracked)]
        write_whole(self._note, json.dumps({"job": uid, "start": start, "left": not_its_work}))

    def handed_to(self, uid: str) -> bool:
        self._put_back()
        AgentsGit(self.path).put_away()
        (self.folder / "index.lock").unlink(missing_ok=True)  # of a git that died with the machine
        return self._note.exists() and uid == str(json.loads(self._note.read_text())["job"])

    def lend(self, fill: Callable[[Path], None]) -> Path:
        fill(self.lent)
        return self.lent

    @contextlib.contextmanager
    def agent(self) -> Iterator[RunAgent]:
        placeholders = [f"/{name}" for cli in CLIS for name in cli.placeholders]
        with (
            AgentsGit(self.path).in_place(excluded=placeholders),
            self.site() as site,
            for_an_agent(site, self.repo.mcp_servers) as agents,
        ):
            yield lambda request, watch: AGENTS[request.account.agent].run(
                replace(request, site=agents), watch
            )

    def take(self, *, formatted: bool = False) -> Taken:
        self._deliver()
        if formatted:
            self._format()
        note = json.loads(self._note.read_text())
        start, left = note["start"], set(note["left"])
        ceiling = int(max(200, 2 * self.charter.max_diff_mb) * 2**20)
        rules = self.checkout.ignore_files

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
        if where := git.astray(start, lambda: self.checkout.landmarks):
            return f"The agent left git {where}, so the copy's files may be those of another commit."
        if git.has_stash():
            if tree == self.objects.tree(start):
                return "The agent left all of its work in `git stash`, and only the copy's files are taken."
            self.tell("The agent left something in `git stash`, which is no part of its work.")
        return ""

    def _add_to_note(self, key: str, paths: list[str]) -> None:
        note = json.loads(self._note.read_text())
        write_whole(self._note, json.dumps(note | {key: [*note.get(key, ()), *paths]}))

    def _format(self) -> None:
        """Run the formatter. A file that it leaves behind, such as its cache, is not the agent's work."""
        before = set(self.files.untracked())
        try:
            if not self.run("format", self.repo.format, self.charter.check_timeout_minutes).passed:
                self.tell(f"The formatter, {code(self.repo.format)}, failed.")
        finally:
            self._add_to_note("left", [path for path in self.files.untracked() if path not in before])

    def check_clean(self, checks: Sequence[Check], commit: str, *, every: bool = False) -> Checked:
        spare = self._spare(commit)
        if commit == self._to_keep:
            folders.discard(spare.parent)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.rename(self.beside("aside"))
        try:
            self._setups.build(commit)
            checked = self.check(checks, commit, every=every)
            # What only this order's own check has left would be missed from the next job's work.
            if commit == self._to_keep and not any(run.left for run in self.runs(checked) if run.check.named):
                spare.parent.mkdir()
                self.folder.rename(spare)
            return checked
        except BrokeSetup as broken:
            return broken.checked
        finally:
            self._put_back()

    def remove(self, *, setup_too: bool = False) -> None:
        self._note.unlink(missing_ok=True)  # first, or a half-removed copy would pass for the agent's work
        ready = [self.beside("ready")] if setup_too else []
        for folder in (self.beside("aside"), self.folder, self.lent, *ready):
            folders.remove(folder)

    def _is_placeholder(self, path: str) -> bool:
        """An agent's sandbox covers dot-files with empty read-only ones, which stay if it is killed."""
        facts = (self.path / path).lstat()
        return path.startswith(".") and not facts.st_size and not facts.st_mode & 0o222

    def _put_back(self) -> None:
        if self.beside("aside").exists():
            folders.remove(self.folder)
            self.beside("aside").rename(self.folder)
