"""What waits for the person, and what they can do about each thing."""

from dataclasses import dataclass

from health.assessment import Assessment, assessment_of
from health.findings import Finding
from ops.morning.by_hand import work_of
from ops.morning.reword import message_of
from ops.recovery.current import Current
from pm import revisions
from pm.decisions.page import Decision
from pm.job import UNMERGED, Job
from pm.pulls.records import read_pulls
from pm.waiting import Wait, what_happened

_LONGEST_DIFF = 2**20  # bytes


@dataclass(frozen=True)
class Waiting:
    job: Job
    name: str  # what a command calls it
    assessment: Assessment | None
    commands: dict[str, str]  # that would settle it, by their verbs
    news: str  # what became of work that is off the branch without the person's word
    revisable: bool
    restartable: bool  # once its work is dropped, if that was accepted
    message: str  # of its commit
    question: Decision | None  # its own, if that is open
    pull_request: str  # the address of the open one that has it

    @property
    def findings(self) -> list[Finding]:
        return self.assessment.findings if self.assessment else []


def waiting(current: Current) -> list[Waiting]:
    waits = current.waits()
    found = []
    for job in waits.for_the_person():
        trouble, pull = current.trouble_with(job), read_pulls(current.logbook, job.repo).of(job)
        each = Waiting(
            job=job,
            name=waits.name(job),
            assessment=assessment_of(current.logbook, job),
            commands={} if trouble else {verb: waits.command(verb, job) for verb in waits.actions(job)},
            news=trouble or (what_happened(job) if waits.of(job) == Wait.CHOICE else ""),
            revisable=not trouble and revisions.is_possible(waits, job),
            restartable=not trouble and waits.can_run_again(job),
            message=message_of(current, job),
            question=waits.asked_by(job),
            pull_request=pull.url if pull else "",
        )
        found.append(each)
    return found


def diff_of(current: Current, job: Job, longest: int = _LONGEST_DIFF) -> str:
    """What merging or accepting the job would bring."""
    objects = current.branches(job.repo).repository.objects
    if job.landing in UNMERGED and job.commit:
        since, commit = f"{job.commit}^", job.commit
    elif not job.accepted and (work := work_of(current, job)):
        since, commit = work.since, work.commit
    else:
        return ""
    patch = objects.patch(since, commit, longest)
    return patch if len(patch.encode()) < longest else f"{patch}\n[cut; see `git diff {since} {commit}`]"
