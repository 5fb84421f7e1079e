"""What waits for the person, and what they can do about each thing."""

from dataclasses import dataclass

from health.assessment import assessment_of
from health.desk.concerns import night
from health.findings import Finding
from ops.morning import choosing
from ops.morning.by_hand import work_of
from ops.recovery.current import Attended
from pm.agenda.history import latest_jobs
from pm.agenda.tasks import tasks_of
from pm.job import Job

_LONGEST_DIFF = 2**20  # bytes


@dataclass(frozen=True)
class Waiting:
    job: Job
    name: str  # what a command calls it: the key, with the date where two jobs share the key
    findings: list[Finding]

    @property
    def actions(self) -> list[str]:
        """The commands that would settle it."""
        job = self.job
        if job.accepted:
            return ["merge", "drop"]
        has_work = bool(job.commit or job.reason == "crash")
        return ["accept"] * has_work + ["retry"] + ["drop"] * (job.outcome != "interrupted") + ["open"]

    @property
    def commands(self) -> list[str]:
        return [night(action, self.name) for action in self.actions]


def waiting(attended: Attended) -> list[Waiting]:
    """Pending work, notes not yet ticked, and unaccepted work of which nothing has been decided."""
    logbook = attended.logbook
    tasks, _ = tasks_of(attended.workspace, attended.book)
    latest = latest_jobs(logbook, tasks, whole_book=False)
    undecided = {
        job.id
        for task in tasks
        if (job := latest.get(task.id)) and not job.landing and not job.retry
        # An edit has settled a refusal, and a loop's note has no box to tick.
        if (job.kind != "loop" if job.accepted else job.fingerprint == task.fingerprint)
    }
    jobs = [
        job
        for job in choosing.on_the_table(logbook)
        if job.landing == "pending" or (job.id in undecided and job.outcome != "skipped")
    ]
    keys = [job.key for job in choosing.on_the_table(logbook)]
    return [
        Waiting(
            job,
            f"{job.key}@{job.date}" if keys.count(job.key) > 1 else job.key,
            assessment.findings if (assessment := assessment_of(logbook, job)) else [],
        )
        for job in jobs
    ]


def diff_of(attended: Attended, job: Job) -> str:
    """What merging or accepting the job would bring."""
    objects = attended.branch(job.repo).repository.objects
    if job.landing == "pending":
        since, commit = f"{job.commit}^", str(job.commit)
    elif not job.accepted and (work := work_of(attended, job)):
        since, commit = work.since, work.commit
    else:
        return ""
    patch = objects.patch(since, commit, _LONGEST_DIFF)
    return patch + f"\n[cut; see `git diff {since} {commit}`]" * (len(patch.encode()) >= _LONGEST_DIFF)
