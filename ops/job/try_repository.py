"""Trying a repository's commands in a fresh copy inside the fence, as a night would."""

import contextlib
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from ops.git import submodules
from ops.git.objects import ChangedPath
from ops.git.repository import Repository
from ops.job.cause import cause
from ops.job.checking import as_baseline, once
from ops.job.local import LocalCopy
from ops.machine import process
from ops.sandbox.command import sandbox_fault
from pm.book.schema import Charter, Repo
from pm.job import Check, Checked, NotAccepted
from pm.workspace import Workspace

_NO_LANGUAGE = b")]} this line is broken on purpose\n"


@dataclass(frozen=True)
class Step:
    step: Literal["sandbox", "setup", "check", "lint", "format", "break", "remark"]
    ok: bool
    subject: str = ""  # the command, or the file that was broken
    cause: str = ""
    known_red: int = 0  # tests that fail, for which no job would be skipped


class Trial:
    """One setup, and whatever is tried after it.

    All but `set_up` and `break_file` raise NotAccepted if a service or the setup fails.
    """

    def __init__(self, workspace: Workspace, charter: Charter, repo: Repo, scratch: Path) -> None:
        repository = Repository(repo.path)
        self._remarks: list[str] = []
        self._before: Checked | None = None
        self.copy = LocalCopy(
            workspace=workspace,
            charter=charter,
            repo=repo,
            objects=repository.objects,
            base=repository.base_commit(repo.base),
            folder=scratch / "job",
            logs=scratch / "logs",
            tell_once=self._remarks.append,
        )

    def set_up(self) -> Step:
        """A fresh copy of the base. Only the first call runs the setup."""
        try:
            self.copy.build(self.copy.base)
        except NotAccepted as stop:
            return Step("setup", False, self.copy.repo.setup, self.logged_cause("setup") or stop.detail)
        return Step("setup", True, self.copy.repo.setup)

    def check(self, command: str) -> Step:
        checked = self._before = as_baseline(self.copy, self.copy.check([Check(command)], self.copy.base))
        is_green = checked.passed and not checked.known_red_count
        why = "" if is_green else self.logged_cause("check", checked.tail)
        return Step("check", checked.passed, command, why, checked.known_red_count)

    def run(self, step: Literal["lint", "format"], command: str) -> Step:
        """It must pass, and leave the tracked files as they are."""
        before = self._tracked()
        ran = self.copy.run(step, command, self.copy.charter.check_timeout_minutes)
        if changed := [path for path, now in self._tracked().items() if now != before[path]]:
            self.set_up()
            return Step(step, False, command, f"It rewrites {changed[0]}, which no job has touched.")
        return Step(step, ran.passed, command, "" if ran.passed else self.logged_cause(step, ran.tail))

    def check_again(self, check: str) -> Step:
        """As for a job's commit. A check that fails there would pass for one that notices a broken file."""
        checked = once(self.copy, [Check(check)], self._commit(self.copy.base), self._before)
        if checked.passed:
            return Step("check", True, check)
        why = f"It passed on the base, but fails on a commit that changes nothing.\n{cause(checked.tail)}"
        return Step("check", False, check, why.strip())

    def break_file(self, path: str, check: str) -> Step:
        """It is `ok` if a night would turn down work that breaks `path`. Call `check` first."""
        objects = self.copy.objects
        blob = objects.store(_NO_LANGUAGE)
        tree = objects.with_entries(self.copy.base, [ChangedPath(path, None, blob, "100644")])
        # Some test runners hang on a file that they cannot parse, and the person is waiting.
        charter, usual = self.copy.charter, self._before.seconds if self._before else math.inf
        minutes = min(charter.check_timeout_minutes, (20 + 10 * usual) / 60)
        hurried = replace(self.copy, charter=msgspec.structs.replace(charter, check_timeout_minutes=minutes))
        try:
            checked = once(hurried, [Check(check)], self._commit(tree), self._before)
        except NotAccepted as stop:  # which says nothing of the check
            return Step("setup", False, self.copy.repo.setup, stop.detail)
        return Step("break", not checked.passed, path)

    def set_up_again(self) -> None:
        """As for a job's commit."""
        self.copy.build(self._commit(self.copy.base))

    def remarks(self) -> list[Step]:
        """What a night would say about the repository, once it has set up a commit other than the base."""
        return [Step("remark", True, cause=remark) for remark in dict.fromkeys(self._remarks)]

    def _commit(self, files: str) -> str:
        objects = self.copy.objects
        return objects.commit(objects.tree(files), self.copy.base, "A trial")

    def _tracked(self) -> dict[str, int | None]:
        files = {path: self.copy.path / path for path in self.copy.objects.listing(self.copy.base)}
        plain = {path: file for path, file in files.items() if not file.is_symlink() and file.is_file()}
        return {path: hash(plain[path].read_bytes()) if path in plain else None for path in files}

    def logged_cause(self, name: str, tail: str = "") -> str:
        logs = sorted(self.copy.logs.glob(f"{name}-*.log"), key=lambda log: (len(log.name), log.name))
        if not logs:
            return ""
        said = [cause(process.tail(logs[-1], 2**18) + "\n" + "".join(tail.splitlines()[-1:]))]
        if name in ("setup", "check") and (empty := submodules.empty(self.copy.files, self.copy.repo.path)):
            said.append(f"The submodule {empty[0]} is empty. If it is needed: `git submodule update --init`.")
        return "\n".join(filter(None, said))


@contextlib.contextmanager
def trial(workspace: Workspace, charter: Charter, repo: Repo) -> Iterator[Trial]:
    workspace.copies.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="trial-", dir=workspace.copies) as scratch:
        yield Trial(workspace, charter, repo, Path(scratch))


def try_repository(workspace: Workspace, charter: Charter, repo: Repo) -> list[Step]:
    """The setup and check that the charter has."""
    if fault := sandbox_fault():
        return [Step("sandbox", False, cause=fault)]
    with trial(workspace, charter, repo) as tried:
        if not (setup := tried.set_up()).ok:
            return [setup]
        try:
            checked = [tried.check(repo.check)] if repo.check else []
            tried.set_up_again()
        except NotAccepted as stop:
            return [Step("setup", False, repo.setup, tried.logged_cause("resetup") or stop.detail)]
        return [*([setup] if repo.setup else []), *checked, *tried.remarks()]
