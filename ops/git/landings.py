"""What became of accepted work, read from git: people merge, squash, rebase and delete by hand."""

import re

from ops.git.objects import Objects
from pm.logbook.records import Job, Landing
from pm.text import one_line


def commit_message(job: Job) -> str:
    closing = job.closing
    body = [one_line(line, 600) for line in closing.lines()[1:3]] if closing else []
    trailers = f"Night-Job: {job.key}\nNight-Id: {job.uid}\n"
    return "\n\n".join(filter(None, [one_line(job.title, 72) or job.key, "\n".join(body), trailers]))


def carrier(job: Job, messages: dict[str, str], *, by_id_alone: bool = False) -> str | None:
    """The commit that bears the job's trailer, even inside a squashed message."""
    by_id = re.compile(rf"^\s*Night-Id: {job.uid}$", re.MULTILINE)
    by_key = re.compile(rf"^\s*Night-Job: {re.escape(job.key)}$", re.MULTILINE)
    for commit, message in messages.items():
        # A key alone is not enough where there is an id: every iteration of a loop has the same key.
        if by_id.search(message) or (
            by_key.search(message) and "Night-Id:" not in message and not by_id_alone
        ):
            return commit
    return None


def whole_branch_merged(objects: Objects, fork: str, tip: str, base: str) -> bool:
    return objects.contains(base, tip) or _has_work(
        objects, base, objects.commit(objects.tree(tip), fork, "all")
    )


def landings(
    objects: Objects, jobs: list[Job], *, fork: str, base: str, tip: str | None, last_tip: str | None
) -> list[tuple[Landing, str | None]]:
    """Each pending job's landing and present commit. `tip` is None once the branch has been deleted."""
    newest = tip or last_tip
    in_base = objects.log(base, f"^{fork}")
    on_branch = objects.log(newest, f"^{fork}") if newest else {}
    all_merged = bool(newest and in_base and whole_branch_merged(objects, fork, newest, base))

    def landing(job: Job) -> tuple[Landing, str | None]:
        if merged := carrier(job, in_base):
            return "merged", merged
        present = carrier(job, on_branch)
        commit = present or job.commit
        if not commit or not objects.sizes([commit]):
            return "dropped", None
        if in_base and ((all_merged and present) or _has_work(objects, base, commit)):
            return "merged", commit
        return "pending" if tip and (present or _has_work(objects, tip, commit)) else "dropped", commit

    return [landing(job) for job in jobs]


def _has_work(objects: Objects, target: str, commit: str) -> bool:
    return _has_patch(objects, target, commit) or objects.replay(commit, target) == target


def _has_patch(objects: Objects, target: str, commit: str) -> bool:
    return not objects.git("cherry", target, commit, f"{commit}^").startswith("+")
