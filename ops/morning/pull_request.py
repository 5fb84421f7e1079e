"""Offering work as a pull request, through `gh`.

A repository has one open pull request. A new date renames the night branch, but a pull request cannot
change its head, so while it is open the work goes on being pushed to the name that it was opened with.
"""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from health.summary import went
from ops.branches.night_branch import NightBranch
from ops.git.command import GitError, git
from ops.machine import process
from ops.morning.recheck import Tell
from pm.choosing import keys
from pm.errors import CannotDo
from pm.job import Job, Reason
from pm.text import code, fenced, one_line, plural

_PATIENCE = 300  # seconds
_LONGEST_BODY = 60_000  # GitHub takes 65,536 characters


class Offered(Struct):
    """Remembered as the fact `pull-request:<repository>`."""

    head: str
    pushed: list[str]  # the commit before the last push too, in case that push never arrived


def require_possible(branch: NightBranch) -> None:
    if not shutil.which("gh"):
        raise CannotDo("`--pr` needs GitHub's `gh`.", "Install it, and run `gh auth login`.")
    if not branch.repository.config(f"remote.{branch.remote}.url"):
        raise CannotDo(
            f"{branch.repo.name} has no remote `{branch.remote}`.",
            "Add it with `git remote add`, or merge without `--pr`.",
        )


def catch_up(branch: NightBranch, tell: Tell) -> None:
    """Fetch the base if work may have been merged through a pull request, so that it is not merged twice."""
    if _offered(branch) and branch.pending():
        base, remote = branch.base_name, branch.remote
        try:
            _remotely(branch, "fetch", "-q", "--", remote, f"+refs/heads/{base}:refs/remotes/{remote}/{base}")
        except GitError as error:
            tell(f"{branch.repo.name} was not fetched, so a merged pull request may go unnoticed: {error}")


def publish(branch: NightBranch, jobs: Sequence[Job], commit: str, tell: Tell) -> str:
    """Push `commit`, and open the pull request or bring the open one up to date. Returns its address."""
    record, earlier = branch.require_record(), _offered(branch)
    url = _open_for(branch, earlier.head) if earlier else ""
    offered = earlier if earlier and (url or earlier.head == record.name) else Offered(record.name, [])
    url = url or _open_for(branch, offered.head)  # the person may have opened it
    _push(branch, offered, commit)
    theirs = branch.repository.resolve(f"refs/remotes/{branch.remote}/{branch.base_name}")
    if theirs and (unpushed := len(branch.repository.objects.log(branch.base(), f"^{theirs}"))):
        tell(f"It also holds {plural(unpushed, 'commit')} of {branch.base_name} that you had not pushed.")
    with tempfile.TemporaryDirectory() as scratch:
        body = Path(scratch, "body.md")
        body.write_text(_body(jobs), encoding="utf-8")
        title = one_line(f"Night of {record.date}: {', '.join(keys(jobs)) or 'commits made by hand'}", 120)
        text = ("--title", title, "--body-file", str(body))
        if url:
            _gh(branch, "edit", url, *text)
            return url
        return _gh(branch, "create", "--base", branch.base_name, "--head", offered.head, *text)


def _push(branch: NightBranch, offered: Offered, commit: str) -> None:
    """Replaying rewrites the branch, so the push is forced, but only ever over what we pushed ourselves."""
    ref, objects = f"refs/heads/{offered.head}", branch.repository.objects
    there = _remotely(branch, "ls-remote", "--", branch.remote, ref).partition("\t")[0]
    if (
        there
        and there not in offered.pushed
        and not (objects.sizes([there]) and objects.contains(commit, there))
    ):
        raise CannotDo(
            f"Somebody else has pushed to {offered.head} on {branch.remote}, so it was left as it is.",
            "Merge the pull request as it stands, or merge those commits into the night branch.",
        )
    offered.pushed = [there, commit]
    branch.logbook.remember(f"pull-request:{branch.repo.name}", offered)
    lease = f"--force-with-lease={ref}:{there}"
    _remotely(branch, "push", "-q", "--no-follow-tags", lease, "--", branch.remote, f"{commit}:{ref}")


def _body(jobs: Sequence[Job]) -> str:
    """An agent's words stand in code blocks, where they mention nobody and close no issue."""
    body = ""
    for index, job in enumerate(jobs):
        checks = " and ".join(code(check.command) for check in job.checks)
        verdict = (
            f"{checks} {went(job.decided) if job.decided else 'passed'}."
            if job.outcome == "done"
            else job.detail or "No check was named."
        )
        vouched = job.reason == Reason.BY_HAND and job.outcome != "done"
        said = "\n".join(one_line(line, 600) for line in job.closing.lines()) if job.closing else ""
        parts = (
            f"### {code(f'{job.key} {job.title}')}",
            "Accepted by a person, not by its check." if vouched else verdict,
            fenced(said) if said else "",
        )
        section = "\n\n".join(filter(None, parts)) + "\n\n"
        if len(body + section) > _LONGEST_BODY:
            return f"{body}And {plural(len(jobs) - index, 'more job')}.\n"
        body += section
    return body


def _offered(branch: NightBranch) -> Offered | None:
    return branch.logbook.recall(f"pull-request:{branch.repo.name}", Offered)


def _open_for(branch: NightBranch, head: str) -> str:
    return _gh(branch, "list", "--head", head, "--state", "open", "--json", "url", "--jq", ".[].url")


def _remotely(branch: NightBranch, *args: str) -> str:
    return git(*args, cwd=branch.repo.path, timeout=_PATIENCE)


def _gh(branch: NightBranch, *args: str) -> str:
    """The last line that `gh pr …` prints."""
    done = process.run(["gh", "pr", *args], cwd=branch.repo.path, timeout=_PATIENCE)
    if done.returncode:
        raise CannotDo(
            f"`gh pr {args[0]}` failed: {one_line(done.stderr.decode(errors='replace'), 600)}",
            "Mend that (`gh auth status` may help), and run `night merge --pr` again.",
        )
    return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
