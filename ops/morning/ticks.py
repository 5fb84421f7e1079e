"""Ticking the boxes of finished work, in the book and in plans. Only the mark in the box changes.

What is due is read afresh from the book and the logbook, so it does not matter who merged the work, or when.
"""

from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from graph import checklist
from graph import plan as plans
from ops.branches.night_branch import NightBranch
from ops.git.base_branch import Advance
from ops.git.objects import Entry
from ops.morning.choosing import is_note, with_needs
from ops.morning.recheck import Tell
from ops.recovery.current import Attended
from pm.agenda.history import free_key, latest_jobs
from pm.agenda.tasks import Task, item_key, tasks_of
from pm.book.draft import Draft
from pm.book.reader import read_book
from pm.book.writer import writing
from pm.errors import NightError
from pm.files import write_whole
from pm.job import Job
from pm.logbook import Logbook

_SAME_ORDER = 0.75  # how alike its words must still be; below this, somebody has reused the key


def tick_finished(attended: Attended, tell: Tell, chosen: list[Job] | None) -> list[str]:
    """Tick every box that is due, and return their keys. If jobs were `chosen`, other notes are not due."""
    logbook, file = attended.logbook, attended.workspace.orders
    tasks = _tasks(attended)
    jobs = latest_jobs(logbook, tasks, whole_book=False)
    if chosen is not None:
        taken = {job.id for job in chosen}
        jobs = {key: job for key, job in jobs.items() if job.id in taken or not is_note(job)}
    due = [task for task in tasks if task.id in jobs and _is_due(logbook, task, jobs[task.id], tell)]
    ticked = []
    for plan in dict.fromkeys(task.plan for task in due if task.plan):
        items = [task for task in due if task.plan == plan]
        try:
            ticked += _tick_plan(attended, plan, items)
        except (NightError, plans.PlanError) as error:
            tell(f"{plan} was not ticked; the next `night merge` tries again. {error}")
            due = [task for task in due if task not in items]
    finished = {task.id for task in due}
    unfinished = {task.order.key for task in tasks if task.state == "open" and task.id not in finished}
    worked = {task.order.key for task in tasks if task.id in finished or _was_worked(logbook, task)}
    closing = {task.order.key for task in tasks} & worked - unfinished
    # Read again, for its lines: a plan's commit takes a moment, and an editor may be open.
    with writing(attended.workspace) as write:
        orders = [o for o in read_book(attended.workspace).orders if o.key in closing and o.state == "open"]
        if orders:
            write(Draft("pm/ORDERS.md", _ticked(file.read_bytes(), [o.line for o in orders]).decode()))
    latest_jobs(logbook, _tasks(attended), whole_book=False)  # frees the keys now, before anyone reuses one
    for task in due:
        if task.order.key in closing:
            free_key(logbook, jobs[task.id])
    return ticked + [order.key for order in orders]


def _tasks(attended: Attended) -> list[Task]:
    """Without loops, and without orders that share a key: a job could be either's."""
    book = read_book(attended.workspace)
    uses = Counter(order.key.casefold() for order in book.orders)
    tasks, _ = tasks_of(attended.workspace, book)
    return [task for task in tasks if task.kind != "loop" and uses[task.order.key.casefold()] == 1]


def _is_due(logbook: Logbook, task: Task, job: Job, tell: Tell) -> bool:
    # A note stands or falls with the work that it needs.
    finished = job.landing == "merged" or all(map(is_note, with_needs(logbook, [job])))
    if not finished or job.retry or job.kind != task.kind:
        return False
    said = ((job.title, task.title), (job.definition, task.definition))
    if all(SequenceMatcher(None, then, now, autojunk=False).ratio() >= _SAME_ORDER for then, now in said):
        return True
    tell(f"{task.id} is left unticked: it no longer reads like the order that ran on {job.date}.")
    return False


def _was_worked(logbook: Logbook, task: Task) -> bool:
    """A plan item that is ticked already, after a night did it."""
    job = logbook.newest(Job, "key = ?", task.id) if task.plan and task.state == "done" else None
    return bool(job and job.accepted and job.landing in ("merged", None) and job.title == task.title)


def _tick_plan(attended: Attended, plan: Path, items: list[Task]) -> list[str]:
    """A committed plan is ticked in a commit: changes left in the checkout would be in a merge's way."""
    home = _committed_in(attended, plan.resolve())
    if not home:
        text = plan.read_bytes()
        write_whole(plan, _ticked(text, list(_lines(text, items).values())))
        return [task.id for task in items]
    branch, path = home
    repository, objects, base = branch.repository, branch.repository.objects, branch.base()
    mode, blob = objects.listing(base)[path]
    text = objects.read(blob)
    if lines := _lines(text, items):
        draft = objects.git_dir / "ticked"
        draft.write_bytes(_ticked(text, list(lines.values())))
        entry = Entry(path, blob, objects.git("hash-object", "-w", "--no-filters", draft), mode)
        message = f"Tick finished items in {path}\n\n{', '.join(lines)}\n"
        commit = objects.commit(objects.with_entries(base, [entry]), base, message, repository.author())
        Advance(repository, branch.base_name, commit).make()
    return list(lines)


def _committed_in(attended: Attended, file: Path) -> tuple[NightBranch, str] | None:
    """The repository whose base has `file`, with its path there; None too if the person has edited it."""
    around = [branch for branch in attended.branch if file.is_relative_to(branch.repo.path.resolve())]
    for branch in sorted(around, key=lambda branch: -len(branch.repo.path.resolve().parts))[:1]:
        path, git = file.relative_to(branch.repo.path.resolve()).as_posix(), branch.repository.git
        if git("ls-tree", branch.base(), "--", path) and not git("status", "--porcelain", "--", path):
            return branch, path
    return None


def _lines(text: bytes, items: list[Task]) -> dict[str, int]:
    """Where the open boxes of `items` are in this version of their plan."""
    leaves = [
        leaf for leaf in plans.parse(text.decode("utf-8-sig", "replace")).leaves if leaf.state == "open"
    ]
    return {
        task.id: leaf.line
        for task in items
        for leaf in leaves
        if (item_key(task.order.key, leaf.id), leaf.title) == (task.id, task.title)
    }


def _ticked(content: bytes, lines: list[int]) -> bytes:
    text = content.decode(errors="surrogateescape")
    for line in lines:
        text = checklist.tick(text, line)
    return text.encode(errors="surrogateescape")
