"""What the records add to a task before it is weighed: answers, workarounds, and a loop's memory."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date as Date
from datetime import timedelta

from pm import prompts
from pm.decisions.asked import Answers
from pm.job import Job, Trait
from pm.logbook import Logbook
from pm.loops.due import Standing
from pm.tasks import Task

_MOST_INHERITED = 3


def with_answers(task: Task, answers: Answers, earlier: Job | None) -> Task:
    """Its own, under a key that it had before a typo was mended too, and those to what it needs."""
    keys = dict.fromkeys([task.id, earlier.key if earlier else task.id])
    inherited = [answer for key in task.needs for answer in answers.to_last_work(key)][-_MOST_INHERITED:]
    own = [answer for key in keys for answer in answers.to(key)]
    return replace(task, answers=(*inherited, *own)) if inherited or own else task


def as_iteration(task: Task, standing: Standing, logbook: Logbook) -> Task:
    """With the budget that is left, and how long it has waited for its turn."""
    overdue = standing.overdue
    if (since := next(_nights_since_a_fruitless_turn(logbook, standing), None)) is not None:
        overdue = since - 1 if overdue is None else min(overdue, since - 1)  # or it would hog a slot
    return replace(task, iteration_usd=standing.budget_usd, overdue=overdue)


def with_memory(task: Task, standing: Standing, notes: str) -> Task:
    return replace(task, briefing=(*task.briefing, prompts.render("loop", standing=standing, notes=notes)))


def _nights_since_a_fruitless_turn(logbook: Logbook, standing: Standing) -> Iterator[int]:
    month_ago = (standing.tonight - timedelta(days=31)).isoformat()
    for job in reversed(logbook.skipped_since(standing.key, month_ago)):
        if job.has(Trait.HAD_ITS_TURN):
            yield (standing.tonight - Date.fromisoformat(job.date)).days
