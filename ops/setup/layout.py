"""Lays out a workspace. No file is ever overwritten, and an existing repository gets no commit."""

from collections.abc import Sequence
from pathlib import Path

from ops.git.command import git
from ops.git.repository import Repository
from pm.book.add_repo import add_repo
from pm.book.draft import Draft
from pm.book.schema import Repo
from pm.files import write_whole
from pm.roles import PLUGIN
from pm.templates import render
from pm.workspace import Workspace

_IGNORED = ".night/\nSTOP\nALERT.md\n"


def charter_draft(workspace: Workspace) -> Draft:
    """The charter that is there, or the one that would be written."""
    draft = Draft.read(workspace.charter, workspace.root)
    return draft if workspace.charter.exists() else Draft(draft.name, render("CHARTER.md"))


def lay_out(workspace: Workspace, repos: Sequence[Repo]) -> list[Path]:
    """List `repos` in the charter and write what is missing. Returns the files that are new."""
    root = workspace.root
    charter = before = charter_draft(workspace)
    for repo in repos:
        charter = add_repo(charter, repo, root)
    is_new = not (root / ".git").exists()
    files = {
        workspace.charter: charter.text,
        workspace.orders: render("ORDERS.md"),
        workspace.loops: render("LOOPS.md"),
    }
    files |= {
        root / ".claude" / file.relative_to(PLUGIN): file.read_text(encoding="utf-8")
        for pattern in ("skills/*/SKILL.md", "agents/*.md")
        for file in sorted(PLUGIN.glob(pattern))
    }
    if is_new:
        files[root / ".gitignore"] = _IGNORED
    missing = [path for path in files if not path.exists()]
    for path, text in files.items():
        if path in missing or (path == workspace.charter and charter != before):
            write_whole(path, text)
    if is_new:
        git("init", "-q", "--initial-branch=main", cwd=root)
        # Only what we wrote: a charter that was here already may hold a token.
        git("add", "--force", "--", *missing, cwd=root)
        message = ("-m", "Start the book")
        git(
            "commit",
            "-q",
            "--allow-empty",
            "--no-gpg-sign",
            *message,
            cwd=root,
            env=Repository(root).author(),
        )
    return missing
