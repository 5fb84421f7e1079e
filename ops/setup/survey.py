"""Looks at a repository, changing nothing, and proposes its entry in the charter."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ops.git.command import records
from ops.git.repository import Repository
from ops.setup.suggest import suggest
from pm.book.schema import Repo
from pm.errors import NightError


def survey(path: Path, base: str, listed: Sequence[Repo]) -> tuple[Repo, str]:
    """The entry, and the file that its setup and check were suggested by."""
    repository = Repository(path)
    try:
        repository.require_workable()
        base = base or repository.default_branch()
        commit = repository.base_commit(base)
    except NightError as error:
        if "CHARTER.md" not in error.fix:
            raise
        # There is no entry to mend yet.
        fix = (
            "Name a branch with --base."
            if "`base`" in error.fix
            else "Give --repo the folder of a git checkout."
        )
        raise NightError(error.cause, fix) from None
    files = set(records(repository.git("ls-tree", "--name-only", "-z", commit)))
    found = suggest(files, lambda name: repository.git("cat-file", "blob", f"{commit}:{name}", ok=(0, 128)))
    return Repo(
        name=_name(path, listed), path=path, base=base, setup=found.setup, check=found.check
    ), found.source


def _name(path: Path, listed: Sequence[Repo]) -> str:
    stem = re.sub(r"[^\w.]+", "-", path.name).strip("-.") or "repo"
    taken = {repo.name.casefold() for repo in listed}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
