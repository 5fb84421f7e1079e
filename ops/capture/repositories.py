"""Whether the scheduler's job can read the repositories. A terminal's rights do not carry over to it."""

from ops.git.repository import Repository
from pm.book.charter import read_charter
from pm.errors import NightError
from pm.workspace import Workspace

_HIDDEN_BY_MACOS = (
    "macOS hides Desktop, Documents, Downloads, cloud folders and external disks from background jobs. "
    "If it is in one of those, move it elsewhere, such as ~/code, and mend its `path` in pm/CHARTER.md."
)


def unreadable(workspace: Workspace) -> str | None:
    """The first repository that this process cannot read, and the fix."""
    charter, _ = read_charter(workspace)
    for repo in charter.repos:
        cannot = f"The scheduled job cannot read the repository {repo.name}"
        try:
            list(repo.path.iterdir())
            if (repo.path / ".git").is_file():  # a linked worktree, whose history is elsewhere
                list(Repository(repo.path).objects.origin.iterdir())
        except PermissionError as error:
            return f"{cannot}: {error.filename} is closed to it. {_HIDDEN_BY_MACOS}"
        except OSError as error:
            return f"{cannot}: {error.filename}: {error.strerror}. Mend its `path` in pm/CHARTER.md."
        except NightError as error:
            return f"{cannot}: {error}"
    return None
