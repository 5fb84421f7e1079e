"""The person's repository, of which we read anything but change only our own refs."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ops.git.command import GitError, git, identity, split_z, version
from ops.git.objects import Objects
from ops.git.resolver import Resolver
from pm.errors import NightError
from pm.places import config_path

_USUAL_BASES = ("main", "master", "trunk", "develop")
# With these, a fetch writes no ref but the one that it names.
FETCH_ALONE = ("--refmap=", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")


class NoCheckout(NightError):
    pass


class NoBase(NightError):
    pass


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._resolver = Resolver(path)

    def git(self, *args: str | Path, stdin: str = "", ok: tuple[int, ...] = (0,)) -> str:
        return git(*args, cwd=self.path, stdin=stdin, ok=ok)

    @cached_property
    def _facts(self) -> list[str]:
        if not self.path.is_dir():
            raise NoCheckout(f"{self.path} does not exist.", "Mend its `path` in pm/CHARTER.md.")
        asked = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
        try:
            facts = self.git("rev-parse", "--path-format=absolute", *asked).split("\n")
        except GitError as error:
            raise NoCheckout(
                f"{self.path} is not a git checkout ({error.cause.splitlines()[0]}).",
                "Run `git init` there, or mend its `path` in pm/CHARTER.md.",
            ) from None
        if not self.path.samefile(facts[0]):
            raise NightError(
                f"{self.path} is a folder inside the repository {facts[0]}.",
                "Name that as the `path`, and the folder as an order's `Dir`.",
            )
        return facts

    @property
    def git_dir(self) -> Path:
        return Path(self._facts[1])

    @property
    def common_dir(self) -> Path:
        return Path(self._facts[2])

    @cached_property
    def objects(self) -> Objects:
        return Objects(self.common_dir, self._facts[3])

    def store(self) -> tuple[Path, str]:
        """The folder that its worktrees share, and its object format. It needs no checkout."""
        facts = self.git("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format")
        folder, _, object_format = facts.rpartition("\n")
        return Path(folder), object_format

    def borrowed(self, scratch: Path) -> Objects:
        """Its objects, for work that must add none to it: new ones go into the empty folder `scratch`."""
        folder, object_format = self.store()
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(folder / "objects"))
        if (folder / "shallow").exists():
            shutil.copyfile(folder / "shallow", scratch / "shallow")
        return Objects(scratch, object_format)

    def resolve(self, name: str) -> str | None:
        """The commit that `name` stands for, if there is one."""
        return self._resolver.commit(name)

    def branch_tip(self, name: str) -> str | None:
        return self.resolve(f"refs/heads/{name}")

    def refs(self, prefix: str) -> dict[str, str]:
        """The refs under `prefix`, by the rest of their names."""
        return {ref.removeprefix(prefix): tip for ref, tip in self.listed_refs(prefix).items()}

    def listed_refs(self, *asked: str) -> dict[str, str]:
        """What `git for-each-ref` lists, by full name."""
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *asked).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def default_branch(self) -> str:
        """Never just whatever is checked out: that is the person's work of the day."""
        if not self.git_dir or not self.git("rev-list", "-1", "--all"):
            raise NightError(f"{self.path} has no commit yet.", "Commit something there first.")
        remote_head = self.git("symbolic-ref", "-q", "refs/remotes/origin/HEAD", ok=(0, 1))
        if remote_head:
            return remote_head.removeprefix("refs/remotes/origin/")
        branches = [name for name in self.refs("refs/heads/") if not name.startswith("night/")]
        usual = [name for name in _USUAL_BASES if name in branches]
        if usual or len(branches) == 1:
            return (usual or branches)[0]
        raise NoBase(f"{self.path} has no default branch.", "Name its `base` in pm/CHARTER.md.")

    def base_commit(self, base: str) -> str:
        """The person's own `base`, or what `fetch` brought unless theirs is ahead of that.

        An empty `base` means the default branch.
        """
        base = base or self.default_branch()
        own = base != "HEAD" and (
            self.branch_tip(base) or self.resolve(f"origin/{base}") or self.resolve(base)
        )
        if not own:
            self.default_branch()  # an empty repository has its own message
            raise NoBase(f"{self.path} has no branch `{base}`.", "Mend its `base` in pm/CHARTER.md.")
        fetched = self.fetched(base)
        return fetched if fetched and self.objects.contains(fetched, own) else own

    def remote(self, base: str) -> str:
        named = self.config(f"branch.{base}.remote")
        return "origin" if named in ("", ".") else named

    @property
    def has_remote(self) -> bool:
        return any(re.fullmatch(r"remote\..*\.url", key) for key in self._config)

    def fetched(self, base: str) -> str | None:
        """Our note of the remote's base, unless the person has since seen the remote take that back."""
        if not (ours := self.resolve(f"refs/night/fetched/{base}")):
            return None
        theirs = self.resolve(ref := f"refs/remotes/{self.remote(base)}/{base}")
        lacks = theirs and not self.objects.contains(theirs, ours)
        return None if lacks and ours in self.git("rev-list", "--walk-reflogs", ref, "--") else ours

    def fetch(self, base: str, remote: str = "") -> None:
        remote = remote or self.config(f"branch.{base}.remote") or "origin"
        wanted = f"+refs/heads/{base}:refs/night/fetched/{base}"
        git("fetch", "-q", *FETCH_ALONE, "--", remote, wanted, cwd=self.path, timeout=300)

    def landmarks(self, base: str, commit: str) -> dict[str, str]:
        """The refs that tools look for: `base` at `commit`, its remotes' refs, and the tags that it holds."""
        refs = self.listed_refs(f"--merged={commit}", "refs/tags")
        remotes = self.refs("refs/remotes/")
        name = base.partition("/")[2] if base in remotes else base
        fetched = self.refs("refs/night/fetched/").get(base) if remotes else None
        for ref, tip in remotes.items():
            remote, _, branch = ref.partition("/")
            if branch == name:
                refs[f"refs/remotes/{ref}"] = commit if fetched == commit else tip
                if remotes.get(f"{remote}/HEAD") == tip:
                    refs[f"refs/remotes/{remote}/HEAD"] = f"ref: refs/remotes/{ref}"
        is_branch = any(ref.startswith("refs/remotes/") for ref in refs) or (name and self.branch_tip(name))
        if is_branch and not name.startswith("night/"):  # a copy's own branch is `night`
            refs[f"refs/heads/{name}"] = commit
        return refs

    def ignore_files(self) -> list[Path]:
        """The person's own ignore rules, which no commit holds: the global ones, then this repository's."""
        usual = Path(config_path("git/ignore"))
        named = self.git("config", "--path", f"--default={usual}", "--get", "core.excludesFile")
        return [file for file in (self.path / named, self.common_dir / "info/exclude") if file.is_file()]

    def config(self, key: str) -> str:
        """As it stood when any key was first asked for."""
        return self._config.get(re.sub(r"^[^.]+|[^.]+$", lambda part: part[0].lower(), key), "")

    @cached_property
    def _config(self) -> dict[str, str]:
        return dict(entry.partition("\n")[::2] for entry in split_z(self.git("config", "--list", "-z")))

    def is_set(self, key: str) -> bool:
        is_named = key.lower() in self._config
        return is_named and self.git("config", "--type=bool", "--get", key, ok=(0, 1)) == "true"

    def author(self) -> dict[str, str]:
        """Who a night's commits are by, as git's variables. It works with no identity configured."""
        name = os.environ.get("NIGHT_GIT_NAME") or self.config("user.name") or "Night Orders"
        email = os.environ.get("NIGHT_GIT_EMAIL") or self.config("user.email") or "night@localhost"
        return identity(name, email)

    def worktrees(self) -> list[tuple[Path, str, str]]:
        """The folder, commit and full branch name of each. A detached one has no branch."""
        listing = self.git("worktree", "list", "--porcelain", "-z")
        found = re.findall(r"worktree ([^\0]+)\0HEAD (\w+)\0(?:branch ([^\0]+))?", listing)
        return [(Path(folder), commit, ref) for folder, commit, ref in found]

    def checkout_of(self, branch: str) -> Path | None:
        """The worktree that has `branch` checked out, if its folder is still there."""
        folders = (folder for folder, _, ref in self.worktrees() if ref == f"refs/heads/{branch}")
        return next(filter(Path.is_dir, folders), None)

    def checked_out(self) -> set[str]:
        """The branches that some worktree has checked out, or is in the middle of rebasing."""
        refs = [ref for _, _, ref in self.worktrees() if ref]
        for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
            refs += [file.read_text().strip() for file in self.common_dir.glob(pattern)]
        return {ref.removeprefix("refs/heads/") for ref in refs}

    def move(self, moves: Mapping[str, tuple[str | None, str | None]]) -> None:
        """Compare-and-swap each ref from its old commit to its new one, all or none. None is "absent"."""
        lines = [
            f"delete {ref} {old}" if new is None else f"update {ref} {new} {old or '0' * len(new)}"
            for ref, (old, new) in moves.items()
        ]
        self.git("update-ref", "--no-deref", "--stdin", stdin="\n".join(lines) + "\n")

    def set_ref(self, ref: str, commit: str) -> None:
        """For a ref that only we write."""
        self.git("update-ref", ref, commit)

    def archive(self, name: str, commit: str) -> None:
        """Keep `commit` reachable, out of the way of `git branch`."""
        self.set_ref(f"refs/night/archive/{name.removeprefix('night/')}-{commit[:8]}", commit)

    def unlock_our_refs(self) -> None:
        """Remove the lock files of a git that was killed, which would block those refs for ever."""
        if held := self._locks_on_our_refs():
            time.sleep(1)  # a live git holds one for an instant
            for lock, _ in held & self._locks_on_our_refs():
                lock.unlink(missing_ok=True)

    def _locks_on_our_refs(self) -> set[tuple[Path, int]]:
        """Each with when it was taken."""
        found = set()
        for folder in ("refs/heads/night", "refs/night"):
            with contextlib.suppress(FileNotFoundError):  # it was let go, and the next command looks again
                for lock in filter(Path.is_file, (self.common_dir / folder).rglob("*.lock")):
                    found.add((lock, lock.stat().st_mtime_ns))
        return found

    def require_workable(self) -> None:
        """Raise, with the fix, whatever would stop a night here."""
        version()
        if self.git_dir and self.branch_tip("night"):
            raise NightError(
                f"{self.path} has a branch named `night`, so git cannot make `night/<date>`.",
                "Rename it: `git branch -m night night-old`.",
            )
        switched_on = (key for key, value in self._config.items() if value == "true")
        if any(re.fullmatch(r"remote\..*\.promisor", key) for key in switched_on):
            raise NightError(
                f"{self.path} is a partial clone, so it lacks objects that a copy needs.",
                "Point the charter at a clone made without `--filter`; `--depth` is fine.",
            )


class ReadOnlyRepository(Repository):
    """For a command that only looks. It moves no ref, but resolves one that it was told to set."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._told: dict[str, str] = {}

    def resolve(self, name: str) -> str | None:
        return self._told.get(name) or super().resolve(name)

    def set_ref(self, ref: str, commit: str) -> None:
        self._told[ref] = commit

    def move(self, moves: Mapping[str, tuple[str | None, str | None]]) -> None:
        pass
