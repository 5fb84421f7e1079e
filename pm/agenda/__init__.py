"""What a night would run, and the reason for everything that it would not."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import date as Date
from datetime import timedelta

from graph import analysis
from graph.problems import did_you_mean
from pm import money, prompts, revisions, workarounds
from pm.agenda.choice import Room, by_rank, candidates_among, short_ones_last
from pm.book.schema import Book, Charter, Lane, Problem
from pm.decisions.asked import Answers
from pm.decisions.page import read_page
from pm.history import is_alike
from pm.job import OFF_THE_BRANCH, STARTED, UNDONE_OR_LOST, UNMERGED, Job, Reason, Trait, Why
from pm.ledger import count_ledger
from pm.logbook import Logbook
from pm.loops.due import LoopRecords, Standing, resting
from pm.loops.inputs import input_of
from pm.planner.record import recorded
from pm.planner.rules import Pick, ranked, weigh
from pm.tasks import Skip, Task, problem_at
from pm.waiting import Waits
from pm.workspace import Workspace

Obstacle = Callable[[Task, Job | None], Why | None]
"""What only git or an agent's CLI can tell: why a task, with its unfinished job if any, cannot run."""
_MOST_INHERITED = 3


@dataclass
class Agenda:
    date: str
    tasks: list[Task] = field(default_factory=list)  # each after all that it waits for
    skipped: list[Skip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    earlier: dict[str, Job] = field(default_factory=dict)  # the latest job of each task
    revisions: dict[str, Job] = field(default_factory=dict)  # those that a night has begun already
    loops: dict[str, Standing] = field(default_factory=dict)
    picks: list[Pick] = field(default_factory=list)  # best first; empty unless the planner had to choose

    def unfinished(self, task: Task) -> Job | None:
        """The interrupted job that `task` would go on with."""
        job = (self.revisions if task.revises else self.earlier).get(task.id)
        goes_on = job and job.outcome == "interrupted" and not job.retry and job.repo == task.order.repo
        return job if job and goes_on and job.given == task.input.names else None

    def goes_on_with(self, task: Task, job: Job) -> None:
        (self.revisions if task.revises else self.earlier)[task.id] = job

    def wanted_usd(self, task: Task, charter: Charter, logbook: Logbook) -> float:
        """Its unspent budget, clamped to the night's cap."""
        spent = money.spent_on(logbook, job.uid) if (job := self.unfinished(task)) else 0
        return max(0, min(task.budget(charter) - spent, charter.cost_cap_per_night_usd))


def draw_up(
    workspace: Workspace,
    book: Book,
    logbook: Logbook,
    listed: tuple[list[Task], list[Problem]],
    date: str,
    lanes: Collection[Lane],
    obstacle: Obstacle = lambda task, job: None,
) -> Agenda:
    """`listed` is what `tasks_of` makes of the book."""
    if book.unreadable:
        return Agenda(date, problems=list(book.problems))
    charter, page = book.charter, read_page(workspace)
    tasks, problems = listed
    answers = Answers(logbook, page.decisions)
    records = LoopRecords(workspace, logbook, charter, answers)
    waits = Waits(book, logbook, tasks, answers)
    of_the_ledger = count_ledger(workspace, logbook, charter, date)
    agenda = Agenda(
        date,
        problems=[*book.problems, *problems, *page.problems, *of_the_ledger],
        earlier=waits.latest,
        loops={task.id: records.standing(task.loop, date) for task in tasks if task.loop},
    )
    met, dropped = _settled(logbook, charter, tasks, waits)
    faults = _edge_faults(tasks, met | dropped.keys())
    candidates = []
    to_revise = {task.id: job for task, job in reversed(waits.to_revise)}  # of a loop, the oldest
    agenda.revisions = {
        k: job for k, first in to_revise.items() if (job := revisions.answer_to(logbook, first))
    }
    for each in (task for task in tasks if task.state == "open"):
        task, loop = with_answers(each, answers, agenda.earlier.get(each.id)), agenda.loops.get(each.id)
        if first := to_revise.get(task.id):
            usd = loop.budget_usd if loop else None
            task = replace(task, revises=first, iteration_usd=usd, input=input_of(logbook, first))
        rests = (loop.out_of_money if first else resting(book, loop)) if loop else None
        if (fault := faults.get(task.id)) and not rests:
            agenda.problems.append(problem_at(workspace, task.order.file, task.order.line, fault))
        why = (
            (_under_way(agenda.revisions.get(task.id)) if first else waits.why_not(task))
            or rests
            or ((Reason.BOOK, cause) if (cause := task.fault or fault) else None)
            or (None if task.order.lane in lanes else (Reason.LANE, f"It is for the {task.order.lane} lane."))
            or _allowed_nothing(task, charter)
            or obstacle(task, agenda.unfinished(task))
        )
        if why:
            agenda.skipped.append(Skip(task, *why))
        else:
            candidates.append(as_iteration(task, loop, logbook) if loop and not first else task)
    tonight = logbook.find(Job, date=date, outcome=STARTED)
    room = Room(met, dropped, {job.parent for job in tonight}, charter.night_orders_per_night)
    _choose(agenda, candidates, room, charter, logbook, answers)
    _gate_last_items(agenda, [task for task in tasks if task.state == "open" and task.id not in met])
    _brief(agenda, workspace, records, waits)
    agenda.problems = list(dict.fromkeys(agenda.problems))
    return agenda


def _under_way(revision: Job | None) -> Why | None:
    running = revision and revision.outcome == "running"
    return (Reason.RUNNING, "It is being revised now.") if running else None


def _brief(agenda: Agenda, workspace: Workspace, records: LoopRecords, waits: Waits) -> None:
    noted = {repo: tuple(workarounds.read(workspace, repo)) for repo in {t.order.repo for t in agenda.tasks}}
    for index, task in enumerate(agenda.tasks):
        briefing = []
        if first := task.revises:
            on_the_branch = (job for job in waits.open_jobs if job.landing == first.landing == "pending")
            later = [job for job in on_the_branch if job.repo == first.repo and job.place.id > first.place.id]
            briefing.append(prompts.render("revision", first=first, later=later))
        elif task.loop:
            notes = records.notes(task.loop)
            briefing.append(prompts.render("loop", standing=agenda.loops[task.id], notes=notes))
        agenda.tasks[index] = replace(task, briefing=tuple(briefing), workarounds=noted[task.order.repo])


def _settled(
    logbook: Logbook, charter: Charter, tasks: list[Task], waits: Waits
) -> tuple[set[str], dict[str, str]]:
    """The keys that are done, and those whose work is off the branch. An order may have left the book."""
    by_id, repos = {task.id: task for task in tasks}, {repo.name for repo in charter.repos}
    named = {key for task in tasks if task.state == "open" for key in analysis.prerequisites(task)}
    met, dropped = set(), {task.id: analysis.fate(task.hold) for task in tasks if task.state == "dropped"}
    for key in (named | waits.latest.keys()) - dropped.keys():
        state = by_id[key].state if key in by_id else "absent"
        job = waits.latest.get(key) if state == "open" else logbook.last_accepted(key)
        if state == "done" and by_id[key].order.plan and by_id[key].kind == "order":
            job = _deciding_item(logbook, by_id[key])
        if state == "done" and not (job and (job.merged_in or job.landing in UNMERGED)):
            met.add(key)  # the tick is the person's own word, and not that of a merge
        elif not job or not job.accepted or (job.retry and state == "open"):
            continue
        elif job.landing in OFF_THE_BRANCH:
            dropped[key] = job.landing
        elif job.landing != "merged" and (lack := waits.lacks(job)):
            dropped[key] = f"built on the {lack.landing} {lack.key}"
        elif job.landing == "pending" and job.repo not in repos:
            dropped[key] = f"left unmerged in {job.repo}, which the charter no longer has"
        elif state != "open" or job.kind == "loop" or is_alike(job.title, by_id[key].title):
            met.add(key)
    return met, dropped


def _deciding_item(logbook: Logbook, plan: Task) -> Job | None:
    """Whose fate is a ticked plan's: an item that is undone or lost, else the last that was ever merged."""
    items = [job for job in logbook.ended_items(plan.id) if job.parent == plan.id]
    if missing := [job for job in items if job.landing in UNDONE_OR_LOST]:
        return missing[0]
    # By its title too, since an earlier plan may have had the key.
    once_merged = [job for job in items if job.merged_in and plan.title in job.asked]
    return once_merged[-1] if once_merged else None


def _edge_faults(tasks: list[Task], settled: set[str]) -> dict[str, str]:
    known = {task.id for task in tasks} | settled
    faults = {}
    for task in tasks:
        for key in set(analysis.prerequisites(task)) - known:
            nearest = did_you_mean(key, known - {task.id})
            faults[task.id] = f"{task.order.key} waits for {key}, which is not in the book.{nearest}"
    waiting = [task for task in tasks if task.state == "open" and task.id not in settled]
    while cycles := analysis.cycles([task for task in waiting if task.id not in faults]):
        for cycle in cycles:
            ring = " → ".join([*cycle, cycle[0]])
            faults |= dict.fromkeys(cycle, f"{ring} wait for each other. Remove an edge.")
    return faults


def _allowed_nothing(task: Task, charter: Charter) -> Why | None:
    return None if task.budget(charter) else (Reason.ZERO, "Its `budget` is 0, which allows nothing.")


def _choose(
    agenda: Agenda, tasks: list[Task], room: Room, charter: Charter, logbook: Logbook, answers: Answers
) -> None:
    """Revisions, orders as the book has them, then loops, the most overdue first; or as the planner says."""
    tasks = sorted(
        tasks, key=lambda t: (not t.revises, t.kind == "loop", t.overdue is not None, -(t.overdue or 0))
    )
    taken, skipped = room.fill(tasks)
    if charter.planner != "off" and tasks:
        wanted = {task.id: agenda.wanted_usd(task, charter, logbook) for task in tasks}
        room_usd = money.tightest(logbook, charter, agenda.date).room_usd
        fixed = recorded(logbook, agenda.date)
        short_of_money = sum(wanted[task.id] for task in taken) > room_usd
        if fixed or short_of_money or any(skip.reason == Reason.SLOTS for skip in skipped):
            weighed = list(map(weigh, candidates_among(tasks, logbook, agenda.loops, answers, wanted)))
            agenda.picks = ranked(weighed, [pick.id for pick in fixed.picks] if fixed else ())
            in_order = by_rank(tasks, agenda.picks, {task.id for task in tasks if agenda.unfinished(task)})
            in_order = short_ones_last(in_order, agenda.picks, wanted, room_usd)
            taken, skipped = room.fill(in_order, agenda.picks)
            chosen = {task.id for task in taken}
            for pick in agenda.picks:
                pick.chosen = pick.id in chosen
    agenda.tasks, agenda.skipped = taken, agenda.skipped + skipped


def _gate_last_items(agenda: Agenda, unfinished: list[Task]) -> None:
    """Where an order's check gates its plan, one item goes after all the others, to see their work."""
    last = {t.order.key: index for index, t in enumerate(agenda.tasks) if t.plan_check and not t.is_met}
    for order, index in last.items():
        task = agenda.tasks[index]
        others = tuple(other.id for other in unfinished if other.order.key == order and other.id != task.id)
        after = tuple(dict.fromkeys(task.after + others))
        agenda.tasks[index] = replace(task, after=after, last_after=others)


def with_answers(task: Task, answers: Answers, earlier: Job | None) -> Task:
    """Its own, under a key that it had before a typo was mended too, and those to what it needs."""
    keys = dict.fromkeys([task.id, earlier.key if earlier else task.id])
    inherited = [answer for key in task.needs for answer in answers.to_last_work(key)][-_MOST_INHERITED:]
    own = [answer for key in keys for answer in answers.to(key)]
    return replace(task, answers=(*inherited, *own)) if inherited or own else task


def as_iteration(task: Task, standing: Standing, logbook: Logbook) -> Task:
    """With the budget that is left, and how long it has waited for its turn."""
    overdue = standing.overdue
    month_ago = (standing.tonight - timedelta(days=31)).isoformat()
    turns = [job for job in logbook.skipped_since(standing.key, month_ago) if job.has(Trait.HAD_ITS_TURN)]
    if turns:  # or one that cannot start would take a slot every night
        waited = (standing.tonight - Date.fromisoformat(turns[-1].date)).days - 1
        overdue = waited if overdue is None else min(overdue, waited)
    return replace(task, iteration_usd=standing.budget_usd, overdue=overdue, input=standing.input)
