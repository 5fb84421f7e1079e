"""What earlier nights mean for a task that is still open in the book."""

import re
from difflib import SequenceMatcher

from pm.agenda.tasks import Task
from pm.decisions.asked import retire
from pm.job import Job
from pm.logbook import Logbook


def latest_jobs(logbook: Logbook, tasks: list[Task], *, whole_book: bool) -> dict[str, Job]:
    """The latest job of each open task. Once an order is ticked or gone, its key is free for a new one.

    Nothing is forgotten unless `whole_book` says that `tasks` is all of it: a broken file is not empty.
    """
    live = {job.key: job for job in logbook.select(Job, "live = 1")}
    keys = {task.id for task in tasks}
    left = [job for job in live.values() if job.key not in keys]
    for task in tasks:
        if task.id not in live and (job := next((job for job in left if _retyped(job, task)), None)):
            left.remove(job)
            live[task.id] = job
    unread = {task.order.key for task in tasks if task.fault and task.kind != "item"}
    if not any(task.loop for task in tasks):  # LOOPS.md may be the broken one
        unread |= {job.parent for job in left if job.kind == "loop"}
    closed = [live[task.id] for task in tasks if task.state != "open" and task.id in live]
    for job in closed + [job for job in left if whole_book and job.parent not in unread]:
        free_key(logbook, job)
    return {task.id: live[task.id] for task in tasks if task.state == "open" and task.id in live}


def free_key(logbook: Logbook, job: Job) -> None:
    """Close the job's order, so that neither it nor its answers speak for a new one with the same key."""
    # In place, because a night may be writing the rest of this record.
    logbook.query("UPDATE jobs SET body = json_remove(body, '$.live') WHERE id = ?", job.id)
    if job.kind != "loop":
        retire(logbook, job.key)


def standing(task: Task, job: Job | None) -> tuple[str, str] | None:
    """The reason and its explanation, if `job` keeps `task` from running again."""
    if not job or job.retry or job.outcome in ("interrupted", "skipped"):
        return None
    if job.outcome == "running":
        return "running", "It is running now."
    if task.kind == "loop":  # its cadence decides
        return None
    if job.accepted and job.landing != "dropped":
        where = {"pending": f" and waits on {job.branch}", "merged": " and is merged"}.get(
            job.landing or "", ""
        )
        named = f" as {job.key}" if job.key != task.id else ""
        return (
            "finished",
            f"It was finished{named} on {job.date}{where}. It does not run again while unticked.",
        )
    own = (answer for answer in task.answers if answer.asked.key not in task.needs)
    if job.fingerprint != task.fingerprint or (not job.accepted and any(a.reopens(job.asked) for a in own)):
        return None
    again = f"It waits for an edit, {'an answer, ' * (job.outcome == 'blocked')}or `night retry {job.key}`."
    if job.accepted:
        return "dropped", f"Its work of {job.date} was dropped. {again}"
    fate = "was blocked" if job.outcome == "blocked" else f"failed ({job.reason})"
    return job.outcome, f"It {fate} on {job.date}. {again}"


def _retyped(job: Job, task: Task) -> bool:
    """An order with no id is keyed by its title, so mending a typo there must not make it a new order."""

    def near(one: str, other: str) -> bool:
        same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
        return same_numbers and SequenceMatcher(None, one.casefold(), other.casefold()).ratio() >= 0.9

    same_work = job.kind == task.kind != "loop" and job.definition == task.definition
    return same_work and job.title != task.title and near(job.key, task.id) and near(job.title, task.title)
