"""The part of a night branch that its base lacks, and new versions of it. Nothing here moves a ref."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ops.branches.landings import Gains, carrier, trailers
from ops.git.replay import Conflict, replay
from ops.git.repository import Repository
from pm.errors import CannotDo
from pm.job import Job
from pm.logbook import Logbook
from pm.text import one_line


class Unmerged:
    def __init__(self, logbook: Logbook, repository: Repository, *, fork: str, tip: str, base: str) -> None:
        self.logbook = logbook
        self.repository = repository
        self.objects = repository.objects
        self.fork = fork
        self.tip = tip
        self.base = base

    @cached_property
    def commits(self) -> dict[str, str]:
        """Each one's message, oldest first; the person's own too."""
        own = self._since()
        gains = Gains(self.objects, self.fork, self.base)
        keys = {key for message in own.values() for key in trailers("Night-Job", message)}
        jobs = [job for key in keys for job in self.logbook.find(Job, key=key) if job.landing]

        def is_gained(job: Job) -> bool:
            """Of a squash that changed the work and lost its trailers, only the forge could tell."""
            told = job.landing == "merged" and job.merged_in in gains.messages
            return told or bool(carrier(job, gains.messages))

        marked = {carrier(job, own, by_id_alone=True) for job in jobs if is_gained(job)}
        merged = marked if marked.issuperset(own) else marked | gains.of_commits([self.tip])
        undone = {carrier(job, own, by_id_alone=True) for job in jobs if job.landing == "undone"}
        return {commit: message for commit, message in own.items() if commit not in merged | undone}

    def on_base(self) -> str:
        """All of it on top of the base. Raises Conflict."""
        base_went_forward = self.objects.contains(self.base, self.fork)
        if base_went_forward and self.objects.contains(self.tip, self.base):
            return self.tip
        try:
            return replay(self.objects, self.commits, self.base)
        except Conflict:
            # What the person resolved in a merge cannot be replayed, but another merge keeps it.
            keeps = base_went_forward and self._since("--merges")
            if not keeps or not (tree := self.objects.merged(self.base, self.tip)):
                raise
        parents = ("-p", self.base, "-p", self.tip)
        message = "Merge the night's work into the base\n"
        return self.objects.git("commit-tree", tree, *parents, env=self.repository.author(), stdin=message)

    def changed(self, swaps: Mapping[str, str | None]) -> str:
        """The tip with some commits swapped for others, or left out for None. Raises Conflict."""
        first = next(commit for commit in self._since() if commit in swaps)
        onto = self.objects.git("rev-parse", f"{first}^")
        later = (swaps.get(commit, commit) for commit in self._since(f"^{onto}"))
        return replay(self.objects, filter(None, later), onto)

    def commits_of(self, jobs: Sequence[Job]) -> list[str]:
        """The commits that are these jobs' and no other job's, oldest first."""
        chosen = {job.id for job in jobs}
        pending = self.logbook.find(Job, landing="pending", repo=tuple({job.repo for job in jobs}))
        others = {job.commit for job in pending if job.id not in chosen}
        for job in jobs:
            if job.commit not in self.commits or job.commit in others:
                raise CannotDo(
                    f"{job.key} has been squashed with other work on {job.branch}, "
                    "and cannot be taken alone.",
                    "Merge the whole branch with `night merge`, or split that commit by hand.",
                )
        return [commit for commit in self.commits if commit in {job.commit for job in jobs}]

    def culprit(self, conflict: Conflict) -> str:
        """The job whose commit conflicts, or the person's own commit by its subject."""
        message = self.objects.git("log", "-1", "--format=%B", conflict.commit)
        subject = one_line(message.partition("\n")[0], 60)
        return ", ".join(trailers("Night-Job", message)) or f"your commit {conflict.commit[:8]} ({subject})"

    def _since(self, *limits: str) -> dict[str, str]:
        return self.objects.log(*limits, self.tip, f"^{self.base}", f"^{self.fork}")
