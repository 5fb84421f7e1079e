"""Clearing away what nights leave behind. It runs under the lock, and a failure only warns.

Unmerged work is never removed, nor the records of a job that is unmerged or unfinished, nor any charge.
"""

import contextlib
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ops import downloads
from ops.branches import Branches
from ops.branches.landings import Gains
from ops.branches.night_branch import NightBranch
from ops.git import snapshot
from ops.git.objects import Objects
from ops.machine import folders
from pm import clock
from pm.book.reader import read_book
from pm.errors import NightError
from pm.job import UNFINISHED, UNMERGED, Job
from pm.logbook import Logbook
from pm.text import one_line
from pm.workspace import Workspace

_EARLIER_LOGS = 5
_COPY = re.compile(r"[A-Za-z0-9-]+-\d+(\.aside|\.lent|\.spare|\.\w+\.old)?")
_SCRATCH = re.compile(r"(trial|night-probe)-\w{8}")  # made outside the lock: a young one may be in use
_SCRATCH_LIFE = timedelta(days=1)
_DATED_REFS = ("refs/heads/night/", "refs/night/archive/", "refs/night/snapshots/")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def rotate(log: Path) -> None:
    """Make way for a new `log`: the last becomes `log.1`, and so on."""
    with contextlib.suppress(OSError):
        RotatingFileHandler(log, backupCount=_EARLIER_LOGS, delay=True).doRollover()


def clean_up(workspace: Workspace, logbook: Logbook, tonight: str) -> None:
    def attempt(chore: Callable[[], None]) -> None:
        try:
            chore()
        except (NightError, OSError, sqlite3.Error) as error:
            with contextlib.suppress(sqlite3.Error):
                logbook.log(tonight, f"warning: housekeeping left something: {one_line(str(error), 400)}")

    attempt(partial(_clear_copies, workspace, logbook, tonight))
    book = read_book(workspace)
    if book.unreadable:  # so `retention_days` is unknown
        return
    first_kept = date.fromisoformat(tonight).toordinal() - book.charter.retention_days
    cutoff = date.fromordinal(max(1, first_kept)).isoformat()
    attempt(partial(downloads.clear_away, workspace, book.charter.max_cache_gb))
    attempt(partial(_clear_morning_logs, workspace, cutoff))
    branches = Branches(logbook, book.charter)
    for branch in branches:
        attempt(partial(_clear_refs, branch, cutoff))
        attempt(partial(_clear_handovers, branch, cutoff))
    attempt(partial(_clear_records, workspace, logbook, branches, cutoff))


def _clear_copies(workspace: Workspace, logbook: Logbook, tonight: str) -> None:
    unfinished = logbook.find(Job, outcome=UNFINISHED)
    in_use = {Path(job.copy).name for job in unfinished if job.needs_its_copy}
    for folder in sorted(workspace.copies.glob("*")):
        age = timedelta(seconds=time.time() - folder.lstat().st_mtime)
        if _SCRATCH.fullmatch(folder.name):
            spent = age > _SCRATCH_LIFE
        elif folder.suffix == ".ready":
            spent = clock.night_date(clock.now() - age).isoformat() < tonight
        else:
            spent = bool(_COPY.fullmatch(folder.name)) and folder.stem not in in_use
        if spent:
            folders.remove(folder)


def _clear_morning_logs(workspace: Workspace, cutoff: str) -> None:
    for log in (workspace.private / "logs/morning").glob("*.log"):
        if date.fromtimestamp(log.stat().st_mtime).isoformat() < cutoff:
            log.unlink()


def _clear_refs(branch: NightBranch, cutoff: str) -> None:
    repository = branch.repository
    dated = repository.listed_refs(*_DATED_REFS)
    if not (old := [ref for ref in dated if _DATE.match(name := ref.split("/", 3)[3]) and name < cutoff]):
        return
    busy = repository.checked_out() | {job.branch for job in branch.pending()}
    for ref in old:
        in_use = ref.removeprefix("refs/heads/") in busy
        if not in_use and _is_merged(repository.objects, dated[ref], branch.base()):
            repository.move({ref: (dated[ref], None)})


def _clear_handovers(branch: NightBranch, cutoff: str) -> None:
    """By the records, since the merged commit differs from the snapshot by all that the agent did."""
    if old := {name: tip for name, tip in branch.repository.refs(snapshot.REFS).items() if name < cutoff}:
        merged = {job.handover for job in branch.logbook.find(Job, landing="merged", repo=branch.repo.name)}
        for name, tip in old.items():
            if name.rpartition("-")[2] in merged:
                branch.repository.move({snapshot.REFS + name: (tip, None)})


def _is_merged(objects: Objects, tip: str, base: str) -> bool:
    """By content alone: a trailer is also on the attempts that were turned down."""
    if not (fork := objects.merge_base(base, tip)):
        return False
    unmatched = objects.git("rev-list", "-1", "--right-only", "--cherry-pick", f"{base}...{tip}")
    return not unmatched or Gains(objects, fork, base).has(fork, tip)


def _clear_records(workspace: Workspace, logbook: Logbook, branches: Branches, cutoff: str) -> None:
    """A date's transcripts and events go job by job; what belongs to no job goes with the last of them."""
    attempts = workspace.private / "attempts"
    dates = set(logbook.dates_with_events(before=cutoff))
    dates |= {path.name for path in attempts.glob("*") if _DATE.fullmatch(path.name) and path.name < cutoff}
    unsettled = set(_unsettled(logbook, branches)) if dates else set()
    for night in sorted(dates):
        jobs = logbook.find(Job, date=night)
        held = {job.key for job in jobs if job.uid in unsettled}
        if not held:
            folders.remove(attempts / night)
            logbook.forget_events(night)
        for key in {job.key for job in jobs} - held if held else ():
            folders.remove(attempts / night / key)
            logbook.forget_events(night, key)


def _unsettled(logbook: Logbook, branches: Branches) -> Iterator[str]:
    """The uids of work that waits: to be merged, to go on, or on a side branch for the person to look at."""
    kept = {branch.repo.name: branch.repository.refs("refs/heads/") for branch in branches}
    for job in logbook.unsettled_jobs():
        on_a_branch = job.branch and (job.repo not in kept or job.branch in kept[job.repo])
        if job.landing in UNMERGED or on_a_branch or (job.live and not job.accepted):
            yield job.uid
