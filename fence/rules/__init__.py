"""What a shell script would do, judged from its text. Any text is accepted, and none of it is run."""

from __future__ import annotations

from fence.rules import exits, files, git
from fence.rules.table import RULES, Script
from fence.shell import commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal


class Ruling:
    def __init__(self, verdict: Literal["deny", "warn"], rule: str, reason: str) -> None:
        self.verdict = verdict
        self.rule = rule
        self.reason = reason

    def __repr__(self) -> str:
        return f"Ruling({self.verdict!r}, {self.rule!r})"


def judge(script: str, *, night: bool, cwd: str | None = None) -> Ruling | None:
    """The first rule that fires. With `cwd`, the disk shows which relative paths are repositories."""
    seen = Script(script, cwd)
    for rule in RULES:
        if not (rule.day_only if night else rule.night_only) and rule.fires(seen):
            detail = f" Here {seen.problem}." if rule.name == "unreadable" else ""
            return Ruling(rule.verdict, rule.name, rule.reason + detail)
    return None


def git_writes(script: str) -> list[str]:
    """The git commands that may change a repository, each as its words joined by spaces."""
    return [" ".join(command.argv) for command, call in Script(script).git if git.writes(call)]


def git_pushes(script: str) -> list[str]:
    return [" ".join(command.argv) for command, call in Script(script).git if git.pushes(call)]


def runs_tests(script: str) -> bool:
    return any(map(exits.is_test_run, commands(script)))


def hidden_test_exit(script: str) -> bool:
    """Whether a pipe or an `|| true` lets the script exit 0 although its tests failed."""
    seen = Script(script)
    piped = exits.pipes_tests(seen.commands) and not seen.reads_pipestatus
    return piped or exits.ignores_test_failure(seen.commands)


def written_paths(script: str) -> list[str]:
    """Redirect targets and the targets of rm, mv, cp, tee, touch and `sed -i`; devices are left out.

    A relative path is relative to where the script starts; `~` and variables stay as written.
    """
    return list(dict.fromkeys(path for command in commands(script) for path in files.written(command)))
