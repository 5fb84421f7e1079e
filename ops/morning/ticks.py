"""Ticking the boxes of finished work, in the book and in plans. Only the mark changes.

What is due is read afresh from the book and the logbook, so it does not matter who merged the work, or when.
"""

import textwrap
from collections import Counter
from pathlib import Path

from graph import checklist, ticking
from graph import plan as plans
from ops.branches.night_branch import NightBranch
from ops.git.base_branch import Advance
from ops.git.objects import ChangedPath
from ops.job.recheck import Tell
from ops.recovery.current import Current
from pm.book.draft import Draft, writing
from pm.book.reader import read_book
from pm.choosing import with_needs
from pm.errors import NightError
from pm.files import write_whole
from pm.history import is_alike, latest_jobs, reconcile_with_book
from pm.job import Job
from pm.logbook import Logbook
from pm.tasks import Task, item_key, tasks_of
from pm.text import one_line


def tick_finished(current: Current, tell: Tell, chosen: list[Job] | None) -> list[str]:
    """Tick every box that is due, and return their keys. If jobs were `chosen`, other notes are not due."""
    logbook, file = current.logbook, current.workspace.orders
    tasks = _tasks(current)
    jobs = latest_jobs(logbook, tasks)
    if chosen is not None:
        taken = {job.id for job in chosen}
        jobs = {key: job for key, job in jobs.items() if job.id in taken or not job.is_note}
    worked_on = (task for task in tasks if task.state == "open" and task.id in jobs)
    due = [task for task in worked_on if _is_due(logbook, task, jobs[task.id], tell)]
    ticked = []
    for plan, tag in dict.fromkeys((task.plan, task.tag) for task in due if task.plan):
        items = [task for task in due if (task.plan, task.tag) == (plan, tag)]
        try:
            ticked += _tick_plan(current, plan, items)
        except (NightError, plans.PlanError) as error:
            tell(f"{plan} was not ticked; the next `night merge` tries again. {error}")
            due = [task for task in due if task not in items]
    finished = {task.id for task in due}
    unfinished = {t.order.key for t in tasks if t.hold or (t.state == "open" and t.id not in finished)}
    worked = {task.order.key for task in tasks if task.id in finished or _was_worked(logbook, task)}
    closing = {task.order.key for task in tasks} & worked - unfinished
    # Read again, for its lines: a plan's commit takes a moment, and an editor may be open.
    with writing(current.workspace) as write:
        orders = [o for o in read_book(current.workspace).orders if o.key in closing and o.state == "open"]
        if orders:
            write(
                Draft("pm/ORDERS.md", checklist.tick(file.read_bytes().decode(), *(o.line for o in orders)))
            )
    now = tasks_of(current.workspace, read_book(current.workspace), logbook)[0]
    reconcile_with_book(logbook, now)  # frees the keys now, before anyone reuses one
    return ticked + [order.key for order in orders]


def _tasks(current: Current) -> list[Task]:
    """Without loops, and without orders that share a key: a job could be either's."""
    book = read_book(current.workspace)
    uses = Counter(order.key.casefold() for order in book.orders)
    tasks, _ = tasks_of(current.workspace, book, current.logbook)
    return [task for task in tasks if task.kind != "loop" and uses[task.order.key.casefold()] == 1]


def _is_due(logbook: Logbook, task: Task, job: Job, tell: Tell) -> bool:
    # A note stands or falls with the work that it needs.
    finished = job.landing == "merged" or all(each.is_note for each in with_needs(logbook, [job]))
    if not finished or job.retry or job.awaits_revision or job.kind != task.kind:
        return False
    if is_alike(job.title, task.title) and is_alike(job.definition, task.definition):
        return True
    tell(f"{task.id} is left unticked: it no longer reads like the order that ran on {job.date}.")
    return False


def _was_worked(logbook: Logbook, task: Task) -> bool:
    """A plan item that is ticked already, after a night did it."""
    job = logbook.last_started(task.id) if task.plan and task.state == "done" else None
    return bool(job and job.accepted and job.landing in ("merged", None) and job.title == task.title)


def _tick_plan(current: Current, plan: Path, items: list[Task]) -> list[str]:
    """A committed plan is ticked in a commit: changes left in the checkout would be in a merge's way."""
    home = _committed_in(current, plan.resolve())
    if not home:
        write_whole(plan, _ticked_plan(plan.read_bytes(), items)[0])
        return [task.id for task in items]
    branch, path = home
    repository, objects, base = branch.repository, branch.repository.objects, branch.base()
    mode, blob = objects.listing(base)[path]
    text, keys = _ticked_plan(objects.read(blob), items)
    if keys:
        entry = ChangedPath(path, blob, objects.store(text), mode)
        message = branch.messages.own(
            f"Tick finished items in {one_line(plan.name, 60)}", textwrap.fill(", ".join(keys), 72)
        )
        commit = objects.commit(objects.with_entries(base, [entry]), base, message, repository.author())
        Advance(repository, branch.base_name, branch.messages.sealed(commit, base)).make()
    return keys


def _committed_in(current: Current, file: Path) -> tuple[NightBranch, str] | None:
    """The repository whose base has `file`, with its path there; None too if the person has edited it."""
    around = [branch for branch in current.branches if file.is_relative_to(branch.repo.path.resolve())]
    for branch in sorted(around, key=lambda branch: -len(branch.repo.path.resolve().parts))[:1]:
        path, git = file.relative_to(branch.repo.path.resolve()).as_posix(), branch.repository.git
        if git("ls-tree", branch.base(), "--", path) and not git("status", "--porcelain", "--", path):
            return branch, path
    return None


def _ticked_plan(content: bytes, items: list[Task]) -> tuple[bytes, list[str]]:
    """This version of their plan with `items` ticked, and those of them that were open in it."""
    text = content.decode(errors="surrogateescape")
    plan = plans.parse(text, by_box=items[0].by_box, tag=items[0].tag)
    leaves = [leaf for leaf in plan.leaves if leaf.state == "open"]
    found = {
        task.id: leaf.entry
        for task in items
        for leaf in leaves
        if (item_key(task.order.key, leaf.id), leaf.title) == (task.id, task.title)
    }
    entries = ticking.with_finished_parents(plan, list(found.values()))
    return ticking.ticked(text, entries).encode(errors="surrogateescape"), list(found)
