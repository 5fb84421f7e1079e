"""Which earlier job belongs to which task of the book. Keys get mistyped and reused, so words count too."""

import re
from collections import Counter
from difflib import SequenceMatcher

from pm.job import UNFINISHED, UNMERGED, Job
from pm.logbook import Logbook
from pm.tasks import Task

_SAME_ORDER = 0.75  # how alike its words must still be; below this, somebody has reused the key


def latest_jobs(logbook: Logbook, tasks: list[Task]) -> dict[str, Job]:
    """The latest job of each task that has one, by the task's id."""
    jobs = {job.uid: job for job in logbook.open_jobs()}
    by_key: dict[str, list[Job]] = {}
    for job in jobs.values():
        by_key.setdefault(job.key, []).insert(0, job)
    found: dict[str, Job] = {}
    ids = {task.id for task in tasks}
    every = list(reversed(jobs.values()))
    orphans = [job for job in every if job.key not in ids]
    # Each rule with the jobs that it looks among; None for those under the task's own key.
    rules = ((_unchanged, None), (_retyped, every), (_keeps_its_key, None), (_retyped_and_edited, orphans))
    for belongs, others in rules:
        for task in (task for task in tasks if task.id not in found):
            among = by_key.get(task.id, []) if others is None else others
            if match := next((job for job in among if job.uid in jobs and belongs(job, task)), None):
                found[task.id] = jobs.pop(match.uid)
    for task in (task for task in tasks if task.state == "open" and task.id not in found):
        if (last := logbook.last_started(task.id)) and last.absent and _is_back(last, task):
            found[task.id] = last
    return found


def reconcile_with_book(logbook: Logbook, tasks: list[Task]) -> None:
    """Note which jobs still speak for an open order. A tick frees a key, once its work is merged."""
    latest = latest_jobs(logbook, tasks)
    task_of = {latest[task.id].id: task for task in tasks if task.id in latest}
    for job in {job.id: job for job in (*logbook.open_jobs(), *latest.values())}.values():
        before, task = (job.live, job.absent, job.wording), task_of.get(job.id)
        if task and (task.state == "open" or job.landing in UNMERGED):
            job.hold_key()
            if job.landing != "dropped" or (not job.wording and job.definition == task.definition):
                job.wording = task.wording
        elif task and task.kind == "order":
            _free(logbook, job)
        elif not job.live or job.landing not in UNMERGED:
            job.release_key(may_come_back=True)  # a plan's ticks come and go with the branch checked out
        if before != (job.live, job.absent, job.wording):
            logbook.save(job)
    for task in tasks:
        ticked_plan = task.kind == "order" and task.order.plan and task.state != "open"
        reused = task.state == "open" and not task.fault and task.id not in latest
        absent = logbook.ended_items(task.id, absent=True) if ticked_plan else []
        if reused and (last := logbook.last_started(task.id)) and last.absent:
            absent.append(last)
        for job in absent:
            _free(logbook, job)
            logbook.save(job)


def is_alike(then: str, now: str) -> bool:
    return SequenceMatcher(None, then, now, autojunk=False).ratio() >= _SAME_ORDER


def _free(logbook: Logbook, job: Job) -> None:
    job.release_key()
    logbook.retire_decisions(job.key)


def _unchanged(job: Job, task: Task) -> bool:
    same_issue = job.kind == task.kind == "order" and job.issue and job.issue == task.order.issue
    return job.title == task.title or job.kind == task.kind == "loop" or bool(same_issue)


def _is_back(job: Job, task: Task) -> bool:
    """Only as it was: the next order under a deleted one's key often reads much like it."""
    same_issue = task.kind == "order" and job.issue and job.issue == task.order.issue
    as_it_ran = (job.title, job.definition) == (task.title, task.definition)
    same_title = is_alike(job.title, task.title) if task.kind == "order" else job.title == task.title
    as_last_seen = same_title and job.wording == task.wording
    return job.kind == task.kind and bool(task.loop or same_issue or as_it_ran or as_last_seen)


def _is_finished(job: Job) -> bool:
    return job.accepted and job.landing != "dropped"


def _keeps_its_key(job: Job, task: Task) -> bool:
    """Unless the key now stands for other work, and the job's own needs it no more."""
    retitled = job.live and not _is_finished(job) and job.definition == task.definition
    unmerged = job.landing in UNMERGED or (job.live and job.outcome in UNFINISHED)
    return unmerged or retitled or is_alike(job.title, task.title)


def _retyped(job: Job, task: Task) -> bool:
    """The same order under another key: its id is mistyped, or it has none and its title was mended."""

    def near(one: str, other: str) -> bool:
        same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
        return same_numbers and SequenceMatcher(None, one.casefold(), other.casefold()).ratio() >= 0.9

    if task.state != "open" or task.loop or (job.kind, job.repo) != (task.kind, task.order.repo):
        return False
    if (job.title, job.wording) == (task.title, task.wording):  # as last seen, with any edit since it ran
        return True
    if job.definition != task.definition:
        return False
    if job.title == task.title:
        return job.parent == task.order.key or job.wording in ("", task.wording)
    after_a_spoilt_id = task.title.partition(" ")[2]
    return job.title == after_a_spoilt_id or (near(job.key, task.id) and near(job.title, task.title))


def _retyped_and_edited(job: Job, task: Task) -> bool:
    """The same title, under a mistyped id. Only for work that must not be done twice."""
    if task.state != "open" or not (job.kind == task.kind == "order" and _is_finished(job)):
        return False
    return (job.repo, job.title) == (task.order.repo, task.title) and _is_a_typo(job.key, task.id)


def _is_a_typo(one: str, other: str) -> bool:
    """Before the same number, one letter is wrong, missing or out of place."""
    same_number = re.sub(r"^\D*", "", one) == re.sub(r"^\D*", "", other)
    had, has = Counter(one), Counter(other)
    return same_number and (had - has).total() <= 1 and (has - had).total() <= 1
