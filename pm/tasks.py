"""The book as one graph of tasks: an order or a loop is one task, and a plan one for each of its items."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from graph import plan as plans
from graph.checklist import BoxState
from graph.source import current_tag
from pm.book.loops import LIVE
from pm.book.orders import settled, with_fields
from pm.book.schema import AgentName, Book, Charter, Loop, Order, Problem, Repo
from pm.book.source import Source, first_error
from pm.decisions.asked import Answer
from pm.job import Check, Job, Reason, Why
from pm.logbook import Logbook
from pm.loops.inputs import Input
from pm.workspace import Workspace

_NOT_THE_WORK = (
    *("file", "line", "lane", "path"),
    *("issues", "pull_requests", "pull_request_labels", "review_rounds", "forge", "linear"),
)


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a job would work. It is a `graph.analysis.Node`."""

    id: str  # the job's key
    title: str
    order: Order  # with a plan item's own fields laid over it
    repo: Repo | None  # None only with a fault
    kind: Literal["order", "item", "loop"] = "order"
    state: BoxState = "open"
    hold: str = ""  # the status of a plan item that counts as dropped only for now
    fault: str = ""
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    requires_terminal: tuple[str, ...] = ()
    estimate_minutes: float | None = None
    item: str = ""  # a plan item's text
    plan: Path | None = None
    by_box: bool = False  # its plan was begun with a job for each checkbox, and goes on so
    tag: str = ""  # that of its plan, if that is task-master's
    plan_check: Check | None = None  # gates whichever item of the plan is last
    last_after: tuple[str, ...] | None = None  # it is that last item, once these are accepted
    loop: Loop | None = None
    overdue: int | None = 0  # the nights that a loop has waited for its turn; None if it has never had one
    iteration_usd: float | None = None  # a loop's budget tonight, which its total may have cut
    input: Input = field(default_factory=Input)
    rank: int = 0  # the planner's; the person's own orders have 0
    on_what_is_left: bool = False  # it takes no money before all of the person's own orders have theirs
    discussion: tuple[str, ...] = ()  # the maintainers' comments on its issue
    answers: tuple[Answer, ...] = ()
    workarounds: tuple[str, ...] = ()
    briefing: tuple[str, ...] = ()  # more sections for its prompt
    revises: Job | None = field(default=None, compare=False)

    @property
    def precheck(self) -> str:
        return self.loop.precheck if self.loop else ""

    @property
    def watches(self) -> bool:
        """It reads what has changed in the sources, and so has no copy, no check and no judge."""
        return bool(self.loop and self.loop.works_on == "sources")

    @property
    def is_live(self) -> bool:
        """Open; and if it is a loop, not one that the book has stopped."""
        return self.state == "open" and (not self.loop or self.loop.status in LIVE)

    @property
    def is_met(self) -> bool:
        """It revises accepted work, so what needs it may run however it ends."""
        return bool(self.revises and self.revises.accepted)

    @property
    def checks(self) -> tuple[Check, ...]:
        """Its own first. The repository's counts too, unless the job can change nothing that it would see."""
        if self.watches:
            return ()
        own = (Check(self.order.check, self.order.dir, named=True),) if self.order.check else ()
        return own if not self.repo or (own and self.order.changes == "none") else with_shared(own, self.repo)

    @property
    def definition(self) -> str:
        return self.order.definition_of_done

    @property
    def wish(self) -> str:
        """What is to be done, without what is out of scope. An item has its own words, not its plan's."""
        own: tuple[str, ...] = (self.item,) if self.kind == "item" else (self.definition, self.order.notes)
        own += (self.input.item.remedy,) if self.input.item else ()
        return "\n\n".join(own if self.order.material else (self.title, *own))  # that title is a stranger's

    @property
    def fingerprint(self) -> str:
        """Changes with any edit that could make a failed job worth another try."""
        repo = _said(self.repo) if self.repo else None
        return _digest((_said(self.order), self.item, self.plan_check, self.precheck, repo))

    @property
    def wording(self) -> str:
        """Changes with an edit of the order itself, and with none of the charter."""
        own = msgspec.structs.replace(self.order, key="", repo="", state="open", fault="")
        return _digest((_said(own), self.item, self.plan_check))

    def is_edited_since(self, job: Job) -> bool:
        return self._under_the_key_of(job).fingerprint != job.fingerprint

    def is_reworded_since(self, job: Job) -> bool:
        return job.wording not in (self.wording, self._under_the_key_of(job).wording)

    def _under_the_key_of(self, job: Job) -> "Task":
        """An id that was mistyped or mended is no edit. Nor is renumbering an item with its edges."""
        item = self.item
        if item and self.id != job.key:
            now = (self.id, *self.needs, *self.after, *self.requires_terminal)
            then = (key.removeprefix(f"{job.parent}.") for key in (job.key, *job.needs, *job.after))
            old = dict(zip((key.removeprefix(f"{self.order.key}.") for key in now), then, strict=False))
            item = re.sub(r"\w+([.-]\w+)*", lambda word: old.get(word[0], word[0]), item)
        return replace(self, order=msgspec.structs.replace(self.order, key=job.parent), item=item)

    @property
    def lost_handover(self) -> Why:
        order = self.order
        lost = f"Its Handover {order.handover} is not in {order.repo}, or shares no history with the base."
        return Reason.BOOK, f"{lost} Hand the work over again, or take that field out."

    def agent(self, charter: Charter) -> AgentName:
        return self.order.agent or charter.agent

    def budget(self, charter: Charter) -> float:
        if self.iteration_usd is not None:
            return self.iteration_usd
        return charter.job_budget_usd if self.order.budget is None else self.order.budget

    def attempts(self, charter: Charter) -> int:
        return charter.attempts if self.order.attempts is None else self.order.attempts


