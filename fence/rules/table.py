"""The guard's rules, in the order that they are tried.

Each carries the loss that it prevents, an example that fires it and a near miss that does not.
A reason is shown to the agent, so it also says what to do instead, and it never quotes the command.
"""

from __future__ import annotations

from fence.rules import exits, files, git
from fence.shell import Command, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal


class Script:
    """What the rules look at."""

    def __init__(self, text: str, cwd: str | None = None) -> None:
        self.cwd = cwd
        self.commands, self.problem = read(text)
        self.git = [(command, git.Git(command)) for command in self.commands if command.program == "git"]
        self.reads_pipestatus = "PIPESTATUS" in text or "$pipestatus" in text


class GuardRule:
    def __init__(
        self,
        name: str,
        verdict: Literal["deny", "warn"],
        fires: Callable[[Script], bool],
        reason: str,
        *,
        example: str,
        near_miss: str,
        night_only: bool = False,
        day_only: bool = False,  # at night, all that it could lose is the agent's own, in a private copy
    ) -> None:
        self.name = name
        self.verdict = verdict
        self.fires = fires
        self.reason = reason
        self.example = example
        self.near_miss = near_miss
        self.night_only = night_only
        self.day_only = day_only


def _any_git(does: Callable[[git.Git], bool]) -> Callable[[Script], bool]:
    return lambda script: any(does(call) for _, call in script.git)


def _any_command(does: Callable[[Command, str | None], bool]) -> Callable[[Script], bool]:
    return lambda script: any(does(command, script.cwd) for command in script.commands)


def _discards_changes(script: Script) -> bool:
    return any(
        git.discards_changes(call, names_a_file=files.is_file(call.subcommand, call.cwd, script.cwd))
        for _, call in script.git
    )


RULES = (
    GuardRule(
        "push",
        "deny",
        _any_git(git.pushes),
        "At night nothing is pushed: the runner commits your work once its check passes. Leave your edits "
        "in the files.",
        example="git push origin topic",
        near_miss="git commit -am topic",
        night_only=True,
    ),
    GuardRule(
        "force-push",
        "deny",
        _any_git(git.force_pushes),
        "A force push destroys commits on the remote that you may never have seen. Use `--force-with-lease`.",
        example="git push -f origin main",
        near_miss="git push --force-with-lease",
    ),
    GuardRule(
        "delete-remote-ref",
        "deny",
        _any_git(git.deletes_remote_ref),
        "A remote keeps no reflog for you, so a branch or tag deleted there is gone. Leave it to the person.",
        example="git push origin :topic",
        near_miss="git push origin HEAD:topic",
    ),
    GuardRule(
        "reset-hard",
        "deny",
        _any_git(git.resets_hard),
        "A hard reset destroys uncommitted changes. Use `git reset --keep`, after `git stash` if need be.",
        example="git reset --hard HEAD~1",
        near_miss="git reset --soft HEAD~1",
        day_only=True,
    ),
    GuardRule(
        "discard-changes",
        "deny",
        _discards_changes,
        "This overwrites uncommitted changes, and git has no copy of them. Use `git stash push -- PATH`.",
        example="git checkout -- app.py",
        near_miss="git restore --staged app.py",
        day_only=True,
    ),
    GuardRule(
        "clean-force",
        "deny",
        _any_git(git.cleans),
        "This deletes files that git has no copy of. List them with `git clean -n` and remove them by name.",
        example="git clean -fdx",
        near_miss="git clean -n",
    ),
    GuardRule(
        "stash-drop",
        "deny",
        _any_git(git.drops_stash),
        "A stash may be the only copy of its changes. Leave it, or use `git stash pop`.",
        example="git stash clear",
        near_miss="git stash pop",
        day_only=True,
    ),
    GuardRule(
        "branch-force-delete",
        "deny",
        _any_git(git.force_deletes_branch),
        "This deletes a branch and its reflog even if its commits are nowhere else. Use `git branch -d`.",
        example="git branch -D topic",
        near_miss="git branch -d topic",
        day_only=True,
    ),
    GuardRule(
        "worktree-force-remove",
        "deny",
        _any_git(git.force_removes_worktree),
        "This deletes a worktree or submodule with its uncommitted changes. Run it without `--force`.",
        example="git worktree remove --force ../topic",
        near_miss="git worktree remove ../topic",
        day_only=True,
    ),
    GuardRule(
        "expire-history",
        "deny",
        _any_git(git.expires_history),
        "This destroys the records from which lost commits are recovered. Plain `git gc` keeps recent ones.",
        example="git reflog expire --expire=now --all",
        near_miss="git gc",
        day_only=True,
    ),
    GuardRule(
        "remove-home-or-root",
        "deny",
        _any_command(files.removes_home_or_root),
        "This removes all of a home folder, the root or a system folder. Name the files that you mean.",
        example="rm -rf ~",
        near_miss="rm -rf ~/.cache/pip",
    ),
    GuardRule(
        "remove-repository",
        "deny",
        _any_command(files.removes_repository),
        "This removes a git repository with whatever in it was never pushed. Name the files that you mean.",
        example="rm -rf .git",
        near_miss="rm -rf node_modules",
    ),
    GuardRule(
        "overwrite-disk",
        "deny",
        lambda script: any(map(files.overwrites_disk, script.commands)),
        "This writes over a disk and every file on it. Leave it to the person.",
        example="dd if=os.img of=/dev/sda",
        near_miss="dd if=/dev/sda of=os.img",
    ),
    GuardRule(
        "unreadable",
        "deny",
        lambda script: script.problem is not None,
        "The guard could not read all of this command, so it could hide anything. Check its quoting, or "
        "split it into shorter and simpler commands.",
        example="echo 'unclosed",
        near_miss="echo 'closed'",
        night_only=True,
    ),
    GuardRule(
        "piped-tests",
        "warn",
        lambda script: exits.pipes_tests(script.commands) and not script.reads_pipestatus,
        "A pipeline exits with its last command's status, so failing tests will look like a success. "
        "Start with `set -o pipefail;`.",
        example="pytest | tail -5",
        near_miss="set -o pipefail; pytest | tail -5",
    ),
    GuardRule(
        "ignored-test-failure",
        "warn",
        lambda script: exits.ignores_test_failure(script.commands),
        "This exits 0 even when the tests fail. Take the result from their output, not from the status.",
        example="npm test || true",
        near_miss="npm test || exit 1",
    ),
    GuardRule(
        "status-of-filter",
        "warn",
        lambda script: exits.reads_status_of_filter(script.commands),
        "After a pipeline, `$?` is the status of the filter at its end and says nothing of the command "
        "before it. Start with `set -o pipefail;`.",
        example="make | tail; echo $?",
        near_miss="make > log; echo $?",
    ),
)
