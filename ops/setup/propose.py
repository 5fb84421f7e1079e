"""Looks at a repository, changing nothing, and proposes its entry in the charter."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from ops.git.repository import NoBase, NoCheckout, Repository
from ops.setup.project import Project, Suggestion
from ops.setup.suggest import suggest
from pm.book.schema import Repo
from pm.errors import NightError
from pm.text import one_line

Proposal = tuple[Repo, list[Suggestion]]  # the entry has the likeliest suggestion's setup and check


def propose_new(
    paths: Sequence[Path], base: str, listed: Sequence[Repo], warn: Callable[[str], None]
) -> list[Proposal]:
    """A proposal for each of `paths` that the charter does not list yet."""
    proposed: list[Proposal] = []
    for path in paths:
        known = [*listed, *(repo for repo, _ in proposed)]
        if same := next((repo for repo in known if repo.path == path), None):
            warn(f"{path} is in the charter already, as {same.name}. Edit it there.")
        else:
            proposed.append(propose(path, base, known, warn))
    return proposed


def propose(path: Path, base: str, listed: Sequence[Repo], warn: Callable[[str], None]) -> Proposal:
    repository = Repository(path)
    try:
        repository.require_workable()
        base = base or repository.default_branch()
        commit = repository.base_commit(base)
    except NoCheckout as error:  # their own fixes name an entry of the charter, and there is none yet
        raise NightError(error.cause, "Give --repo the folder of a git checkout.") from None
    except NoBase as error:
        raise NightError(error.cause, "Name a branch with --base.") from None
    objects = repository.objects

    @cache
    def read(name: str) -> str:
        return objects.read(f"{commit}:{name}").decode("utf-8-sig", errors="replace")

    project = Project(objects.listing(commit).keys(), read)
    found = suggest(project)
    for name, why in project.broken.items():
        warn(one_line(f"{name} cannot be read, so no command is suggested from it: {why}", 300))
    first = found[0] if found else Suggestion()
    return Repo(name=_name(path, listed), path=path, base=base, setup=first.setup, check=first.check), found


def _name(path: Path, listed: Sequence[Repo]) -> str:
    stem = re.sub(r"[^\w.]+", "-", path.name).strip("-.") or "repo"
    taken = {repo.name.casefold() for repo in listed}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
