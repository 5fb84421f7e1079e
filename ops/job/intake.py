"""Reading a job's changes out of git, for the fence to rule on."""

import os

from fence.intake import Change, refusals
from ops.git.files import Taken
from ops.git.objects import ChangedPath, Objects
from pm.book.schema import Charter, Order
from pm.job import Job, Reason, TurnedDown

_LINK = "120000"
_MB = 2**20


def inspect(objects: Objects, charter: Charter, order: Order, job: Job, taken: Taken) -> None:
    """Raises TurnedDown if the work may not be accepted, whatever its check says."""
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
    sizes = objects.sizes([blob for entry in entries for blob in (entry.old_blob, entry.new_blob) if blob])
    max_file, max_total = int(charter.max_file_mb * _MB), int(charter.max_diff_mb * _MB)

    def growth(entry: ChangedPath) -> int:
        """A lock file that was already large may still be edited."""
        return max(0, sizes.get(entry.new_blob or "", 0) - sizes.get(entry.old_blob or "", 0))

    # Work that is refused for its size is not read into memory.
    readable = sum(map(growth, entries)) <= max_total and all(growth(entry) <= max_file for entry in entries)
    changes = [
        Change(
            path=entry.path,
            status="D" if not entry.new_blob else "M" if entry.old_blob else "A",
            mode=entry.mode,
            size=growth(entry),
            added_lines=_added_lines(objects, entry) if readable else [],
        )
        for entry in entries
    ]
    listing = objects.listing(taken.tree)
    links = {path: os.fsdecode(objects.read(blob)) for path, (mode, blob) in listing.items() if mode == _LINK}
    if found := refusals(
        changes,
        frozen=order.frozen,
        checks=[(check.command, check.dir) for check in job.checks],
        links=links,
        secret_allowlist=charter.secret_allowlist,
        max_file_bytes=max_file,
        max_total_bytes=max_total,
    ):
        raise TurnedDown(Reason(found[0].reason), " ".join(refusal.message for refusal in found[:5]))


def _added_lines(objects: Objects, entry: ChangedPath) -> list[str]:
    if not entry.new_blob:
        return []
    old = set(objects.read(entry.old_blob).splitlines()) if entry.old_blob else set()
    return [
        line.decode(errors="replace") for line in objects.read(entry.new_blob).splitlines() if line not in old
    ]
