"""What `night tonight` shows: the coming night as it would go. It spends nothing and moves no ref."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from fence import globs
from fence.check_scripts import check_scripts
from graph import analysis
from ops.agents import AGENTS
from ops.branches.night_branch import NightBranch
from ops.forecast.survey import survey
from ops.git.snapshot import not_handed_over
from ops.job.guidance import left_out
from ops.job.prompt import job_prompt
from ops.machine import power
from ops.recovery.current import reading
from ops.spending import assigning, sources
from ops.spending.purse import judge_usd
from pm import clock, money
from pm.agenda import start
from pm.book.schema import AgentName, Charter, Problem
from pm.errors import NightError
from pm.quota.calibration import share_of_week
from pm.quota.candidates import accounts_of, candidates
from pm.quota.roster import NoAccount, read_roster
from pm.records import Charge
from pm.tasks import Task
from pm.text import code, dollars, one_line
from pm.workspace import Workspace


@dataclass(frozen=True)
class Planned:
    id: str
    title: str
    repo: str
    lane: str
    agent: AgentName
    account: str | None  # as things stand; None if none has room until later
    model: str
    budget_usd: float
    check: str | None  # the first of `checks`
    checks: list[str]
    needs: tuple[str, ...]
    continues: bool
    revises: bool


@dataclass(frozen=True)
class Base:
    name: str
    base: str
    commit: str
    unmerged_jobs: int
    uncommitted: bool
    left_out: list[str]  # what the agent has there by day, and not at night


@dataclass(frozen=True)
class Forecast:
    date: str
    jobs: list[Planned]
    skipped: list[dict[str, str]]
    problems: list[Problem]
    repos: list[Base]
    waves: list[list[str]]
    critical_path: list[str]
    max_cost_usd: float
    max_week_percent: float | None  # of the plan's week; None while that is not calibrated
    billed: bool
    held: str | None  # why no job would start at all
    warnings: list[str]


class Tonight:
    def __init__(self, workspace: Workspace, now: datetime) -> None:
        self.date = clock.night_date(now).isoformat()
        self.current = current = reading(workspace)
        self.charter, self.logbook, self.branches = current.charter, current.logbook, current.branches
        sources.snapshot(self.logbook, self.charter)
        self.roster = read_roster(self.logbook, self.charter, self.date)
        begins = clock.hours_start(self.charter.hours, now) if self.charter.hours else None
        self.agenda = survey(current, self.date, begins=begins)

    def forecast(self) -> Forecast:
        charter, agenda = self.charter, self.agenda
        held = next((each for each in self.current.blockers(agenda) if each.rule != "bad-book"), None)
        tasks = [] if held else agenda.tasks
        jobs = [self._planned(task) for task in tasks]
        skipped = [_skipped(skip.task, skip.reason, skip.detail) for skip in agenda.skipped]
        skipped += [_skipped(task, held.halt, str(held)) for task in agenda.tasks if held]
        judges = sum(judge_usd(charter, task) for task in tasks)
        payers = {
            a.id for task, job in zip(tasks, jobs, strict=True) for a in candidates(charter, job.agent, task)
        }
        budgets_usd = sum(job.budget_usd for job in jobs)
        wanted = budgets_usd + judges + money.CANARY_USD * len(payers)
        cap = money.tightest(self.logbook, charter, self.date)
        most = round(min(wanted, cap.room_usd), 6)
        handovers = [task.order.handover for task in tasks if task.order.handover]
        return Forecast(
            date=self.date,
            jobs=jobs,
            skipped=skipped,
            problems=agenda.problems,
            repos=[
                _base(charter, self.branches(name), jobs, handovers)
                for name in dict.fromkeys(job.repo for job in jobs)
            ],
            waves=analysis.waves(tasks),
            critical_path=analysis.critical_path(tasks),
            max_cost_usd=most,
            max_week_percent=share_of_week(self.logbook, charter, most),
            billed=charter.billing == "api",
            held=str(held) if held else None,
            warnings=list(self._warnings(tasks, payers, budgets_usd, cap)),
        )

    def _warnings(
        self, tasks: list[Task], payers: set[str], budgets_usd: float, cap: money.Cap
    ) -> Iterator[str]:
        yield from (str(hold) for payer in sorted(payers) if (hold := self.roster.hold(payer, "")))
        for task in tasks:
            yield from _frozen_scripts(task)
        if unverified := [task.id for task in tasks if not _can_be_verified(task)]:
            fix = "Give each a `Check`, or its repository a `check`."
            yield f"Nothing can verify {one_line(', '.join(unverified))}. {fix}"
        for account in (account for account in accounts_of(self.charter) if account.id in payers):
            try:
                AGENTS[account.agent].require_right_billing(self.charter, account)
            except NightError as error:
                yield f"No job will start on {account.id}. {error}"
        if tasks:
            yield from power.dusk_warnings(self.charter)
        if not self.current.running and (unsettled := self.logbook.find(Charge, open=True)):
            reserved = dollars(sum(charge.reserved_usd for charge in unsettled))
            yield (
                f"This counts {reserved} that a killed run had reserved. "
                "The next run or poll works out what it cost, and frees the rest."
            )
        if budgets_usd > cap.room_usd:
            yield f"The budgets add up to more than `{cap.dial}` leaves, so the last jobs may be deferred."

    def prompt(self, key: str) -> str:
        task = next((task for task in self.agenda.tasks if task.id.casefold() == key.casefold()), None)
        if not task:
            raise NightError(
                f"{key} would not run tonight.", "`night tonight` lists what would, and why not."
            )
        branch = self.branches(task.order.repo)
        job = start.as_begun(self.agenda, task, self.date, task.checks)
        job.start = job.start or (branch.pending() and branch.tip()) or branch.base()
        return job_prompt(
            self.charter,
            branch,
            task,
            job,
            agent=self._planned(task).agent,
            copy=self.current.workspace.copies / "…/copy",
            lent={"The plan": task.plan} if task.plan else {},
            budget=self.agenda.wanted_usd(task, self.charter, self.logbook),
        )

    def _planned(self, task: Task) -> Planned:
        job, account = self.agenda.unfinished(task), None
        with contextlib.suppress(NoAccount):
            account = assigning.assign(self.roster, task, job).account
        agent = account.agent if account else assigning.agent_of(self.charter, task, job)
        return Planned(
            id=task.id,
            title=task.title,
            repo=task.order.repo,
            lane=task.order.lane,
            agent=agent,
            account=account.id if account else None,
            model=assigning.model_of(self.charter, task, job, agent),
            budget_usd=self.agenda.wanted_usd(task, self.charter, self.logbook),
            check=task.checks[0].command if task.checks else None,
            checks=[check.command for check in task.checks],
            needs=task.needs,
            continues=bool(job),
            revises=bool(task.revises),
        )


def _skipped(task: Task, reason: str, detail: str) -> dict[str, str]:
    return {"id": task.id, "title": task.title, "reason": reason, "detail": detail}


def _can_be_verified(task: Task) -> bool:
    """A note has no diff to verify, and a review gates work as a check does."""
    return bool(task.checks or task.plan_check or task.order.review or task.order.changes == "none")


def _frozen_scripts(task: Task) -> Iterator[str]:
    """An order that speaks of its check's script, and not of it passing, probably means to change it."""
    for script in dict.fromkeys(s for check in task.checks for s in check_scripts(check.command, check.dir)):
        name = re.escape(PurePosixPath(script).name)
        meant = re.search(rf"(?<![\w-]){name}\b(?!.*\b(pass|succeed|exit|green))", task.wish, re.IGNORECASE)
        exists = task.repo and (task.repo.path / script).is_file()
        if meant and exists and not globs.matching(task.order.mends, script):
            yield (
                f"{task.id} names {code(script)}, which its check runs, so a change to it would be refused. "
                f"If that is the job, add {code(f'Mends: {script}')} to the order."
            )


def _base(charter: Charter, branch: NightBranch, jobs: list[Planned], handovers: list[str]) -> Base:
    dirty = False
    with contextlib.suppress(NightError):  # a damaged index stops no night
        dirty = bool(not_handed_over(branch.repository, handovers))
    repo, objects, commit = branch.repo, branch.repository.objects, branch.base()
    agents = dict.fromkeys(job.agent for job in jobs if job.repo == repo.name)
    lacks = [each for agent in agents for each in left_out(charter, repo, AGENTS[agent].CLI, objects, commit)]
    return Base(repo.name, branch.base_name, commit, len(branch.pending()), dirty, list(dict.fromkeys(lacks)))
