"""What a job waits for, and the commands that would settle it. Every view and the poller ask here."""

from enum import Enum, auto
from functools import cached_property

from pm import choosing
from pm.book.schema import Book
from pm.decisions.asked import Answers
from pm.decisions.page import Decision
from pm.history import is_alike, latest_jobs
from pm.job import STARTED, UNDONE_OR_LOST, UNMERGED, Job, Reason, Trait, Why
from pm.logbook import Logbook
from pm.quota.candidates import candidates
from pm.status import latest_date
from pm.tasks import Task
from pm.text import night_command


class Wait(Enum):
    NOTHING = auto()  # its order is closed, or a later job speaks for it
    RUNNING = auto()
    NIGHT = auto()  # a later run takes its order up
    MENDING = auto()  # it was skipped for a fault that is still there
    MERGE = auto()
    REVISION = auto()  # a night is to revise it, or unmerged work that it needs
    TICK = auto()  # it is merged, or has no diff, and its box is still open
    CHOICE = auto()  # its work is undone or lost, and the person has to say what becomes of it
    RETRY = auto()  # it failed or is blocked; an edit or an answer does as well
    SET_ASIDE = auto()  # dropped, or its question parked: it does not run, and nobody is asked


class Waits:
    def __init__(self, book: Book, logbook: Logbook, tasks: list[Task], answers: Answers) -> None:
        self._book = book
        self._logbook = logbook
        self._answers = answers
        self._tasks = {task.id: task for task in tasks}
        self.latest = latest_jobs(logbook, tasks)
        self._task_of = {job.id: self._tasks[key] for key, job in self.latest.items()}

    def of(self, job: Job) -> Wait:
        if job.outcome == "running":
            return Wait.RUNNING
        if self.to_revise and self._waits_for_a_revision(job):
            return Wait.REVISION
        if job.landing in UNMERGED:
            return Wait.MERGE if job.landing == "pending" else Wait.CHOICE
        task = self._task_of.get(job.id) if job.outcome in STARTED else self._tasks.get(job.key)
        if not ((task and task.is_live) or (self._book.unknown and (job.live or job.outcome == "skipped"))):
            return Wait.NOTHING
        edited = task and task.is_edited_since(job)
        if job.outcome == "skipped":
            mended = edited or self._paid_for(job, task)
            return Wait.MENDING if job.has(Trait.NEEDS_MENDING) and not mended else Wait.NIGHT
        if job.retry or job.outcome in ("queued", "interrupted") or self._is_a_loops_past(job):
            return Wait.NIGHT
        if job.is_tried_again and not job.landing:
            return Wait.NIGHT
        if job.landing == "dropped":
            return Wait.NIGHT if task and task.is_reworded_since(job) else Wait.SET_ASIDE
        if job.accepted:
            return Wait.TICK
        if edited or self.has_news(job):
            return Wait.NIGHT
        parked = self._answers.awaited_by(job.key, "parked") if job.outcome == "blocked" else None
        return Wait.SET_ASIDE if parked and not self.question(job) else Wait.RETRY

    def has_news(self, job: Job) -> bool:
        """Whether the person has given an answer that it has not heard."""
        task = self._task_of.get(job.id)
        keys = {job.key, task.id if task else job.key}
        return any(answer.reopens(job.asked) for key in keys for answer in self._answers.to(key))

    def open_task(self, job: Job) -> Task | None:
        """The open order that it is the latest word on, or the loop that it is an unmerged iteration of."""
        task = self._task_of.get(job.id)
        if not task and job.kind == "loop" and job.landing == "pending":
            task = next((each for each in self._tasks.values() if each.loop and each.id == job.key), None)
        return task if task and task.state == "open" and (task.fault or task.order.repo == job.repo) else None

    @cached_property
    def to_revise(self) -> list[tuple[Task, Job]]:
        """Oldest first. A revision whose order is closed does not run, and holds up nothing."""
        asked = (job for job in self.open_jobs if job.awaits_revision)
        return [(task, job) for job in asked if (task := self.open_task(job))]

    def _waits_for_a_revision(self, job: Job) -> bool:
        involved = self.brought_with(job) if job.landing == "pending" else [job]
        return any(each.id == asked.id for each in involved for _, asked in self.to_revise)

    def question(self, job: Job) -> Decision | None:
        """The open decision that blocks it."""
        return self._answers.awaited_by(job.key) if job.outcome == "blocked" else None

    def asked_by(self, job: Job) -> Decision | None:
        """The open decision that blocks it, or that it or its last revision has raised."""
        sources = (job.uid, job.revision.uid) if job.revision else (job.uid,)
        return self._answers.raised_by(job.key, sources) or self.question(job)

    def why_not(self, task: Task) -> Why | None:
        """Why its last job keeps `task` from running again, if it does."""
        job = self.latest.get(task.id)
        wait = self.of(job) if job else Wait.NIGHT
        if wait == Wait.RUNNING:
            return Reason.RUNNING, "It is running now."
        if task.loop:  # its cadence decides
            return None
        if not job or wait in (Wait.NIGHT, Wait.NOTHING):
            # After a renumbering, another task's unmerged job may have its key.
            unmerged = (each for each in self.open_jobs if each.key == task.id and each.landing in UNMERGED)
            holder = next((each for each in unmerged if self._task_of.get(each.id, task).id != task.id), None)
            return _key_in_use(holder) if holder else None
        if wait == Wait.CHOICE:
            return Reason(job.landing or ""), f"{what_happened(job)} `night morning` asks what to do."
        if wait == Wait.REVISION:
            wait = Wait.MERGE
        if wait == Wait.MERGE and not is_alike(job.title, task.title):
            return _key_in_use(job)
        if wait in (Wait.MERGE, Wait.TICK):
            merged = " and is merged" if job.landing else ""
            where = f" and waits on {job.branch}" if wait == Wait.MERGE else merged
            named = f" as {job.key}" if job.key != task.id else ""
            finished = f"It was finished{named} on {job.date}{where}."
            from_label = any(each.order.key == task.id for each in self._book.issues)
            until = "its issue is open" if from_label else "unticked"
            return Reason.FINISHED, f"{finished} It does not run again while {until}."
        retry = f"`{self.command('retry', job)}`"
        if job.landing and job.accepted:
            return Reason.DROPPED, f"Its work of {job.date} was dropped. It waits for an edit, or {retry}."
        if job.outcome == "blocked":
            answer = "" if job.landing else "an answer, "
            return Reason.BLOCKED, f"It was blocked on {job.date}. It waits for an edit, {answer}or {retry}."
        return Reason.FAILED, f"It {job.state} on {job.date}. It waits for an edit, or {retry}."

    @cached_property
    def open_jobs(self) -> list[Job]:
        return self._logbook.open_jobs()

    def for_the_person(self) -> list[Job]:
        """Unmerged work, notes not yet ticked, refusals, and interrupted work that they may take over."""
        return [job for job in self.open_jobs if self.actions(job)]

    def actions(self, job: Job) -> list[str]:
        """The verbs whose `command` would settle it."""
        wait = self.of(job)
        if wait == Wait.MERGE or (wait == Wait.TICK and job.is_note):
            held = self.lacks(job) or any(each.clashes for each in self.brought_with(job))
            return ["drop"] if held else ["merge", "drop"]
        interrupted = wait == Wait.NIGHT and job.outcome == "interrupted" and not job.retry
        if wait not in (Wait.CHOICE, Wait.RETRY) and not interrupted:
            return []
        with_a_diff = [each for each in self.brought_with(job) if not each.is_note]
        # Dropped work is not tried against the branch, and its key may name a later job by now.
        needs_dropped = any(each.landing == "dropped" for each in with_a_diff)
        offered = {
            "accept": not needs_dropped and all(each.commit and not each.clashes for each in with_a_diff),
            "retry": self.can_run_again(job),
            "drop": not interrupted,
            "open": True,
        }
        return [verb for verb, possible in offered.items() if possible]

    def lacks(self, job: Job) -> Job | None:
        """Undone or lost work that it rests on, as through a note or another repository."""
        missing = {each.id for each in self.open_jobs if each.landing in UNDONE_OR_LOST}
        under_it = self.brought_with(job) if missing else []
        return next((each for each in under_it if each.id in missing), None)

    def can_run_again(self, job: Job) -> bool:
        """Being live is not enough: unmerged work stays so although its order is closed."""
        task = self._task_of.get(job.id)
        return job.live and (task.state == "open" if task else self._book.unknown)

    def command(self, verb: str, *jobs: Job) -> str:
        return night_command(verb, *self.named(verb, *jobs))

    def named(self, verb: str, *jobs: Job) -> list[str]:
        """With the other jobs that must be named for the command to succeed."""
        named = {job.id: job for job in jobs}
        if verb == "drop":
            named |= {other.id: other for other in self.open_jobs if self._leaves_with(other, jobs)}
        elif verb in ("merge", "accept"):
            brought = [other for job in jobs for other in self.brought_with(job)]
            uids = {uid for job in brought for uid in job.builds_on}  # a merge finds the `Needs` by itself
            under_its_lines = [job for job in brought if job.uid in uids]
            off_the_branch = [job for job in brought if job.landing != "pending" and not job.is_note]
            named |= {job.id: job for job in (under_its_lines if verb == "merge" else off_the_branch)}
        return list(dict.fromkeys(map(self.name, choosing.oldest_first(named.values()))))

    def name(self, job: Job) -> str:
        """What a command calls it. A loop's id alone would mean all its unmerged iterations."""
        date = job.place.date
        shared = any(other.key == job.key and other.place.date != date for other in self.open_jobs)
        return f"{job.key}@{date}" if shared else job.key

    def brought_with(self, job: Job) -> list[Job]:
        """It, and the unmerged work that it needs or whose lines it builds on."""
        found, before = [job], 0
        while len(found) > before:
            before, uids = len(found), {uid for each in found for uid in each.builds_on}
            found = choosing.with_needs(self._logbook, found + [j for j in self.open_jobs if j.uid in uids])
            # What is on the branch stands without dropped work: the person may have done that themselves.
            found = [each for each in found if (job.landing, each.landing) != ("pending", "dropped")]
        return found

    def dropped_with(self, *jobs: Job) -> list[Job]:
        """They, and the unmerged work that needs them or builds on their lines."""
        on_top = [other for other in self.open_jobs if self._leaves_with(other, jobs)]
        return choosing.with_dependents(self._logbook, [*jobs, *on_top])

    def _leaves_with(self, other: Job, jobs: tuple[Job, ...]) -> bool:
        """A drop finds what `Needs` the jobs by itself, but not what builds on their lines."""
        under_it = self.brought_with(other) if other.landing == "pending" and other.builds_on else []
        return any(each.id == job.id for each in under_it for job in jobs)

    def _is_a_loops_past(self, job: Job) -> bool:
        """A loop's next iteration runs anyway, so a failed one is reported for one night only."""
        if job.kind != "loop" or (job.outcome == "blocked" and not job.landing):
            return False
        return job.outcome != "failed" or bool(job.landing) or job.date != latest_date(self._logbook)

    def _paid_for(self, job: Job, task: Task | None) -> bool:
        """Whether it was skipped for want of an account, and the charter has one by now."""
        charter = self._book.charter
        if job.reason != Reason.ACCOUNT or not task:
            return False
        agents = [task.agent(charter), charter.judge_agent if task.order.review else None]
        return all(candidates(charter, agent, task) for agent in agents if agent)


def _key_in_use(job: Job) -> Why:
    other = f"Other work with its key waits on {job.branch}."
    return Reason.FINISHED, f"{other} It runs once that is merged or dropped."


def what_happened(job: Job) -> str:
    """To work that is undone or lost, or whose commit is gone."""
    if job.gone:
        return f"Its commit {job.gone[:12]} of {job.date} is gone from {job.repo}."
    if job.landing == "lost":
        return f"Its branch {job.branch} is gone from {job.repo}."
    if job.merged_in:
        return f"It was merged, but the base of {job.repo} no longer has it. {job.took_along}".strip()
    return "It builds on work whose merge was undone, so it is off the night branch."
