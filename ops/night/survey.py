"""The agenda, with what only git and the agents' CLIs can add to it. It spends nothing."""

from collections.abc import Collection
from functools import cache

from ops.agents import AGENTS
from ops.git.night_branch import Branches
from ops.night.context import Night
from pm.agenda import Agenda, draw_up
from pm.agenda.models import model_for
from pm.agenda.tasks import Task, problem_at
from pm.book.schema import Book, Lane
from pm.errors import NightError
from pm.logbook import Logbook
from pm.workspace import Workspace


def survey(
    workspace: Workspace, book: Book, logbook: Logbook, branches: Branches, date: str, lanes: Collection[Lane]
) -> Agenda:
    charter = book.charter

    @cache
    def repository_obstacle(name: str) -> tuple[str, str] | None:
        branch = branches(name)
        try:
            branch.repository.require_workable()
            branch.base()
        except NightError as error:
            return "repo", str(error)
        if (waiting := len(branch.pending())) >= charter.max_unmerged_jobs:
            return (
                "unmerged",
                f"{name} has {waiting} unmerged jobs, its `max_unmerged_jobs`. Run `night merge`.",
            )
        return None

    def obstacle(task: Task) -> tuple[str, str] | None:
        agent = task.agent(charter)
        cannot = AGENTS[agent].cannot(
            charter,
            model=model_for(charter, task.order, agent),
            hosts=(*task.order.network, *charter.network),
            services=bool(task.repo and task.repo.services),
        )
        return repository_obstacle(task.order.repo) or (("agent", cannot) if cannot else None)

    agenda = draw_up(workspace, book, logbook, date, lanes, obstacle)
    unusable = {skip.detail: skip.task.order for skip in reversed(agenda.skipped) if skip.reason == "repo"}
    agenda.problems += [problem_at(workspace, o.file, o.line, detail) for detail, o in unusable.items()]
    return agenda


def agenda_of(night: Night) -> Agenda:
    return survey(night.workspace, night.book, night.logbook, night.branch, night.date, night.run.lanes)
