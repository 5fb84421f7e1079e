"""What every step has at hand: one repository's records of pull requests, its forge and its remote."""

from functools import cached_property

from fence.credentials import masked
from ops.branches.night_branch import NightBranch
from ops.forge.protocol import Forge, ForgeError, comment_once
from ops.job.recheck import Tell
from ops.pulls.remote import Remote, Unreachable
from ops.recovery.current import Current
from pm.errors import NightError
from pm.forge import PullRequest
from pm.job import Job
from pm.pulls.records import Pull, read_pulls, save_pulls


def stops_all(error: NightError) -> bool:
    """Whether it would go the same way for every pull request."""
    return isinstance(error, Unreachable) or (isinstance(error, ForgeError) and error.trouble != "refused")


class PullRequests:
    """Needs the lock. Nothing is asked of the forge until a step needs it."""

    def __init__(self, current: Current, branch: NightBranch, tell: Tell, log: Tell | None = None) -> None:
        self.current, self.branch = current, branch
        self.tell, self.log = tell, log or tell  # news for the report, and progress
        self.logbook, self.repo = current.logbook, branch.repo
        self.records = read_pulls(self.logbook, self.repo.name)
        self.seen: dict[str, PullRequest] = {}  # the open ones by their heads, once they are followed

    @cached_property
    def forge(self) -> Forge:
        from ops.forge.connect import connect

        return connect(self.repo, self.current.workspace)

    @cached_property
    def remote(self) -> Remote:
        return Remote(self.branch.repository, self.forge.place, self.branch.base_name)

    def save(self) -> None:
        save_pulls(self.logbook, self.repo.name, self.records)

    def pending_in(self, pull: Pull) -> list[Job]:
        return sorted(filter(pull.holds, self.branch.pending()), key=lambda job: job.place.id)

    def is_withdrawn(self, job: Job) -> bool:
        """Its issue has been closed, or has lost its label."""
        return bool(job.issue) and not any(
            task.order.key == job.parent and task.state == "open" for task in self.current.tasks
        )

    def say(self, pull: Pull, mark: str, text: str) -> None:
        """Comment, once for each `mark`."""
        if mark not in pull.said:
            comment_once(self.forge, pull.number, mark, masked(text))
            pull.said.append(mark)
            self.save()