@dataclass(frozen=True)
class Skip:
    task: Task
    reason: Reason
    detail: str


def with_shared(checks: Sequence[Check], repo: Repo) -> tuple[Check, ...]:
    """`checks` and the repository's, unless that is one of them."""
    shared = Check(repo.check)
    return (*checks, shared) if repo.check and not any(map(shared.same_as, checks)) else tuple(checks)


def by_check(jobs: Iterable[Job], repo: Repo) -> dict[Check, list[Job]]:
    """Each check with the jobs that have it. The repository's may be newer than a job, and counts too."""
    found: dict[Check, list[Job]] = {}
    for job in jobs:
        for check in with_shared(job.checks, repo):
            found.setdefault(check, []).append(job)
    return found


def without_an_order(name: str, repo: Repo | None) -> Task:
    """For a command's own agent run, so that the accounts which pay for `repo` pay for that too."""
    return Task(id=name, title="", order=Order(key=name, title="", file=Path(), line=0), repo=repo)


def tasks_of(workspace: Workspace, book: Book, logbook: Logbook | None) -> tuple[list[Task], list[Problem]]:
    """Every order's tasks, closed ones too, then the loops. Edges of orders become edges of tasks."""
    repos = {repo.name: repo for repo in book.charter.repos}
    problems: list[Problem] = []
    by_order: dict[str, list[Task]] = {}

    def task_of(order: Order) -> Task:
        return Task(
            id=order.key, title=order.title, order=order, repo=repos.get(order.repo), fault=order.fault
        )

    for order in book.orders:
        whole = replace(task_of(order), state=order.state)
        has_items = order.plan and order.state == "open" and not order.fault
        tasks = _items(workspace, whole, book.charter, logbook, problems) if has_items else [whole]
        twin = by_order.get(order.key.casefold())  # the reader has reported it
        if not twin or twin[0].state != "open":
            by_order[order.key.casefold()] = tasks
    for issue in book.issues:
        task = replace(task_of(issue.order), state=issue.order.state, discussion=issue.discussion)
        by_order[task.id.casefold()] = [task]
    for loop in book.loops:
        by_order.setdefault(loop.order.key.casefold(), [replace(task_of(loop.order), kind="loop", loop=loop)])
    problems += _missing_folders(workspace, [task for tasks in by_order.values() for task in tasks])

    ids = {
        key: [t.id for t in tasks if t.kind != "item" or t.state != "dropped" or t.hold]
        for key, tasks in by_order.items()
    }

    def expand(keys: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(id for key in keys for id in ids.get(key.casefold(), [key]))

    blocked_by = {issue.order.key: issue.needs for issue in book.issues}
    return [
        replace(
            task,
            needs=task.needs + expand(task.order.needs + blocked_by.get(task.id, ())),
            after=task.after + expand(task.order.after),
        )
        for tasks in by_order.values()
        for task in tasks
    ], problems


def problem_at(workspace: Workspace, file: Path, line: int, message: str) -> Problem:
    return Problem(workspace.relative(file), line, message)


def plan_file(workspace: Workspace, order: Order, repo: Repo) -> Path | None:
    """The plan as the person has it now, committed or not."""
    folders = (repo.path / order.dir, repo.path, workspace.root, workspace.root / "pm")
    named = Path(_path_and_tag(order.plan)[0]).expanduser()
    return next((folder / named for folder in folders if (folder / named).is_file()), None)


def item_key(order: str, item: str) -> str:
    """Safe in a ref and in a file name."""
    safe = re.sub(r"[^\w.-]+|\.(?=\.|$|lock$)", "-", item)
    return f"{order}.{safe if len(safe.encode()) <= 80 else hashlib.sha256(item.encode()).hexdigest()[:12]}"


def _path_and_tag(plan: str) -> tuple[str, str]:
    """`tasks.json#api` names one of task-master's tags."""
    tagged = re.fullmatch(r"(.*\.json)#([^/]+)", plan)
    return (tagged[1], tagged[2]) if tagged else (plan, "")


def _missing_folders(workspace: Workspace, tasks: list[Task]) -> Iterator[Problem]:
    """Only a warning: night work may have made the folder, or be about to."""
    for task in tasks:
        order, repo = task.order, task.repo
        live = task.is_live and not task.fault
        if live and repo and repo.path.is_dir() and not (repo.path / order.dir).is_dir():
            message = f"{repo.name} has no folder `{order.dir}`. Mend the `Dir`, unless a job makes it."
            yield Problem(workspace.relative(order.file), order.line, message, "warning")


def _as_begun(file: Path, order: Order, logbook: Logbook | None) -> tuple[plans.Plan, bool]:
    """The plan, and whether it is read box by box: it is if a night has worked a box that is no task now."""
    text = file.read_text(encoding="utf-8-sig")
    plan = plans.parse(text, tag=_path_and_tag(order.plan)[1], current_tag=current_tag(file))
    if not logbook or not plan.is_grouped:
        return plan, False

    def named(read: plans.Plan) -> set[tuple[str, str]]:
        return {(item_key(order.key, leaf.id), leaf.title) for leaf in read.leaves}

    if strangers := {(job.key, job.title) for job in logbook.started_items(order.key)} - named(plan):
        with contextlib.suppress(plans.PlanError):  # then no night can have read it that way
            if strangers & named(boxes := plans.parse(text, by_box=True)):
                return boxes, True
    return plan, False


def _items(
    workspace: Workspace, whole: Task, charter: Charter, logbook: Logbook | None, problems: list[Problem]
) -> list[Task]:
    order, repos = whole.order, {repo.name: repo for repo in charter.repos}

    def unusable(found: list[Problem]) -> list[Task]:
        problems.extend(found)
        return [replace(whole, fault=f"{found[0].file}:{found[0].line}: {found[0].message}")]

    file = plan_file(workspace, order, repos[order.repo])
    if not file:
        missing = f"The plan {order.plan} is in neither {order.repo} nor the workspace. Mend its path."
        return unusable([problem_at(workspace, order.file, order.line, missing)])
    try:
        plan, by_box = _as_begun(file, order, logbook)
        items = plans.jobs(plan)
    except UnicodeDecodeError:
        return unusable([problem_at(workspace, file, 1, "This is not UTF-8 text. Save it as UTF-8.")])
    except plans.PlanError as error:
        return unusable([problem_at(workspace, file, p.line, p.message) for p in error.problems])
    if not items:
        how = "Add its tasks" if file.suffix in (".json", ".jsonl") else "Write each as `- [ ] …`"
        return unusable([problem_at(workspace, file, 1, f"This plan has no item. {how}.")])
    problems += [Problem(workspace.relative(file), w.line, w.message, "warning") for w in plan.warnings]

    def task(item: plans.Item) -> Task:
        source = Source(workspace.relative(file))
        own = with_fields(msgspec.structs.replace(order, check=""), item.entry, source)
        own = settled(msgspec.structs.replace(own, key=item.id, line=item.line), charter, source)
        own = msgspec.structs.replace(
            own, key=order.key, title=order.title, line=order.line, needs=order.needs, after=order.after
        )
        problems.extend(source.problems if item.state == "open" else ())
        return Task(
            id=item_key(order.key, item.id),
            title=item.title,
            order=own,
            repo=repos.get(own.repo),
            kind="item",
            state=item.state,
            hold=item.hold,
            fault=first_error(source.problems),
            needs=tuple(item_key(order.key, name) for name in item.needs),
            after=tuple(item_key(order.key, name) for name in item.after),
            requires_terminal=tuple(item_key(order.key, name) for name in item.requires_terminal),
            estimate_minutes=item.estimate_minutes,
            item=item.entry.body,
            plan=file,
            by_box=by_box,
            tag=plan.tag,
            plan_check=Check(order.check, order.dir, named=True) if order.check else None,
        )

    return [task(item) for item in items]


def _digest(said: object) -> str:
    return hashlib.sha256(msgspec.json.encode(said, enc_hook=str)).hexdigest()[:16]


def _said(record: Order | Repo) -> dict[str, object]:
    """What the person set, and not where: moving a file, or a release with one more field, is no edit."""
    fields = (f for f in msgspec.structs.fields(record) if f.name not in _NOT_THE_WORK)
    return {f.name: value for f in fields if (value := getattr(record, f.name)) and value != f.default}
