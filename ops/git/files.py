"""A folder of files against a repository's objects: putting a commit there, and taking back contents only.

It never runs `git add` or `git status`, which would start git inside any repository nested in the folder,
with that repository's configuration.
"""

import contextlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ops.git import spelling
from ops.git.command import git, split_z
from ops.git.ignored import look_written
from ops.git.objects import Objects
from ops.git.repository import Repository

# Never somebody's work, whatever the repository forgot to ignore.
_LITTER = "__pycache__/ .*_cache/ .hypothesis/ *.egg-info/ .venv/ node_modules/ .DS_Store"
_OTHERS = ("ls-files", "-z", "--others", *(f"--exclude={pattern}" for pattern in _LITTER.split()))


@dataclass(frozen=True)
class Taken:
    tree: str
    nested: list[str]  # repositories inside the folder, left out
    too_big: list[str]  # left out, so that they do not swell the person's repository
    ignored: list[str]  # new files that look like source, left out by an ignore rule
    astray: str = ""  # why the files may not be the agent's work, given how it left its git

    @property
    def is_partial(self) -> bool:
        """Whether there is more to the work than `tree` shows."""
        return bool(self.nested or self.too_big or self.astray)


class Files:
    def __init__(self, objects: Objects, folder: Path, index: Path, settings: Sequence[str] = ()) -> None:
        self.objects = objects
        self.folder = folder
        self.index = index
        self._settings = [word for setting in settings for word in ("-c", setting)]

    def _git(self, *args: str, stdin: str = "", ok: tuple[int, ...] = (0,)) -> str:
        env = self.objects.env | {"GIT_WORK_TREE": str(self.folder), "GIT_INDEX_FILE": str(self.index)}
        return git(*self._settings, *args, cwd=self.folder, env=env, stdin=stdin, ok=ok)

    def clone(self, commit: str, refs: Mapping[str, str] | None = None) -> None:
        """Make the folder a repository that holds `commit`, `refs` and their history, and no other object."""
        self.folder.mkdir(parents=True)
        self.objects.init(self.folder, "--initial-branch=night")
        own = self.folder / ".git"
        plain = {name: target for name, target in (refs or {}).items() if not target.startswith("ref: ")}
        (own / "packed-refs").write_bytes(os.fsencode("".join(f"{plain[name]} {name}\n" for name in plain)))
        for name, target in (refs or {}).items():
            if name not in plain:
                (own / name).parent.mkdir(parents=True, exist_ok=True)
                (own / name).write_bytes(os.fsencode(f"{target}\n"))
        self._bring(commit, *plain.values())
        self._switch(commit)

    def move_to(self, commit: str) -> None:
        """Make `commit` the clone's HEAD and its tracked files. Untracked files stay."""
        self._bring(commit, f"^{self.head()}")
        self._switch(commit)

    def _bring(self, *revisions: str) -> None:
        own = self.folder / ".git/objects"
        store = {
            "GIT_OBJECT_DIRECTORY": str(own),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(
                str(self.objects.origin / "objects"), ensure_ascii=False
            ),
        }
        packing = ("-c", "core.fsync=none", "pack-objects", "-q", "--revs", "--non-empty", "--window=0")
        wanted = "".join(f"{revision}\n" for revision in revisions)
        self.objects.git(*packing, "--delta-base-offset", own / "pack/pack", env=store, stdin=wanted)

    def _switch(self, commit: str) -> None:
        (self.folder / ".git/refs/heads/night").write_text(f"{commit}\n")
        self.show(commit)
        shutil.copy2(self.index, self.folder / ".git/index")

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
        spelling.restore(self.folder, self._tracked_in_any_case())

    def _tracked_in_any_case(self) -> list[str]:
        """The tracked files, where git ignores case. Elsewhere none, since git sees such renames itself."""
        if not self.objects.ignores_case:
            return []
        rows = split_z(self._git("ls-files", "-z", "--stage"))
        return [row.split("\t", 1)[1] for row in rows if not row.startswith("160000")]

    def untracked(self) -> list[str]:
        """Ignored files too."""
        return split_z(self._git("ls-files", "-z", "--others"))

    def strays(self) -> list[str]:
        """The untracked files, ignored or not, but for the usual litter."""
        return split_z(self._git(*_OTHERS))

    def new(self, rules: Sequence[Path]) -> list[str]:
        """The untracked files that no rule ignores. A nested repository ends in a slash."""
        ignoring = ("--exclude-standard", *(f"--exclude-from={file}" for file in rules))
        return split_z(self._git(*_OTHERS, *ignoring))

    def take(
        self, start: str, leave: Callable[[str], bool], ceiling: int, rules: Sequence[Path] = ()
    ) -> Taken:
        """The folder as a tree: the files of `start` as they are, new ones unless ignored or to `leave`.

        `rules` are further ignore files. The files together may grow by `ceiling` bytes.
        """
        self._git("read-tree", "--reset", start)  # what was taken before may be ignored now
        new = [path for path in self.new(rules) if not leave(path)]
        ignored = {path for path in self.strays() if not leave(path)}.difference(new)
        nested = [path.rstrip("/") for path in new if path.endswith("/")]
        sizes = {path: self._size(path) for path in self.modified() + new if not path.endswith("/")}
        for old, renamed in spelling.respelled(self.folder, self._tracked_in_any_case()).items():
            sizes |= {old: None, renamed: self._size(renamed)}
        too_big = self._over(ceiling, start, sizes)
        tree = self._write({path: size for path, size in sizes.items() if path not in too_big})
        sources = look_written(ignored, self.objects.listing(tree)) if ignored else []
        return Taken(tree, nested, too_big, [path for path in sources if self.is_small_file(path)])

    def _over(self, ceiling: int, start: str, sizes: Mapping[str, int | None]) -> list[str]:
        """The files that grew most, without which the rest fits. What was deleted makes room for a move."""
        total = sum(size or 0 for size in sizes.values())
        if total <= ceiling:
            return []
        blobs = {path: blob for path, (_, blob) in self.objects.listing(start).items() if path in sizes}
        known = self.objects.sizes(list(blobs.values()))
        growth = {path: (size or 0) - known.get(blobs.get(path, ""), 0) for path, size in sizes.items()}
        over, total = [], sum(growth.values())
        for path in sorted(growth, key=lambda path: -growth[path]):
            if total > ceiling:
                over.append(path)
                total -= growth[path]
        return over

    def is_small_file(self, path: str) -> bool:
        return 0 < (self._size(path) or 0) < 2**20 and not (self.folder / path).is_symlink()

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
        return self.take_only(path for path in paths if path not in stored)

    def take_only(self, paths: Iterable[str]) -> str:
        """The index as a tree, with `paths` as they are in the folder."""
        return self._write({path: self._size(path) for path in paths})

    def unmerged(self) -> bool:
        return bool(self._git("ls-files", "--unmerged"))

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


@contextlib.contextmanager
def of_checkout(repository: Repository) -> Iterator[Files]:
    """The person's files, with a copy of their index, so that the checkout is only read."""
    objects = repository.objects
    for shared in repository.git_dir.glob("sharedindex.*"):
        shutil.copy2(shared, objects.git_dir)
    # These say how the checkout's files stand for their contents, and run nothing.
    plain = repository.git("config", "--get-regexp", r"^core\.(autocrlf|eol|filemode|symlinks)$", ok=(0, 1))
    settings = [line.replace(" ", "=", 1) for line in plain.splitlines()]
    with tempfile.TemporaryDirectory(dir=objects.git_dir) as scratch:
        index = Path(shutil.copy2(repository.git_dir / "index", scratch))
        yield Files(objects, repository.path, index, settings)


def uncommitted(repository: Repository) -> tuple[str, str] | None:
    """HEAD and the tree of the checkout's tracked files, if they differ."""
    head = repository.resolve("HEAD")
    if not head or not (repository.git_dir / "index").exists():
        return None
    with of_checkout(repository) as files:
        tree = files.take_tracked(head)
    return None if tree == repository.objects.tree(head) else (head, tree)
