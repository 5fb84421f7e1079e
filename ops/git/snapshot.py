"""A checkout's branch and uncommitted work as one commit, which a job can start from.

Like a stash, the commit holds the files, its first parent is HEAD and its second holds what was staged.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ops.git.command import split_z
from ops.git.files import of_checkout, uncommitted
from ops.git.objects import ChangedPath
from ops.git.repository import Repository
from pm.errors import CannotDo

REFS = "refs/night/handovers/"  # keep snapshots from being pruned
_ABSENT = "000000"  # the mode of a path that a tree lacks


@dataclass(frozen=True)
class Snapshot:
    commit: str
    uncommitted: list[str]
    left_out: dict[str, str]  # why, by path


def take(checkout: Repository, *, leave: Mapping[str, str], max_bytes: float) -> Snapshot:
    """No ref is made, and the checkout is only read. `leave` has why, by each file or folder to leave out."""
    objects, head = checkout.objects, checkout.resolve("HEAD")
    if not head:
        raise CannotDo(f"{checkout.path} has no commit yet.", "Commit something there first.")
    with of_checkout(checkout) as files:
        if files.unmerged():
            raise CannotDo(f"{checkout.path} has unresolved conflicts.", "Resolve them, or abort the merge.")
        staged = files.take_only(())
        new = files.new(checkout.ignore_files())
        unstaged = [*files.modified(), *new]
        paths = [*unstaged, *(entry.path for entry in objects.differences(head, staged))]
        left_out = dict.fromkeys(objects.stored_otherwise(head, paths), "it belongs to Git LFS or git-crypt")
        left_out |= dict.fromkeys(_changed(checkout, list(files.submodules())), "it is a submodule")
        for path in new:
            if path.endswith("/"):
                left_out[path] = "it is a repository of its own"
            elif os.lstat(checkout.path / path).st_size > max_bytes:
                left_out[path] = "it is larger than `max_file_mb`"
        left_out |= {
            p: why for p in paths for name, why in leave.items() if PurePosixPath(p).is_relative_to(name)
        }
        taken = files.take_only(path for path in unstaged if path not in left_out)
    changes = [entry for entry in objects.differences(head, taken) if entry.path not in left_out]
    author = checkout.author()
    parents = ("-p", head, "-p", objects.commit(staged, head, "Staged at the handover\n", author))
    tree = objects.with_entries(head, changes)
    commit = objects.git("commit-tree", tree, *parents, env=author, stdin="Handed over to the night\n")
    return Snapshot(commit, [entry.path for entry in changes], left_out)


def _changed(checkout: Repository, submodules: list[str]) -> list[str]:
    """Those at another commit, or with uncommitted work inside."""
    asked = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none", "--", *submodules)
    return [line[3:] for line in split_z(checkout.git(*asked))] if submodules else []


def not_handed_over(checkout: Repository, snapshots: Sequence[str]) -> tuple[str, str] | None:
    """As `uncommitted`, unless those snapshots hold every change."""
    if not (found := uncommitted(checkout)):
        return None
    head, tree = found
    handed = {entry.path for entry in still_lying(checkout, snapshots, head, head)}
    return found if any(e.path not in handed for e in checkout.objects.differences(head, tree)) else None


def lying_elsewhere(repository: Repository, snapshots: Sequence[str], merged: str) -> list[Path]:
    """The worktrees that are not at `merged`, and still have uncommitted files of those snapshots."""
    return [
        folder
        for folder, head, _ in (repository.worktrees() if snapshots else ())
        if head != merged
        and head.strip("0")
        and (folder / ".git").exists()
        and still_lying(Repository(folder), snapshots, head, head)
    ]


def still_lying(checkout: Repository, snapshots: Sequence[str], old: str, new: str) -> list[ChangedPath]:
    """The checkout's changes to `old` that can go without loss, since a snapshot or `new` holds them.

    A file that was edited or staged anew after its snapshot is not among them.
    """
    objects = checkout.objects
    taken = [
        commit for commit in map(checkout.resolve, snapshots) if commit and checkout.resolve(f"{commit}^")
    ]
    kept = [*taken, *filter(None, (checkout.resolve(f"{commit}^2") for commit in taken))]
    paths = {entry.path for commit in kept for entry in objects.differences(f"{commit}^", commit)}
    if not paths:
        return []
    with of_checkout(checkout) as files:
        if files.unmerged():
            return []
        staged = objects.listing(files.take_only(()))
        lying = objects.listing(files.take_only(paths.difference(objects.stored_otherwise(old, list(paths)))))
    before, after = objects.listing(old), objects.listing(new)
    holding_files = [after, *map(objects.listing, taken)]
    holding_staged = [before, *holding_files, *map(objects.listing, kept[len(taken) :])]
    found = []
    for path in sorted(paths):
        was, now, added = before.get(path), lying.get(path), staged.get(path)
        saved = now in (each.get(path) for each in holding_files)
        saved &= added in (each.get(path) for each in holding_staged)
        if saved and not was == now == added and (either := now or was or added):
            found.append(ChangedPath(path, either[1], now[1] if now else None, now[0] if now else _ABSENT))
    return found
