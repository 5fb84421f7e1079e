"""A job's folder as a place to run commands: fenced, timed, and with their output kept."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from health.results.reading import asking_for_names, read_results, without_passes
from health.results.record import Run
from ops.job.copy import Ran
from ops.machine import process
from ops.sandbox.command import NoSandbox, run_fenced
from ops.sandbox.site import Purpose, Site, open_site
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.files import write_whole
from pm.job import Check, Checked, Interrupted, Reason, SetupFailed
from pm.text import without_colours
from pm.workspace import Workspace

_STARTS = 3  # of one sandbox
_MOST_READ = 8 * 2**20  # bytes of a command's output, or of a report


@dataclass(kw_only=True)
class Workbench:
    workspace: Workspace
    charter: Charter
    repo: Repo
    folder: Path
    logs: Path
    hosts: tuple[str, ...] = ()
    watch: process.Watch = lambda: None
    untouched: bool = False  # nothing has been run in it since it was checked out

    @property
    def path(self) -> Path:
        return self.folder / "copy"

    @property
    def lent(self) -> Path:
        """What the job is given to read: a plan, another repository's work."""
        return self.beside("lent")

    @contextlib.contextmanager
    def site(self, purpose: Purpose = "work", hosts: tuple[str, ...] | None = None) -> Iterator[Site]:
        self.untouched = False
        lent = [self.lent] if self.lent.exists() else []
        hosts = self.hosts if hosts is None else hosts
        opening = open_site(
            self.workspace, self.charter, self.repo, self.folder, hosts=hosts, lent=lent, purpose=purpose
        )
        with contextlib.ExitStack() as stack:
            try:
                site = stack.enter_context(opening)
            except NightError as error:  # a service did not start
                raise SetupFailed(str(error)) from error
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
        log = self._unused(f"{name}-{{}}.log")
        for tries_left in reversed(range(_STARTS)):
            try:
                with self.site(purpose, hosts) as site:
                    site = replace(site, env=asking_for_names(site.env)) if name == "check" else site
                    ended = run_fenced(
                        site, command, dir=dir, seconds=minutes * 60, output=log, watch=self.watch
                    )
                break
            except NoSandbox:  # as when a socket that it was to hide vanished meanwhile
                if not tries_left:
                    raise
        cut = log.stat().st_size > _MOST_READ
        output = without_colours(process.tail(log, 2**20 if cut else _MOST_READ))
        tail = without_passes(output)[-4000:]
        if log.stat().st_size > 2**20:
            write_whole(log, "[cut]\n" + process.tail(log, 2**20))
        if ended.stopped in ("timeout", "flood"):
            why = f"ran past {minutes:g} minutes" if ended.stopped == "timeout" else "flooded the machine"
            return Ran(False, f"{tail}\n[stopped: it {why}]".strip(), ended.seconds, output, partial=True)
        if reason := ended.stopped or (ended.exit_code and self.watch()):
            raise Interrupted(Reason(reason))
        return Ran(
            ended.exit_code == 0, tail, ended.seconds, output, partial=cut or not 0 <= ended.exit_code < 124
        )

    def check(
        self, checks: Sequence[Check], commit: str, *, every: bool = False, known: Sequence[Run] = ()
    ) -> Checked:
        seconds, runs = 0.0, []
        for check in checks:
            if not (run := next((run for run in known if run.check == check), None)):
                run, took = self._run_check(check)
                seconds += took
            runs.append(run)
            if check.named and not run.passed and not every:
                break
        kept = self._unused("results-{}.json")
        write_whole(kept, msgspec.json.encode(runs))
        red = next((run for run in runs if not run.passed), None)
        tail = red.tail if red else "".join(run.tail[-500:] for run in runs[-1:])
        failing = red.check if red else None
        return Checked(not red, commit, failing, tail, seconds, self.workspace.relative(kept))

    def _run_check(self, check: Check) -> tuple[Run, float]:
        reports = self._reports()
        ran = self.run("check", check.command, self.charter.check_timeout_minutes, dir=check.dir)
        written = [file for file, at in self._reports().items() if reports.get(file) != at]
        results = read_results(ran.output, [file.read_bytes() for file in written])
        if results and ran.partial:
            results.gap = "it crashed, was stopped or printed too much to read"
        return Run(check, ran.passed, ran.tail, results), ran.seconds

    def _reports(self) -> dict[Path, int]:
        """When each JUnit report was written. A link is not one: it could lead out of the copy."""
        root = self.path.resolve()
        found = sorted({file for pattern in self.repo.junit for file in root.glob(pattern)})
        plain = {file: file.stat() for file in found if file.is_file() and file.resolve() == file}
        return {file: facts.st_mtime_ns for file, facts in plain.items() if facts.st_size <= _MOST_READ}

    def _unused(self, name: str) -> Path:
        files = (self.logs / name.format(number) for number in itertools.count(1))
        return next(file for file in files if not file.exists())

    def beside(self, name: str) -> Path:
        return self.folder.with_name(f"{self.folder.name}.{name}")
