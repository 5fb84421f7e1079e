"""The git directory that an agent may write.

It is a second one, and stands at the copy's `.git` only while the agent runs. At all other times the runner's
own is there, so whatever the agent configured runs for nobody, and a formatter still sees committed work as
changes. No git is ever started on it from outside a sandbox: what we need to know, we read from its files.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

# These outrank the person's own settings, which need keys, programs and a terminal that the fence lacks.
_CONFIG = """
[user]
    name = Night Orders
    email = night@localhost
[core]
    editor = true
    fsmonitor = false
    hooksPath = /dev/null
[commit]
    gpgSign = false
[tag]
    gpgSign = false
[gc]
    auto = 0
[maintenance]
    auto = false
[branch]
    autoSetupMerge = false
"""


class AgentsGit:
    def __init__(self, copy: Path) -> None:
        self._in_place = copy / ".git"
        self._agents = copy.with_name("agents.git")
        self._runners = copy.with_name("runners.git")

    @contextlib.contextmanager
    def in_place(self, excluded: Sequence[str] = ()) -> Iterator[None]:
        """It lasts from one attempt to the next. `excluded` are ignore patterns for it alone."""
        self.put_away()
        if self._agents.is_symlink() or self._agents.is_file():
            self._agents.unlink()
        if not self._agents.exists():
            self._make(excluded)
        self._in_place.rename(self._runners)
        try:
            self._agents.rename(self._in_place)
            yield
        finally:
            self.put_away()

    def put_away(self) -> None:
        """Also after a crash, at whatever step."""
        if self._runners.exists():
            with contextlib.suppress(FileNotFoundError):
                self._in_place.rename(self._agents)
            self._runners.rename(self._in_place)

    def astray(self, start: str, landmarks: Callable[[], Mapping[str, str]]) -> str:
        """Where the agent left git, if the copy's files may therefore be those of another commit."""
        head = self._read("HEAD")
        if self._read("BISECT_START"):
            return "in the middle of `git bisect`"
        if head and head != start and not head.startswith("ref: "):
            return "on a detached HEAD"
        branch = head.removeprefix("ref: ")
        if branch not in ("", "refs/heads/night") and landmarks().get(branch, start) != start:
            return f"on the branch {branch.removeprefix('refs/heads/')}"
        return ""

    def has_stash(self) -> bool:
        return bool(self._read("logs/refs/stash"))

    def _make(self, excluded: Sequence[str]) -> None:
        new = self._agents.with_suffix(".new")
        shutil.rmtree(new, ignore_errors=True)
        shutil.copytree(self._in_place, new, copy_function=_link_or_copy)
        with (new / "config").open("a", encoding="utf-8") as config:
            config.write(_CONFIG)
        for folder in ("info", "hooks"):
            (new / folder).mkdir(exist_ok=True)
        (new / "info/exclude").write_text("".join(f"{pattern}\n" for pattern in excluded), encoding="utf-8")
        new.rename(self._agents)

    def _read(self, name: str) -> str:
        """Nothing of a pipe, or through a link."""
        file = self._agents.parent.resolve() / self._agents.name / name
        with contextlib.suppress(OSError):
            if file.is_file() and file.resolve() == file:
                with file.open("rb") as opened:
                    return os.fsdecode(opened.read(1000)).strip()
        return ""


def _link_or_copy(source: str, target: str) -> None:
    """A pack holds the whole history, and belongs to this copy alone. The runner takes nothing from it."""
    if source.endswith(".pack"):
        with contextlib.suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target)
    return None
