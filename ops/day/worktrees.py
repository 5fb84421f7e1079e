"""Conversations that the page starts, each in tmux and in a worktree of its own."""

import re
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from ops.day import conversations, terminals
from ops.day.place import Place
from ops.git.repository import Repository
from ops.spending.sources import roster_now
from pm.book.schema import Charter, Repo
from pm.errors import CannotDo, NightError
from pm.quota.failover import ranked
from pm.workspace import Workspace, state_folder

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_LONGEST_NAME = 40
_COLUMNS, _ROWS = 80, 36
_SECONDS_TO_START = 20


@dataclass(frozen=True)
class Worktree:
    repo: Repo
    name: str
    folder: Path

    @property
    def branch(self) -> str:
        return f"day/{self.name}"

    @property
    def is_in_use(self) -> bool:
        folders = [each.folder for each in terminals.running()] + [each.cwd for each in conversations.live()]
        return any(Path(folder).is_relative_to(self.folder) for folder in folders)


def worktrees(workspace: Workspace, charter: Charter) -> list[Worktree]:
    folders = ((repo, sorted(_folder(workspace, repo).glob("*/.git"))) for repo in charter.repos)
    return [Worktree(repo, git.parent.name, git.parent) for repo, found in folders for git in found]


def start(workspace: Workspace, charter: Charter, repo: Repo, typed_name: str) -> Worktree:
    """On the account that has most room. A worktree of that name that is still there is used again."""
    name = "-".join(typed_name.lower().split())
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise NightError(
            "That cannot name a branch.", f"Use up to {_LONGEST_NAME} letters, digits and dashes."
        )
    if not shutil.which("tmux"):
        raise CannotDo("tmux was not found.", "Install it.")
    worktree, repository = Worktree(repo, name, _folder(workspace, repo) / name), Repository(repo.path)
    accounts = Place(repo.path, repo).require_payable(charter)
    account = ranked(roster_now(workspace, charter, asking=False), accounts, "")[0].account
    if worktree.is_in_use:
        raise CannotDo(f"A conversation runs in {name} already.", "Choose another name.")
    if not (worktree.folder / ".git").exists():
        kept = repository.branch_tip(worktree.branch)
        onto = [worktree.branch] if kept else ["-b", worktree.branch, repository.base_commit(repo.base)]
        repository.git("worktree", "add", "-q", worktree.folder, *onto)
    # A tmux server that runs already has variables of its own.
    night = ("env", f"NIGHT_STATE={state_folder()}", sys.executable, "-I", "-m", "ops")
    day = ("day", "--home", str(workspace.root), "--account", account.id)
    session = ("new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", str(_COLUMNS), "-y", str(_ROWS))
    pid = int(
        terminals.tmux(*session, "-n", name, "-c", str(worktree.folder).replace("#", "##"), *night, *day)
    )
    give_up = time.monotonic() + _SECONDS_TO_START
    while not worktree.is_in_use:
        if time.monotonic() > give_up or not psutil.pid_exists(pid):
            raise CannotDo("Claude Code did not start.", f"Run `night day` in {worktree.folder} to see why.")
        time.sleep(0.1)
    return worktree


def remove(worktree: Worktree) -> bool:
    """Whether its branch went too, which it does only if git proves that the base has its work."""
    if worktree.is_in_use:
        raise CannotDo(f"A conversation still runs in {worktree.name}.", "Type /exit there first.")
    own, repository = Repository(worktree.folder), Repository(worktree.repo.path)
    if own.git("status", "--porcelain", "--untracked-files=normal"):
        raise CannotDo(f"{worktree.name} has uncommitted changes.", "Commit or discard them first.")
    if not own.git("for-each-ref", "--count=1", "--contains=HEAD"):
        raise CannotDo(f"{worktree.name} has commits that are on no branch.", "Put them on one first.")
    repository.git("worktree", "remove", worktree.folder)
    tip, base = repository.branch_tip(worktree.branch), repository.base_commit(worktree.repo.base)
    if not tip or worktree.branch in repository.checked_out():
        return not tip
    # After a squash or a rebase the base lacks its commits, but merging them would change nothing.
    if repository.objects.merged(base, tip) != repository.objects.tree(base):
        return False
    if not repository.objects.contains(base, tip):
        repository.archive(worktree.branch, tip)
    repository.move({f"refs/heads/{worktree.branch}": (tip, None)})
    return True


def _folder(workspace: Workspace, repo: Repo) -> Path:
    return state_folder() / "worktrees" / workspace.id / repo.name
