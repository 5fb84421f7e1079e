"""Which repository a review is in, and whose dials apply to it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ops.git.command import GitError
from ops.git.repository import Repository
from pm.book.charter import charter_if_any
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.workspace import Workspace, locate


@dataclass(frozen=True)
class Place:
    workspace: Workspace  # it need not exist
    charter: Charter
    repo: Repo  # the charter's entry, or else one with no setup and no check
    repository: Repository

    @property
    def is_listed(self) -> bool:
        return self.repo in self.charter.repos


def find_place(named: Path | None) -> Place:
    workspace = Workspace(locate())
    charter = charter_if_any(workspace)
    listed = [(repo, own) for repo in charter.repos if (own := _around(repo.path))]
    if here := _around(named or Path.cwd()):
        for repo, own in listed:  # a worktree counts as its repository
            if own.store() == here.store():
                return Place(workspace, charter, repo, here)
        if named or here.path != workspace.root:
            return Place(workspace, charter, Repo(name=here.path.name, path=here.path), here)
    if named:
        raise NightError(f"{named} is not in a git repository.", "Give --repo the folder of one.")
    if len(charter.repos) == 1 and listed:
        return Place(workspace, charter, *listed[0])
    raise NightError("It is not clear which repository to review.", "Name it with --repo.")


def _around(folder: Path) -> Repository | None:
    """The checkout, or the bare repository, that a folder is in."""
    with contextlib.suppress(GitError):
        inside = Repository(folder.resolve())
        bare = inside.git("rev-parse", "--is-bare-repository") == "true"
        return Repository(Path(inside.git("rev-parse", "--absolute-git-dir" if bare else "--show-toplevel")))
    return None
