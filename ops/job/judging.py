"""Paying for a job's judgement, once for each diff; and `Review: yes`, which makes it a gate."""

import hashlib
import os
from typing import Any

from health.assessment import Judgement
from health.judge import judge
from health.judge.answer import SCHEMA, CannotJudge
from health.judge.rules import objections
from ops.agents.protocol import Request
from ops.job.active import ActiveJob, Work
from ops.spending.assigning import model_for
from ops.spending.paid_run import paid_run
from pm.errors import NightError
from pm.job import Failed, Interrupted, Reason, TurnedDown
from pm.quota.holds import HALTS
from pm.quota.roster import NoAccount
from pm.text import dollars, fenced, one_line

_SECONDS = 300
_SMALLEST_BUDGET_USD = 0.001


def review(active: ActiveJob) -> None:
    """Raises unless the judge has read all of the work, and holds nothing against it."""
    active.step("having it reviewed")
    judging = Judging(active)
    judgement = judging.judge(active.work())
    if against := objections(judgement):
        detail = f"The review turned it down ({one_line(against[0].splitlines()[0])})."
        raise TurnedDown(Reason.REVIEW, detail, "What the reviewer found:\n\n" + fenced("\n".join(against)))
    if judgement.extent != "whole":
        if judging.put_off:
            raise Interrupted(Reason(judging.put_off), f"Its review was put off. {judgement.why}")
        raise Failed(Reason.REVIEW, f"Its review could not be completed. {judgement.why}")


def already_judged(active: ActiveJob, work: Work) -> Judgement | None:
    return active.logbook.recall(_name(active, work), Judgement)


def _name(active: ActiveJob, work: Work) -> str:
    return f"judgement:{active.job.uid}:{hashlib.sha256(work.patch.encode()).hexdigest()[:16]}"


class Judging:
    """The agent runs of one judgement, which share `judge_budget_usd`."""

    def __init__(self, active: ActiveJob) -> None:
        charter = active.charter
        self.active = active
        self.holder = f"{active.job.uid}:judge"
        self.left_usd = charter.judge_budget_usd
        self.agent = charter.judge_agent or active.job.attempts[-1].agent
        dialled = os.environ.get("JUDGE_MODEL", "").strip() or charter.judge_model
        meant_for_it = self.agent == (charter.judge_agent or charter.agent)
        self.model = dialled if dialled and meant_for_it else model_for(charter, None, self.agent)
        self.answered_by = ""
        self.put_off: str | None = None  # what ended it early, if a later run may not meet the same

    def judge(self, work: Work) -> Judgement:
        active = self.active
        if judgement := already_judged(active, work):
            return judgement
        judgement = judge(active.job, work.decided, active.charter.prose, work.patch, self._ask)
        judgement.model = self.answered_by
        if not self.put_off or objections(judgement):
            active.logbook.remember(_name(active, work), judgement)
        return judgement

    def _ask(self, prompt: str) -> Any:
        payer, job = self.active.payer, self.active.job
        if reason := payer.reason_to_stop():
            self.put_off = reason
            raise CannotJudge("The night ended first.")
        try:
            request = Request(
                prompt=prompt,
                charter=payer.charter,
                account=payer.account_for(self.agent, self.active.task, self.model),
                records=payer.new_folder(f"{job.key}/judge"),
                budget_usd=self._budget(),
                seconds=_SECONDS,
                model=self.model,
                schema=SCHEMA,
            )
            result = paid_run(payer, "judge", request, job=job, holder=self.holder)
        except NoAccount as none:
            self.put_off = none.reason
            raise CannotJudge(one_line(str(none), 600)) from none
        except NightError as error:
            raise CannotJudge(one_line(str(error), 600)) from error
        self.left_usd -= request.budget_usd if result.cost_usd is None else result.cost_usd
        if result.answer is None:
            if result.ending == "stopped" or result.ending in HALTS:
                self.put_off = result.detail if result.ending == "stopped" else result.ending
            ending = "" if result.ending == "completed" else f" ({result.ending})"
            raise CannotJudge(one_line(f"The judge gave no answer{ending}. {result.detail}", 600))
        self.answered_by = next(iter(result.models), self.model)
        return result.answer

    def _budget(self) -> float:
        payer = self.active.payer
        if self.left_usd < _SMALLEST_BUDGET_USD:
            raise CannotJudge(f"`judge_budget_usd`, {dollars(payer.charter.judge_budget_usd)}, is used up.")
        if payer.purse.held_for(self.holder) < self.left_usd:  # there may be more room than when it began
            payer.purse.hold_what_fits(self.holder, self.left_usd)
        if (budget := min(self.left_usd, payer.purse.held_for(self.holder))) < _SMALLEST_BUDGET_USD:
            raise CannotJudge(f"No money is left for the judge: {payer.purse.tightest()}.")
        return round(budget, 6)
