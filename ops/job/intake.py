"""Reading a job's changes out of git, for the fence to rule on."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from fence.intake import Change, Refusal, refusals
from ops.git.added_lines import added_lines
from ops.git.files import Taken
from ops.git.objects import ChangedPath, Objects
from pm.book.schema import Charter, Order
from pm.job import Check, Job, Reason, TurnedDown

_LINK = "120000"
_SUBMODULE = "160000"
_MB = 2**20


def inspect(objects: Objects, charter: Charter, order: Order, job: Job, taken: Taken) -> None:
    """Raises TurnedDown if the work may not be accepted, whatever its check says."""
    if taken.astray:
        advice = "Go back to the branch `night`, with all of the work in the copy's files."
        raise TurnedDown(Reason.GIT, taken.astray, advice)
    if taken.too_big:
        raise TurnedDown(Reason.SIZE, f"{taken.too_big[0]} is far too large to commit, and was not kept.")
    if taken.nested:
        raise TurnedDown(
            Reason.SUBMODULE,
            f"{taken.nested[0]} is a repository of its own, which a job may not add or edit.",
        )
    entries = objects.differences(job.start, taken.tree)
    if stored := objects.stored_otherwise(job.start, [entry.path for entry in entries if entry.new_blob]):
        raise TurnedDown(
            Reason.FROZEN, f"{stored[0]} belongs to Git LFS or git-crypt, which a night does not run."
        )
    if found := refused(objects, charter, job.start, taken.tree, job.checks, order.frozen, order.mends):
        raise TurnedDown(Reason(found[0].reason), " ".join(refusal.message for refusal in found[:5]))


def refused(
    objects: Objects,
    charter: Charter,
    start: str,
    end: str,
    checks: Sequence[Check],
    frozen: Sequence[str] = (),
    mends: Sequence[str] = (),
) -> list[Refusal]:
    entries = objects.differences(start, end)
    was = _earlier_contents(entries)
    sizes = objects.sizes([blob for entry in entries for blob in (entry.old_blob, entry.new_blob) if blob])
    max_file, max_total = int(charter.max_file_mb * _MB), int(charter.max_diff_mb * _MB)

    def growth(entry: ChangedPath) -> int:
        """A lock file that was already large may still be edited."""
        return max(0, sizes.get(entry.new_blob or "", 0) - sizes.get(was.get(entry.path, ""), 0))

    def added(entry: ChangedPath) -> Iterable[str]:
        old, new = was.get(entry.path), entry.new_blob
        return added_lines(objects, old, new) if new and new != old and entry.mode != _SUBMODULE else []

    # Work that is refused for its size is not read.
    readable = sum(map(growth, entries)) <= max_total and all(growth(entry) <= max_file for entry in entries)
    changes = [
        Change(
            path=entry.path,
            status="D" if not entry.new_blob else "M" if entry.old_blob else "A",
            mode=entry.mode,
            size=growth(entry),
            added_lines=added(entry) if readable else [],
        )
        for entry in entries
    ]
    listing = objects.listing(end)
    links = {path: os.fsdecode(objects.read(blob)) for path, (mode, blob) in listing.items() if mode == _LINK}
    return refusals(
        changes,
        mends=mends,
        frozen=frozen,
        checks=[(check.command, check.dir) for check in checks],
        links=links,
        secret_allowlist=charter.secret_allowlist,
        max_file_bytes=max_file,
        max_total_bytes=max_total,
    )


def _earlier_contents(entries: list[ChangedPath]) -> dict[str, str]:
    """Each path's blob before the job. A new file that is, or is named like, a deleted one was moved."""
    was = {entry.path: entry.old_blob for entry in entries if entry.old_blob and entry.new_blob}
    gone = {entry.path: entry.old_blob for entry in entries if entry.old_blob and not entry.new_blob}
    blobs = set(gone.values())
    was |= {entry.path: entry.new_blob for entry in entries if entry.new_blob and entry.new_blob in blobs}
    used = set(was.values())
    named = {PurePosixPath(path).name: blob for path, blob in gone.items() if blob not in used}
    for entry in entries:
        name = PurePosixPath(entry.path).name
        if entry.new_blob and entry.path not in was and name in named:
            was[entry.path] = named.pop(name)
    return was
