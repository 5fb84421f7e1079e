"""A folder of files against a repository's objects: putting a commit there, and taking back contents only.

It never runs `git add` or `git status`, which would start git inside any repository nested in the folder,
with that repository's configuration.
"""

import json
import shutil
import stat
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ops.git.command import git, split_z
from ops.git.objects import Objects
from ops.git.repository import Repository

# Never somebody's work, whatever the repository forgot to ignore.
_LITTER = "__pycache__/ .*_cache/ .hypothesis/ *.egg-info/ .venv/ node_modules/ .DS_Store"


@dataclass(frozen=True)
class Taken:
    tree: str
    nested: list[str]  # repositories inside the folder, left out
    too_big: list[str]  # left out, so that they do not swell the person's repository


class Files:
    def __init__(self, objects: Objects, folder: Path, index: Path, settings: Sequence[str] = ()) -> None:
        self.objects = objects
        self.folder = folder
        self.index = index
        self._settings = [word for setting in settings for word in ("-c", setting)]

    def _git(self, *args: str, stdin: str = "", ok: tuple[int, ...] = (0,)) -> str:
        env = self.objects.env | {"GIT_WORK_TREE": str(self.folder), "GIT_INDEX_FILE": str(self.index)}
        return git(*self._settings, *args, cwd=self.folder, env=env, stdin=stdin, ok=ok)

    def clone(self, commit: str) -> None:
        """Make the folder a repository that holds `commit` and its history, and no other object."""
        self.folder.mkdir(parents=True)
        self.objects.init(self.folder, "--initial-branch=night")
        self.move_to(commit)

    def move_to(self, commit: str) -> None:
        """Make `commit` the clone's HEAD and its tracked files. Untracked files stay."""
        own = self.folder / ".git"
        head = own / "refs/heads/night"
        wanted = f"{commit}\n^{head.read_text()}" if head.exists() else f"{commit}\n"
        store = {
            "GIT_OBJECT_DIRECTORY": str(own / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(
                str(self.objects.origin / "objects"), ensure_ascii=False
            ),
        }
        packing = ("-c", "core.fsync=none", "pack-objects", "-q", "--revs", "--non-empty", "--window=0")
        self.objects.git(*packing, "--delta-base-offset", own / "objects/pack/pack", env=store, stdin=wanted)
        head.write_text(f"{commit}\n")
        self.show(commit)
        shutil.copy2(self.index, own / "index")

    def head(self) -> str:
        """The commit of the last `move_to`."""
        return (self.folder / ".git/refs/heads/night").read_text().strip()

    def show(self, tree: str) -> None:
        """Make the tracked files those of `tree`."""
        if self.index.exists():
            # Without the refresh, every file of a folder that was duplicated would be written anew.
            changed = self._git("update-index", "--ignore-submodules", "--refresh", ok=(0, 1))
            if not changed and self._git("write-tree") == self.objects.tree(tree):
                return
        self._git("read-tree", "--reset", "-u", tree)

    def untracked(self) -> list[str]:
        """Ignored files too."""
        return split_z(self._git("ls-files", "-z", "--others"))

    def take(self, start: str, leave: Callable[[str], bool], ceiling: int) -> Taken:
        """The folder as a tree: the files of `start` as they are, new ones unless ignored or to `leave`."""
        self._git("read-tree", "--reset", start)  # what was taken before may be ignored now
        ignore = [f"--exclude={pattern}" for pattern in _LITTER.split()]
        if (personal := self.objects.origin / "info/exclude").is_file():
            ignore.append(f"--exclude-from={personal}")
        untracked = split_z(self._git("ls-files", "-z", "--others", "--exclude-standard", *ignore))
        new = [path for path in untracked if not leave(path)]
        nested = [path.rstrip("/") for path in new if path.endswith("/")]
        sizes = {path: self._size(path) for path in self.modified() + new if not path.endswith("/")}
        too_big, total = [], sum(size or 0 for size in sizes.values())
        for path in sorted(sizes, key=lambda path: -(sizes[path] or 0)):
            if total > ceiling:
                too_big.append(path)
                total -= sizes.pop(path) or 0
        return Taken(self._write(sizes), nested, too_big)

    def submodules(self) -> dict[str, str]:
        """The commit of each, by its path."""
        if not (self.folder / ".gitmodules").exists():
            return {}
        rows = split_z(self._git("ls-files", "-z", "--stage"))
        return {row.split("\t", 1)[1]: row.split()[1] for row in rows if row.startswith("160000")}

    def take_tracked(self, commit: str) -> str:
        """Without files that are committed as pointers or encrypted, which must not be saved as they are."""
        paths = self.modified()
        stored = set(self.objects.stored_otherwise(commit, paths)) if paths else set()
        return self._write({path: self._size(path) for path in paths if path not in stored})

    def modified(self) -> list[str]:
        rows = split_z(self._git("ls-files", "-z", "--modified", "--stage", "-t"))
        # Changed or unmerged, among all the index's rows. A submodule is never ours to move.
        return [row.split("\t", 1)[1] for row in rows if row[0] in "CM" and row[2:8] != "160000"]

    def _size(self, path: str) -> int | None:
        """None for what git cannot hold: no file, a folder or pipe in its place, a path through a link."""
        file = self.folder / path
        try:
            facts = file.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        direct = file.parent.resolve() == self.folder.resolve() / Path(path).parent
        holdable = stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode)
        return facts.st_size if direct and holdable else None

    def _write(self, sizes: dict[str, int | None]) -> str:
        gone = "".join(f"{path}\0" for path, size in sizes.items() if size is None)
        there = "".join(f"{path}\0" for path, size in sizes.items() if size is not None)
        if gone:
            self._git("update-index", "-z", "--force-remove", "--stdin", stdin=gone)
        if there:
            self._git("update-index", "-z", "--add", "--replace", "--stdin", stdin=there)
        return self._git("write-tree")


def uncommitted(repository: Repository) -> tuple[str, str] | None:
    """HEAD and the tree of the checkout's tracked files, if they differ. The checkout is only read."""
    head, index = repository.resolve("HEAD"), repository.git_dir / "index"
    if not head or not index.exists():
        return None
    objects = repository.objects
    for shared in repository.git_dir.glob("sharedindex.*"):
        shutil.copy2(shared, objects.git_dir)
    # These say how the checkout's files stand for their contents, and run nothing.
    plain = repository.git("config", "--get-regexp", r"^core\.(autocrlf|eol|filemode|symlinks)$", ok=(0, 1))
    settings = [line.replace(" ", "=", 1) for line in plain.splitlines()]
    with tempfile.TemporaryDirectory(dir=objects.git_dir) as scratch:
        files = Files(objects, repository.path, Path(shutil.copy2(index, scratch)), settings)
        tree = files.take_tracked(head)
    return None if tree == objects.tree(head) else (head, tree)
