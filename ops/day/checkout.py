"""Where a checkout stands, asked of git. Nothing here takes git's lock or changes a file."""

import hashlib
import os
from pathlib import Path

from ops.day.uncommitted import UNTRACKED, changes
from ops.git.repository import Repository
from pm.day.lines import some
from pm.errors import NightError
from pm.text import one_line, plural

_LARGEST_HASHED = 8 * 2**20


def position(checkout: str, base: str = "", *, named: int = 8) -> list[str]:
    """The branch, HEAD and the distance from the base on one line; then the uncommitted files."""
    repository = Repository(Path(checkout))
    branch = repository.git("symbolic-ref", "-q", "--short", "HEAD", ok=(0, 1))
    where = f"On branch {one_line(branch)}" if branch else "On no branch"
    if head := repository.resolve("HEAD"):
        subject = one_line(repository.git("log", "-1", "--no-show-signature", "--format=%s"), 72)
        lines = [f'{where} at {head[:9]} "{subject}"{_distance(repository, branch, base)}.']
    else:
        lines = [f"{where}, with no commit yet."]
    found = changes(checkout)
    changed = [path for path, letters in found.items() if letters != UNTRACKED]
    untracked = [path for path, letters in found.items() if letters == UNTRACKED]
    for label, paths in (("Changed", changed), ("Untracked", untracked)):
        lines += [f"{label}: {plural(len(paths), 'file')} ({some(paths, named)})."] if paths else []
    return lines if found else [*lines, "Nothing is uncommitted."]


def committed_since(checkout: str, name: str, moment: float) -> bool:
    asked = ("rev-list", "-1", f"--max-age={int(moment) + 1}", "--ignore-missing", "HEAD", "--", name)
    return bool(Repository(Path(checkout)).git(*asked))


def fingerprint(checkout: str) -> str:
    """Changes with HEAD, and with the contents of any file that git does not ignore."""
    digest = hashlib.sha256((Repository(Path(checkout)).resolve("HEAD") or "").encode())
    for name in sorted(changes(checkout)):
        digest.update(os.fsencode(name) + b"\0")
        if (file := Path(checkout, name)).is_file():
            stat = file.stat()
            small = stat.st_size <= _LARGEST_HASHED and os.access(file, os.R_OK)
            digest.update(file.read_bytes() if small else f"{stat.st_size} {stat.st_mtime_ns}".encode())
        elif (file / ".git").exists() and not file.is_symlink():  # a submodule
            digest.update(fingerprint(str(file)).encode())
    return digest.hexdigest()


def _distance(repository: Repository, branch: str, base: str) -> str:
    """On the base itself, what counts is the distance from its upstream."""
    try:
        base = base or repository.default_branch()
    except NightError:
        return "; its base is not known"
    names = [f"origin/{base}"] if branch == base else [base, f"origin/{base}"]
    for name in names:
        if commit := repository.resolve(name):
            behind, ahead = repository.git("rev-list", "--left-right", "--count", f"{commit}...HEAD").split()
            return f", {ahead} ahead of {one_line(name)} and {behind} behind"
    return ", which is the base" if branch == base else f"; its base {one_line(base)} is not here"
