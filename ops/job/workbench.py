"""A job's folder as a place to run commands: fenced, timed, and with their output kept."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ops.machine import process
from ops.sandbox.command import run_fenced
from ops.sandbox.site import Purpose, Site, open_site
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.files import write_whole
from pm.job import Check, Checked, Failed, Interrupted, Reason
from pm.workspace import Workspace


@dataclass(frozen=True)
class Ran:
    passed: bool
    tail: str
    seconds: float


@dataclass(kw_only=True)
class Workbench:
    workspace: Workspace
    charter: Charter
    repo: Repo
    folder: Path
    logs: Path
    hosts: tuple[str, ...] = ()
    watch: process.Watch = lambda: None

    @property
    def path(self) -> Path:
        return self.folder / "copy"

    @property
    def lent(self) -> Path:
        """What the job is given to read: a plan, another repository's work."""
        return self._beside("lent")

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
                raise Failed(Reason.SETUP, str(error)) from error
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
            raise Interrupted(Reason(reason))
        return Ran(ended.exit_code == 0, tail, ended.seconds)

    def check(self, checks: Sequence[Check], commit: str) -> Checked:
        """Run `checks` here, up to the first that fails."""
        seconds, tail = 0.0, ""
        for check in checks:
            ran = self.run("check", check.command, self.charter.check_timeout_minutes, dir=check.dir)
            seconds, tail = seconds + ran.seconds, ran.tail
            if not ran.passed:
                return Checked(False, commit, check, tail, seconds)
        return Checked(True, commit, None, tail[-500:], seconds)

    def _beside(self, name: str) -> Path:
        return self.folder.with_name(f"{self.folder.name}.{name}")
