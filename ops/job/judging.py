"""Paying for a judgement, once for each diff. It needs money and an account, but no job."""

import hashlib
import os
from typing import Any

from health.assessment import Judgement
from health.judge import judge
from health.judge.answer import SCHEMA, CannotJudge
from health.judge.material import Material
from ops.agents.protocol import Request
from ops.spending.assigning import model_for
from ops.spending.paid_run import paid_run
from ops.spending.payer import Payer
from ops.spending.purse import judge_usd
from pm.errors import NightError
from pm.job import Job
from pm.money import SMALLEST_BUDGET_USD
from pm.quota.holds import HALTS
from pm.quota.roster import NoAccount
from pm.records import Charge
from pm.tasks import Task
from pm.text import dollars, one_line

_SECONDS = 300


def unfinished() -> Judgement:
    return Judgement(extent="not judged", why="The run ended before the judge did.")


def already_judged(payer: Payer, patch: str, job: Job | None = None) -> Judgement | None:
    return payer.logbook.recall(_name(patch, job), Judgement)


def _name(patch: str, job: Job | None) -> str:
    return f"judgement:{job.uid if job else ''}:{hashlib.sha256(patch.encode()).hexdigest()[:16]}"


class Judging:
    """The agent runs of one judgement, which share `judge_budget_usd`.

    `task` narrows the accounts that may pay; `job` is charged.
    """

    def __init__(self, payer: Payer, task: Task | None = None, job: Job | None = None) -> None:
        charter = payer.charter
        self.payer, self.task, self.job = payer, task, job
        self.holder = f"{job.uid}:judge" if job else "judge"
        self.left_usd = charter.judge_budget_usd
        if task and job:  # all of a job's judgements stay within what `night tonight` counted for them
            charges = payer.logbook.find(Charge, job=job.uid, date=payer.date)
            spent = sum(charge.cost_usd or 0 for charge in charges if charge.kind == "judge")
            self.left_usd = min(self.left_usd, judge_usd(charter, task) - spent)
        self.agent = charter.judge_agent or (job.attempts[-1].agent if job else charter.agent)
        dialled = os.environ.get("JUDGE_MODEL", "").strip() or charter.judge_model
        meant_for_it = self.agent == (charter.judge_agent or charter.agent)
        self.model = dialled if dialled and meant_for_it else model_for(charter, None, self.agent)
        self.answered_by = ""
        self.put_off = ""
        self.paid = False

    def judge(self, material: Material) -> Judgement:
        if judgement := already_judged(self.payer, self._subject(material), self.job):
            return judgement
        judgement = judge(material, lambda prompt: self._ask(prompt, material))
        judgement.model, judgement.put_off = self.answered_by, self.put_off
        if self.paid and self._is_final(judgement):
            self._remember(material, judgement)
        return judgement

    def _subject(self, material: Material) -> str:
        """With no job, the commits' messages are the order, and rewording them makes a new question."""
        return material.patch if self.job else material.report + material.patch

    def _is_final(self, judgement: Judgement) -> bool:
        """Only work that waits for an answer, or a person who asks again, gets a second try at one."""
        if not self.job:
            return judgement.extent == "whole"
        waits_for_it = self.task and self.task.order.review
        return not (waits_for_it and judgement.put_off) or any(point.adverse for point in judgement.points)

    def _remember(self, material: Material, judgement: Judgement) -> None:
        self.payer.logbook.remember(_name(self._subject(material), self.job), judgement)

    def _ask(self, prompt: str, material: Material) -> Any:
        payer, job = self.payer, self.job
        if reason := payer.reason_to_stop():
            self.put_off = reason.value
            raise CannotJudge("The night ended first.")
        try:
            request = Request(
                prompt=prompt,
                charter=payer.charter,
                account=payer.account_for(self.agent, self.task, self.model),
                records=payer.new_folder(f"{job.key}/judge" if job else "judge"),
                budget_usd=self._budget(),
                seconds=_SECONDS,
                model=self.model,
                schema=SCHEMA,
            )
            if job and not (self.task and self.task.order.review):  # should the runner die meanwhile
                self._remember(material, unfinished())
            self.paid = True
            result = paid_run(payer, "judge", request, job=job, holder=self.holder)
        except NoAccount as none:
            self.put_off = none.reason
            raise CannotJudge(one_line(str(none), 600)) from none
        except NightError as error:
            raise CannotJudge(one_line(str(error), 600)) from error
        self.left_usd -= request.budget_usd if result.cost_usd is None else result.cost_usd
        if result.answer is None:
            if result.ending == "stopped" or result.ending in HALTS:
                self.put_off = str(result.detail if result.ending == "stopped" else result.ending)
            ending = "" if result.ending == "completed" else f" ({result.ending})"
            raise CannotJudge(one_line(f"The judge gave no answer{ending}. {result.detail}", 600))
        self.answered_by = next(iter(result.models), self.model)
        return result.answer

    def _budget(self) -> float:
        payer = self.payer
        if self.left_usd < SMALLEST_BUDGET_USD:
            raise CannotJudge(f"`judge_budget_usd`, {dollars(payer.charter.judge_budget_usd)}, is used up.")
        if payer.purse.held_for(self.holder) < self.left_usd:  # there may be more room than when it began
            payer.purse.hold_what_fits(self.holder, self.left_usd)
        if (budget := min(self.left_usd, payer.purse.held_for(self.holder))) < SMALLEST_BUDGET_USD:
            raise CannotJudge(f"No money is left for the judge: {payer.purse.tightest()}.")
        return round(budget, 6)
