"""Every repository that orders may name, found without starting git."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.text import one_line

DEPTH = 3
MAX_FOLDERS = 2000
_NEVER = {"node_modules", "venv", "vendor", "target", "__pycache__"}


def complete(listed: Sequence[Repo], root: Path) -> tuple[Repo, ...]:
    """Those listed and those nested in the workspace."""
    repos = list(listed)
    known = {repo.path for repo in listed}
    nested = [path for path, is_repo in islice(_folders(root), MAX_FOLDERS) if is_repo and path not in known]
    names = [repo.name.casefold() for repo in listed] + [path.name.casefold() for path in nested]
    for path in nested:
        name = path.name if names.count(path.name.casefold()) == 1 else "-".join(path.relative_to(root).parts)
        while any(repo.name.casefold() == name.casefold() for repo in repos):
            name += "-nested"
        repos.append(Repo(name=name, path=path))
    return tuple(repos)


def repo_named(charter: Charter, name: str) -> Repo:
    """What `--repo` means. With no name, the only one."""
    meant = [repo for repo in charter.repos if name.casefold() in ("", repo.name.casefold())]
    if not meant or (meant[1:] and not name):
        cause = f"The charter has no repository {one_line(name)}." if name else "This needs --repo."
        raise NightError(cause, f"Name one of {', '.join(repo.name for repo in charter.repos)}.")
    return meant[0]


def _folders(root: Path) -> Iterator[tuple[Path, bool]]:
    """Nearest first, and whether each is a repository. Links are not followed."""
    level = [root]
    for _ in range(DEPTH):
        parents, level = level, []
        for path in (child for parent in parents for child in _children(parent)):
            # A submodule or a linked worktree has a file there, and belongs to another repository.
            yield path, os.path.isdir(path / ".git")  # noqa: PTH112 (Path.is_dir raises on a closed folder)
            if not os.path.lexists(path / ".git"):
                level.append(path)


def _children(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [folder / name for name in sorted(names) if not name.startswith(".") and name not in _NEVER]
