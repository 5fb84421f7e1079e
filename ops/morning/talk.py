"""A job's own conversation, forked, beside a copy of its work. It needs no lock and changes no record."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from ops.agents import AGENTS
from ops.agents.claude import interactive
from ops.agents.claude.cli import CLI
from ops.agents.run_folder import RunFolder
from ops.git.files import Files
from ops.machine import folders
from ops.machine.terminal import in_front
from ops.recovery.current import Current
from pm import choosing, clock, prompts
from pm.book.schema import Account
from pm.errors import CannotDo
from pm.job import Job
from pm.quota.candidates import paying_for
from pm.quota.failover import ranked
from pm.quota.roster import read_roster
from pm.text import night_command
from pm.workspace import state_folder


def talk(current: Current, name: str, account_id: str, tell: Callable[[str], None]) -> int:
    """Returns Claude Code's exit code."""
    job = choosing.one_named(current.logbook, name)
    record, account = _transcript(current, job), _account(current, job, account_id)
    # The same folder each time, so that Claude Code asks only once whether to trust it.
    folder = state_folder() / "talk" / current.workspace.id / job.key
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        in_use = FileLock(folder.with_name(f"{job.key}.lock")).acquire(timeout=0)
    except Timeout:
        raise CannotDo(f"You are talking to {job.key} in another terminal.", "Go on there.") from None
    with in_use, interactive.logged_in(current.charter, account) as login:
        try:
            files, diff = _lay_out(current, job, folder, tell)
            revise = night_command("revise", current.waits().name(job))
            told = prompts.render("talk", job=job, files=files, diff=diff, revise=revise)
            copy = Path(shutil.copy(record, folder))
            argv = [str(CLI.program()), *interactive.reading_fork(copy, told)]
            if warning := interactive.billed_by_settings(current.charter, account, folder):
                tell(warning)
            tell(f"{account.id} pays for this, outside the nights' caps. It can only read.")
            with in_front(argv, cwd=files, env=login.env, descriptors=login.descriptors) as program:
                pass
        finally:
            folders.remove(folder)
    tell(f"To have its work changed: {revise} -m NOTE")
    return program.exit_code


def _transcript(current: Current, job: Job) -> Path:
    if job.outcome == "running":
        raise CannotDo(f"{job.key} is running now.", "`night log -f` follows it.")
    if not (last := job.last_attempt):
        raise CannotDo(f"No agent has worked on {job.key}.", "`night morning` says why.")
    if not AGENTS[last.agent].CLI.by_day:
        raise CannotDo(
            f"{job.key} was worked by {last.agent}, whose conversation Claude Code cannot open.", ""
        )
    records = RunFolder(current.workspace.root / last.records)
    found = (file for run in (records, *records.earlier()) for file in run.transcript.glob("*.jsonl"))
    if not (file := next(found, None)):
        fix = f"Its last message is in pm/nights/{job.date}-envelope.md."
        raise CannotDo(f"The conversation of {job.key} is no longer kept.", fix)
    return file


def _account(current: Current, job: Job, named: str) -> Account:
    """The job's own while it may pay and has room; else the one with most room among those that may."""
    charter, last = current.charter, job.attempts[-1]
    pin = named or next((task.order.account for task in current.tasks if task.id == job.key), "")
    if not (accounts := paying_for(charter, CLI.name, current.branches(job.repo).repo, pin)):
        cause = f"{pin} may not pay" if pin else "No Claude Code account may pay"
        raise CannotDo(
            f"{cause} for the work of {job.repo}.", "`night accounts` lists them, with their clients."
        )
    rooms = ranked(read_roster(current.logbook, charter, clock.tonight()), accounts, last.model)
    own = (room for room in rooms if room.account.id == last.account and not room.hold and room.percent != 0)
    return next(own, rooms[0]).account


def _lay_out(
    current: Current, job: Job, folder: Path, tell: Callable[[str], None]
) -> tuple[Path, Path | None]:
    """Its files and its diff. Not a worktree, which would run the repository's filters and leave a branch."""
    branch = current.branches(job.repo)
    objects, files, diff = branch.repository.objects, folder / "files", folder / "files/.git/change.diff"
    gone = objects.missing(job.commit, job.start)
    commit = next((each for each in (job.commit, job.start) if each and each not in gone), branch.base())
    if job.files and commit != job.commit:
        tell(f"The work of {job.key} is on no commit, so these are the files without it.")
    folders.remove(folder)
    Files(objects, files, folder / ".index").clone(commit)
    if commit != job.commit:
        return files, None
    diff.write_text(objects.patch(f"{commit}^", commit), encoding="utf-8")
    return files, diff
