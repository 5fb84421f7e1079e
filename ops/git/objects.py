"""A repository's objects, seen through an empty git directory of our own.

Filters, merge drivers, diff programs and signing are all configuration. Here there is none, neither the
repository's nor the user's, so no file that an agent wrote can make git run anything.
"""

import contextlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ops.git.command import git, git_bytes, identity, split_z

_CONFIG = """
[extensions]
    objectFormat = {format}
[core]
    repositoryFormatVersion = 1
    bare = true
    ignoreCase = {ignores_case}
    precomposeUnicode = true # only a Mac's git heeds it
    attributesFile = /dev/null
    excludesFile = /dev/null
    quotePath = false
    fsync = objects
    fsyncMethod = batch
    bigFileThreshold = 32m
    packedGitWindowSize = 16m
    packedGitLimit = 64m
[checkout]
    workers = 0
"""
# With no refs here and a fixed configuration, their answers hold. A commit made twice is the same commit.
_QUESTIONS = "commit-tree diff-tree grep log ls-tree merge-base merge-tree rev-list rev-parse"
_ANSWERS_KEPT = 500
_LONGEST_KEPT = 2**14  # characters
NOBODY = identity("night", "night")
NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


@dataclass(frozen=True)
class ChangedPath:
    """One path that differs between two trees. A side that lacks it has the blob None."""

    path: str
    old_blob: str | None
    new_blob: str | None
    mode: str


def index_info(entries: Sequence[ChangedPath]) -> str:
    """What makes `git update-index -z --index-info` give these paths their new side."""
    return "".join(f"{entry.mode} {entry.new_blob or entry.old_blob}\t{entry.path}\0" for entry in entries)


