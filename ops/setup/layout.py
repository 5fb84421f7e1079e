"""Lays out a workspace. No file is ever overwritten, and an existing repository gets no commit."""

from collections.abc import Sequence
from pathlib import Path

from ops.git.command import git
from ops.git.repository import Repository
from pm.book.add_to_list import add_repo
from pm.book.charter import parse_charter
from pm.book.draft import Draft, writing
from pm.book.schema import Charter, Repo
from pm.roles import PLUGIN
from pm.templates import render
from pm.workspace import Workspace

_IGNORED = ".night/\nSTOP\nALERT.md\n"
_BUSINESS_SKILLS = ("brand", "growth", "finance", "launch-business")


def charter_so_far(workspace: Workspace) -> Charter:
    return parse_charter(_charter(workspace).source(), workspace.root)


def _charter(workspace: Workspace) -> Draft:
    """The charter that is there, or the one that would be written."""
    draft = Draft.read(workspace.charter, workspace.root)
    return draft if workspace.charter.exists() else Draft(draft.name, render("CHARTER.md"))


def lay_out(workspace: Workspace, repos: Sequence[Repo], *, business: bool = False) -> list[Path]:
    """List `repos` in the charter and write what is missing. Returns the files that are new."""
    root = workspace.root
    files = {f"pm/{name}": render(name) for name in ("CHARTER.md", "ORDERS.md", "LOOPS.md")}
    for file in (*sorted(PLUGIN.glob("skills/*/SKILL.md")), *sorted(PLUGIN.glob("agents/*.md"))):
        if business or file.parent.name not in _BUSINESS_SKILLS:
            files[f".claude/{file.relative_to(PLUGIN)}"] = file.read_text(encoding="utf-8")
    if is_new := not (root / ".git").exists():
        files[".gitignore"] = _IGNORED
    root.mkdir(parents=True, exist_ok=True)
    with writing(workspace) as write:
        charter = _charter(workspace)
        for repo in repos:
            charter = add_repo(charter, repo, root)
        missing = [name for name in files if not (root / name).exists()]
        for name in missing:
            write(Draft(name, files[name]))
        if repos:
            write(charter)
    if is_new:
        git("init", "-q", "--initial-branch=main", cwd=root)
        # Only what we wrote: a charter that was here already may hold a token.
        git("add", "--force", "--", *missing, cwd=root)
        author = Repository(root).author()
        git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start the book", cwd=root, env=author)
    return [root / name for name in missing]
