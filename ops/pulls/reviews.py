"""A review or a failed CI run becomes a revision, and the pull request is told what came of it."""

from msgspec.structs import replace

from fence.credentials import masked
from health import pull_request as words
from ops.forge.protocol import ForgeError
from ops.pulls.context import PullRequests, stops_all
from pm import revisions
from pm.errors import NightError
from pm.forge import FailedRun, PullRequest
from pm.job import Job, Revision
from pm.pulls import feedback
from pm.pulls.records import Pull, Round
from pm.text import plural

_THEIRS_IN_PROMPT = 15_000  # bytes


def hear(prs: PullRequests) -> None:
    """Until a revision begins it follows the forge: an approval or a green run calls it off."""
    for pull in prs.records.open:
        seen, jobs = prs.seen.get(pull.head), prs.pending_in(pull)
        if not seen or not jobs or _has_begun(prs, pull, jobs):
            continue
        pull.unanswered = ""
        try:
            _ask(prs, pull, jobs, _resumed(prs, pull, jobs) or _wanted(prs, pull, seen, jobs))
        except NightError as error:
            if stops_all(error):
                raise
            pull.unanswered = f"Nothing is revised for {pull.url}. {error}"
        prs.save()


def answer(prs: PullRequests, pull: Pull, *, held: str = "") -> None:
    """Say what each revision did, or with `held` why it was not pushed, and end the round that is over."""
    jobs, notes = prs.pending_in(pull), pull.round.notes if pull.round else {}
    for job in jobs:
        note, pushed = notes.get(job.place.id), pull.pushed
        if job.revises and pushed and pushed.jobs.get(job.place.id) == job.uid:
            prs.say(pull, revised_mark(job), words.revised(job, pushed.tip))
        elif job.revises and held:
            prs.say(pull, f"held-{job.uid}", words.not_pushed(job, held))
        if note and job.revision and feedback.was_given(job, note) and not job.awaits_revision:
            revision = revisions.answer_to(prs.logbook, job)
            prs.say(pull, _unrevised_mark(job.revision), words.not_revised(job, revision))
    waiting = (job for job in jobs if job.place.id in notes and feedback.awaits(job, notes[job.place.id]))
    if pull.round and not any(waiting):
        pull.rounds += 0 if pull.round.resumed else 1
        pull.heard, pull.round = pull.heard + pull.round.sources, None
        prs.save()


def revised_mark(job: Job) -> str:
    return f"revised-{job.uid}"


def _unrevised_mark(revision: Revision) -> str:
    return f"unrevised-{revision.uid}"


def _has_begun(prs: PullRequests, pull: Pull, jobs: list[Job]) -> bool:
    notes = pull.round.notes if pull.round else {}
    return bool(pull.round and pull.round.resumed) or any(
        not feedback.awaits(job, notes[job.place.id]) or revisions.answer_to(prs.logbook, job)
        for job in jobs
        if job.place.id in notes
    )


def _resumed(prs: PullRequests, pull: Pull, jobs: list[Job]) -> Round | None:
    """The blocked revisions whose questions on the pull request have been answered there."""
    from ops.issues.questions import take_reply

    notes = {}
    for job in jobs:
        revision = revisions.answer_to(prs.logbook, job)
        if job.revision and revision and revision.outcome == "blocked":
            mark, decision = _unrevised_mark(job.revision), prs.current.waits().asked_by(job)
            asked = decision if mark in pull.said else None
            if asked and take_reply(prs.current.workspace, asked, prs.forge, pull.number, mark):
                notes[job.place.id] = job.revision.note
    return Round([], notes, resumed=True) if notes else None


def _wanted(prs: PullRequests, pull: Pull, seen: PullRequest, jobs: list[Job]) -> Round | None:
    forge, cap = prs.forge, prs.repo.review_rounds
    if not cap or all(map(prs.is_withdrawn, jobs)):
        return None
    reviews = feedback.requests(forge.reviews(pull.number), pull.heard, forge.may_write)
    runs = _failed_runs(prs, pull, seen, jobs)
    if not (reviews or runs):
        return None
    if pull.rounds >= cap:
        rounds = plural(pull.rounds, "round")
        prs.say(
            pull, f"capped-{cap}", f"This has had {rounds} of revision, the limit. A person has to go on."
        )
        pull.unanswered = (
            f"{pull.url} needs more changes, and has had {rounds}: all that `review_rounds` allows."
        )
        return None
    return feedback.round_for(jobs, reviews, runs, seen.head_commit, masked(_theirs(prs, pull, seen)))


def _failed_runs(prs: PullRequests, pull: Pull, seen: PullRequest, jobs: list[Job]) -> list[FailedRun]:
    """Only on our own push of the work as it is now, and not while the one under it is being revised."""
    pushed = pull.pushed
    if (
        not pushed
        or seen.head_commit != pushed.tip
        or feedback.ci_source(pushed.tip) in pull.heard
        or any(pushed.jobs.get(job.place.id, job.uid) != job.uid for job in jobs)
        or any(other.round for other in prs.records.open if other.head == seen.base)
    ):
        return []
    try:
        return [replace(run, log=masked(run.log)) for run in prs.forge.failed_runs(pushed.tip)]
    except ForgeError as error:
        if error.trouble not in ("refused", "missing"):
            raise
        pull.unanswered = f"The CI results of {pull.url} cannot be read. {error}"  # its reviews still count
        return []


def _theirs(prs: PullRequests, pull: Pull, seen: PullRequest) -> str:
    """What others have pushed, without what they merged in from the base."""
    if not pull.pushed or seen.head_commit == pull.pushed.commit:
        return ""
    objects, there = prs.branch.repository.objects, prs.remote.tip(pull.head)
    if not there or objects.missing(pull.pushed.commit, pull.pushed.onto):
        return ""
    base = objects.merge_base(there, prs.remote.base_commit)
    ours = (base and objects.merged(pull.pushed.commit, base)) or pull.pushed.commit
    return objects.patch(ours, there, _THEIRS_IN_PROMPT)


def _ask(prs: PullRequests, pull: Pull, jobs: list[Job], wanted: Round | None) -> None:
    if wanted == pull.round:
        return
    old, new = (each.notes if each else {} for each in (pull.round, wanted))
    waits, before = prs.current.waits(), pull.round
    try:
        with prs.logbook.together():
            for job in jobs:
                if job.place.id in old:
                    revisions.withdraw(prs.logbook, job, old[job.place.id])
                if wanted and job.place.id in new:
                    revisions.ask(prs.logbook, waits, job, new[job.place.id], wanted.said, wanted.name)
            pull.round = wanted
            prs.save()
    except NightError:
        pull.round = before
        raise
    if names := [job.key for job in jobs if job.place.id in new]:
        prs.log(f"{pull.url} needs changes, so this is to be revised: {', '.join(names)}.")
