"""Between jobs and their commits on the night branch."""

from collections.abc import Sequence

from ops.branches.landings import trailers
from ops.branches.night_branch import NightBranch
from ops.branches.unmerged import Unmerged
from ops.git.replay import Conflict
from pm.errors import NightError
from pm.job import Job
from pm.text import one_line


def commits_of(branch: NightBranch, work: Unmerged, jobs: Sequence[Job]) -> list[str]:
    """The commits that are these jobs' and no other job's, oldest first."""
    chosen = {job.id for job in jobs}
    others = {job.commit for job in branch.pending() if job.id not in chosen}
    for job in jobs:
        if job.commit not in work.commits or job.commit in others:
            raise NightError(
                f"{job.key} has been squashed with other work on {job.branch}, and cannot be taken alone.",
                "Merge the whole branch with `night merge`, or split that commit by hand.",
                exit_code=1,
            )
    return [commit for commit in work.commits if commit in {job.commit for job in jobs}]


def culprit(work: Unmerged, conflict: Conflict) -> str:
    """The job whose commit conflicts, or the person's own commit by its subject."""
    message = work.objects.git("log", "-1", "--format=%B", conflict.commit)
    subject = one_line(message.partition("\n")[0], 60)
    return ", ".join(trailers("Night-Job", message)) or f"your commit {conflict.commit[:8]} ({subject})"
