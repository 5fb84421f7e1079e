"""Moving the person's base forward, wherever it is checked out. Only attended commands do this.

The move is one git process in a process group of its own, so killing `night` cannot leave it half made.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ops.git.command import GitError, git
from ops.git.objects import ChangedPath, index_info
from ops.git.repository import Repository
from ops.git.snapshot import still_lying
from pm.errors import CannotDo

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Advance:
    """A fast-forward of the branch `name` to `new`. Making one raises, changing nothing, if it would fail.

    `new` carries on the work in `snapshots`, so it replaces uncommitted files that are unchanged since.
    """

    def __init__(self, repository: Repository, name: str, new: str, snapshots: Sequence[str] = ()) -> None:
        self.snapshots = snapshots
        self.replaced: list[ChangedPath] = []  # from the old commit to the checkout's files
        self.repository = repository
        self.name = name
        self.new = new
        self.old = repository.branch_tip(name)
        self.folder = repository.checkout_of(name)
        if not self.old and not repository.resolve(f"refs/remotes/origin/{name}"):
            raise CannotDo(f"The base `{name}` of {repository.path} is no branch.", "Name one as its `base`.")
        if self.old and not repository.objects.contains(new, self.old):
            raise CannotDo(f"{name} has moved meanwhile in {repository.path}.", "Run the command again.")
        if not self.folder and name in repository.checked_out():
            raise CannotDo(
                f"{name} is being rebased, or is checked out in a folder that is gone.",
                f"Finish the rebase, or run `git worktree prune` in {repository.path}.",
            )
        if self.folder and self.old:
            checkout = repository if self.folder == repository.path else Repository(self.folder)
            self._require_nothing_in_the_way(checkout, self.old)

    def make(self) -> None:
        if not self.folder:
            return self.repository.move({f"refs/heads/{self.name}": (self.old, self.new)})
        if self.old and self.snapshots:
            return self._replace_handed_over(self.folder, self.old)
        plainly = ("--no-squash", "--no-autostash", "--no-verify-signatures", "--no-overwrite-ignore")
        env = {"GIT_REFLOG_ACTION": "night merge"}
        git("merge", "-q", "--ff-only", *plainly, self.new, cwd=self.folder, env=env)
        return None

    def mark_its_start(self) -> None:
        """So that `git reset --hard ORIG_HEAD` undoes it, along with any later advance."""
        if self.folder and self.old:
            git("update-ref", "ORIG_HEAD", self.old, cwd=self.folder)

    def _replace_handed_over(self, folder: Path, old: str) -> None:
        """A fast-forward's own steps, from the files as they lie. `git merge` would start from `old`."""
        git("read-tree", "-m", "-u", self._stage(folder, old, {}), self.new, cwd=folder)
        moves = f"update refs/heads/{self.name} {self.new} {old}\nupdate ORIG_HEAD {old}\n"
        git("update-ref", "-m", "night merge: Fast-forward", "--stdin", cwd=folder, stdin=moves)

    def _stage(self, folder: Path, old: str, env: Mapping[str, str]) -> str:
        """Stage the files that are to be replaced, and return the tree of `old` with them."""
        if self.replaced:
            git("update-index", "-z", "--index-info", cwd=folder, env=env, stdin=index_info(self.replaced))
        git("update-index", "-q", "--unmerged", "--refresh", cwd=folder, env=env, ok=(0, 1))
        return self._with_replaced(old)

    def _with_replaced(self, old: str) -> str:
        return self.repository.objects.with_entries(old, self.replaced) if self.replaced else old

    def _require_nothing_in_the_way(self, checkout: Repository, old: str) -> None:
        for file, doing in _UNFINISHED.items():
            if (checkout.git_dir / file).exists():
                raise CannotDo(f"{checkout.path} is in the middle of a {doing}.", "Finish or abort it.")
        for lock in (checkout.git_dir / "index.lock", checkout.common_dir / f"refs/heads/{self.name}.lock"):
            if lock.exists():
                raise CannotDo(f"{lock} exists.", "Wait for that git to end; if none runs, delete the file.")
        self.replaced = still_lying(checkout, self.snapshots, old, self.new)
        found = self._untracked_in_the_way(checkout, self._with_replaced(old))
        if found := found or self._changed_in_the_way(checkout, old):
            raise CannotDo(
                f"Uncommitted work in {checkout.path} is in the way: {', '.join(found[:10])}.",
                "Commit, stash or move it.",
            )

    def _untracked_in_the_way(self, checkout: Repository, old: str) -> list[str]:
        """Ignored files too, which git would overwrite without a word: they may be somebody's only `.env`."""
        changes = self.repository.objects.differences(old, self.new)
        gone = [checkout.path / change.path for change in changes if not change.new_blob]
        # By inode, because on some disks `readme` is the `README` that is about to replace it.
        leaving = {path.lstat().st_ino for path in gone if os.path.lexists(path)}
        found = []
        for path in (checkout.path / change.path for change in changes if not change.old_blob):
            way = [p for p in (*reversed(path.parents), path) if checkout.path in p.parents]
            there = list(filter(_is_a_file, way))[:1] or list(filter(_is_a_file, path.rglob("*")))
            found += [
                os.fspath(p.relative_to(checkout.path)) for p in there if p.lstat().st_ino not in leaving
            ]
        return found

    def _changed_in_the_way(self, checkout: Repository, old: str) -> list[str]:
        """Git's own verdict, from a dry run on a copy of the index."""
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": str(shutil.copy2(checkout.git_dir / "index", scratch))}
            staged = self._stage(checkout.path, old, env)
            try:
                git("read-tree", "-n", "-m", "-u", staged, self.new, cwd=checkout.path, env=env)
            except GitError as error:
                return re.findall(r"'(.+)'", error.cause) or [error.cause]
        return []


def _is_a_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
