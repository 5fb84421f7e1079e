"""Lists one more repository in the charter."""

from pathlib import Path

from pm.book.add_record import add_record
from pm.book.draft import Draft
from pm.book.schema import Repo


def add_repo(charter: Draft, repo: Repo, root: Path) -> Draft:
    """Its path is written so that the book can be moved, or synced to another machine."""
    home = Path.home().resolve()
    if repo.path.is_relative_to(root):
        path = repo.path.relative_to(root)
    else:
        path = "~" / repo.path.relative_to(home) if repo.path.is_relative_to(home) else repo.path
    dials = {"path": str(path), "base": repo.base, "setup": repo.setup, "check": repo.check}
    return add_record(charter, "repos", repo, dials, root)