class Objects:
    def __init__(self, common_dir: Path, object_format: str) -> None:
        self.origin = common_dir
        self.format = object_format
        self._answers: dict[str, str] = {}
        self._trees: dict[str, str] = {}  # of the commits that were made here
        self._parents: dict[str, str | None] = {}
        self.git_dir = Path(tempfile.mkdtemp(prefix="night-git-"))
        weakref.finalize(self, shutil.rmtree, self.git_dir, ignore_errors=True)
        # What `git init --bare` would write, without the process: every command comes by here.
        (self.git_dir / "refs").mkdir()
        (self.git_dir / "HEAD").write_text("ref: refs/heads/none\n")
        self.ignores_case = (self.git_dir / "head").exists()
        (self.git_dir / "config").write_text(
            _CONFIG.format(ignores_case=self.ignores_case, format=self.format)
        )
        self._copy_shallow(self.git_dir)
        self.env = NO_CONFIG | {
            "GIT_DIR": str(self.git_dir),
            "GIT_OBJECT_DIRECTORY": str(common_dir / "objects"),
        }

    def init(self, folder: Path, *options: str) -> None:
        """Make an empty repository that could hold these objects."""
        own_format = f"--object-format={self.format}"
        git("init", "-q", "--template=", own_format, *options, cwd=folder, env=NO_CONFIG)
        self._copy_shallow(folder / ".git")

    def _copy_shallow(self, git_dir: Path) -> None:
        if (shallow := self.origin / "shallow").exists():
            shutil.copyfile(shallow, git_dir / "shallow")

    def git(self, *args: str | Path, env: Mapping[str, str] | None = None, **options: Any) -> str:
        def ask() -> str:
            return git(*args, cwd=self.git_dir, env={**self.env, **(env or {})}, **options)

        repeatable = args[0] in _QUESTIONS.split() and "into" not in options
        return self._remembered(repr((args, env, options)), ask) if repeatable else ask()

    def _remembered(self, question: str, ask: Callable[[], str]) -> str:
        if (answer := self._answers.get(question)) is None:
            answer = ask()
            if len(self._answers) >= _ANSWERS_KEPT:
                self._answers.clear()
            if len(answer) <= _LONGEST_KEPT:
                self._answers[question] = answer
        return answer

    def tree(self, commit: str) -> str:
        return self._trees.get(commit) or self.git("rev-parse", f"{commit}^{{tree}}")

    def commit(self, tree: str, parent: str | None, message: str, author: Mapping[str, str] = NOBODY) -> str:
        parents = ("-p", parent) if parent else ()
        commit = self.git("commit-tree", tree, *parents, env=author, stdin=message.replace("\0", ""))
        self._parents[commit] = parent
        if tree.isalnum():  # an id, and not `commit^{tree}`
            self._trees[commit] = tree
        return commit

    def contains(self, commit: str, ancestor: str) -> bool:
        is_next = ancestor in (commit, self._parents.get(commit))
        return is_next or not self.git("rev-list", "-1", ancestor, f"^{commit}")

    def log(self, *revisions: str) -> dict[str, str]:
        """The message of each commit in a range, oldest first."""
        if all(each.startswith(("^", "--")) or f"^{each}" in revisions for each in revisions):
            return {}  # each tip is excluded too, as whenever nothing has moved
        listing = split_z(
            self.git("log", "-z", "--reverse", "--topo-order", "--format=%H %B", *revisions, "--")
        )
        return dict(entry.partition(" ")[::2] for entry in listing)

    def apply(self, old: str, new: str, onto: str) -> str | None:
        """The tree of `onto` with the change from `old` to `new` made in it; None on a conflict."""
        if self.tree(old) == self.tree(onto):
            return self.tree(new)
        return self.merged(*self.siblings(old, onto, new))

    def siblings(self, old: str, *sides: str) -> list[str]:
        """Commits with the files of `sides`, whose only ancestor has those of `old`."""
        root = self.commit(f"{old}^{{tree}}", None, "base")
        return [self.commit(f"{side}^{{tree}}", root, "side") for side in sides]

    def merged(self, ours: str, theirs: str) -> str | None:
        """The tree that `git merge` would make of the two; None on a conflict."""
        asked = ("--write-tree", "--no-messages", "--allow-unrelated-histories")
        tree, *conflicts = self.git("merge-tree", *asked, ours, theirs, ok=(0, 1)).split("\n")
        return None if any(conflicts) else tree

    def replay(self, commit: str, onto: str) -> str | None:
        """A like commit on top of `onto`; `onto` itself if it adds nothing there; None on a conflict."""
        tree = self.apply(f"{commit}^", commit, onto)
        if tree is None:
            return None
        if tree == self.tree(onto):
            return onto
        parts = self.git("log", "-1", "--format=%an%x00%ae%x00%aI%x00%cn%x00%ce%x00%B", commit).split("\0")
        names = ("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_NAME", "COMMITTER_EMAIL")
        author = {f"GIT_{name}": value for name, value in zip(names, parts, strict=False)}
        return self.commit(tree, onto, parts[-1], author)

    def differences(self, old: str, new: str) -> list[ChangedPath]:
        listing = split_z(self.git("diff-tree", "-r", "-z", "--no-renames", old, new))
        entries = []
        for facts, path in zip(listing[::2], listing[1::2], strict=True):
            _, mode, was, now, status = facts.split()
            old_blob, new_blob = None if status == "A" else was, None if status == "D" else now
            entries.append(ChangedPath(path, old_blob, new_blob, mode))
        return entries

    def patch(self, old: str, new: str, limit: int = 8 * 2**20, context: int = 3) -> str:
        """The unified diff, cut off after `limit` bytes."""

        def ask() -> str:
            with tempfile.TemporaryFile(dir=self.git_dir) as file:
                self.git("diff-tree", f"-U{context}", "-M", old, new, into=file)
                file.seek(0)
                return file.read(limit).decode(errors="replace")

        return self._remembered(f"patch {old} {new} {limit} {context}", ask)

    def listing(self, commit: str) -> dict[str, tuple[str, str]]:
        """Each path's mode and object."""
        rows = (row.split("\t", 1) for row in split_z(self.git("ls-tree", "-r", "-z", commit)))
        return {path: (facts[:6], facts.split()[2]) for facts, path in rows}

    def attribute(self, commit: str, name: str, paths: list[str]) -> list[tuple[str, str]]:
        """Each path, with the value that the attributes in `commit` give it."""
        if not paths:
            return []
        with self._index_of(commit) as env:
            asked = "".join(f"{path}\0" for path in paths)
            rows = split_z(self.git("check-attr", "--cached", "-z", "--stdin", name, env=env, stdin=asked))
        return list(zip(rows[::3], rows[2::3], strict=True))

    def stored_otherwise(self, commit: str, paths: list[str]) -> list[str]:
        """Those of `paths` that the attributes in `commit` give to Git LFS or git-crypt."""
        filters = self.attribute(commit, "filter", paths)
        return [
            path for path, name in filters if name in ("lfs", "git-crypt") or name.startswith("git-crypt-")
        ]

    def uses_lfs(self, commit: str) -> bool:
        search = ("grep", "-lE", "^[^#]*filter=lfs([[:space:]]|$)", commit, "--", "*.gitattributes")
        return bool(self.git(*search, env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1)))

    def lines_with(self, commit: str, words: Sequence[str]) -> list[tuple[str, str]]:
        """The path and the text of each line in `commit` that holds one of `words`."""
        found = self.git("grep", "-zIFw", "-f", "-", commit, "--", stdin="\n".join(words), ok=(0, 1))
        return re.findall(rf"^{commit}:([^\0]*)\0(.*)", found, re.MULTILINE)

    def sizes(self, blobs: list[str]) -> dict[str, int]:
        asked = "".join(f"{blob}\n" for blob in blobs)
        rows = self.git(
            "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", stdin=asked
        ).splitlines()
        return {blob: int(size) for blob, size in map(str.split, rows) if size.isdigit()}

    def missing(self, *names: str | None) -> set[str]:
        """Those that the repository does not have."""
        asked = [name for name in names if name]
        return set(asked) - self.sizes(asked).keys()

    def merge_base(self, *commits: str) -> str:
        """Empty if the first shares no history with the others."""
        return self.git("merge-base", *filter(None, commits), ok=(0, 1))

    def read(self, name: str | None) -> bytes:
        """A blob, by its id or as `commit:path` through any link inside the tree; empty if there is none."""
        if not name:
            return b""
        asking = ("cat-file", "--batch", "--follow-symlinks")
        header, _, rest = git_bytes(*asking, cwd=self.git_dir, env=self.env, stdin=name).partition(b"\n")
        return rest[:-1] if header.split()[1:2] == [b"blob"] else b""

    def store(self, content: bytes) -> str:
        """The id of a new blob."""
        return self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=os.fsdecode(content))

    def write_out(self, blob: str, file: IO[bytes]) -> None:
        self.git("cat-file", "blob", blob, into=file)

    def with_entries(self, commit: str, entries: list[ChangedPath]) -> str:
        """The tree of `commit` with these paths as their new side has them."""
        with self._index_of(commit) as env:
            self.git("update-index", "-z", "--index-info", env=env, stdin=index_info(entries))
            return self.git("write-tree", env=env)

    @contextlib.contextmanager
    def _index_of(self, commit: str) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(dir=self.git_dir) as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", commit, env=env)
            yield env
